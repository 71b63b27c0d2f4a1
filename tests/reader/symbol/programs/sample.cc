/* C++ to find names for. It is never run. */
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace shop {

template <typename Item> struct Basket {
    std::vector<Item> items;

    __attribute__((noinline)) std::string total(int discount) {
        auto print = [&](const Item &item) __attribute__((noinline)) {
            std::printf("%d\n", item - discount);
        };
        std::sort(items.begin(), items.end());
        std::for_each(items.begin(), items.end(), print);
        return std::to_string(items.size());
    }
};

} // namespace shop

int main(int argc, char **argv) {
    std::map<std::string, shop::Basket<int>> baskets;
    for (int i = 0; i < argc; i++)
        baskets[argv[i]].items.push_back(i);
    return baskets.begin()->second.total(argc).empty();
}
