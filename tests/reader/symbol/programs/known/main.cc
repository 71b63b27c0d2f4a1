#include "known.h"

namespace shop {

namespace {
struct Basket {
    INLINED void fill() {
        take(5);
    }
};
} // namespace

APART void parse(const char *text, unsigned long size) {
    auto one = [](long) __attribute__((always_inline)) {
        take(6);
    };
    auto other = [](long) __attribute__((always_inline)) {
        take(7);
    };
    one(0);
    other(0);
    Basket().fill();
    kept = (void *)(text + size);
}

} // namespace shop

int main(int count, char **words) {
    auto apart = [](const char *) APART { take(8); };
    apart(*words);
    shop::parse(*words, count);
    first();
    second();
    kept = NULL;
}
