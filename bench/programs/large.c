/* large GIB: holds that much, beside a terabyte that it never touches. At the end of each line of
 * input, it prints the longest time since the last that a change to its mappings took. */
#include <poll.h>
#include <sys/mman.h>

#include "support/program.h"

int main(int argc, char **argv) {
    enum { BLOCK = 4000 };
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    CHECK(mmap(NULL, (size_t)1 << 40, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
    for (int64_t left = (argument(argc, argv, 1, 4) << 30) / BLOCK; left; left--)
        used(memset(used(malloc(BLOCK)), 1, BLOCK));
    int64_t longest = 0;
    do {
        printf("%.1f\n", (double)longest / MS);
        fflush(stdout);
        for (longest = 0; !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1);) {
            int64_t start = now();
            munmap(mmap(NULL, 4096, PROT_READ, flags, -1, 0), 4096);
            int64_t took = now() - start;
            longest = took > longest ? took : longest;
        }
    } while (getchar() != EOF);
}
