/* locks_memory FLAGS: calls mlockall, checks that its own memory is locked and little else, and
 * then works in a new thread. */
#include <sys/resource.h>

#include "host.h"

enum { SIZE = 1 << 20 };

static long kilobytes(const char *key) {
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status) && !fclose(status) &&
          strstr(text, key));
    return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

/* The kernel refuses to discard locked pages. */
static bool is_locked(void *memory) {
    return madvise(memory, SIZE, MADV_DONTNEED) && errno == EINVAL;
}

static void *run(void *unused) {
    burn(30 * MS);
    return unused;
}

int main(int argc, char **argv) {
    int flags = (int)argument(argc, argv, 1, MCL_CURRENT);
    void *early = map_memory(SIZE, PROT_READ | PROT_WRITE);
    CHECK(!mlockall(flags));
    void *late = map_memory(SIZE, PROT_READ | PROT_WRITE);
    CHECK(is_locked(early) == !!(flags & MCL_CURRENT) && is_locked(late) == !!(flags & MCL_FUTURE));
    pthread_attr_t small;
    pthread_t threads[8];
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 65536));
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(!pthread_create(&threads[i], &small, run, NULL));
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    work(20 * MS);
    CHECK(kilobytes("VmLck:") < 8192 && kilobytes("VmRSS:") < 16384);

    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_MEMLOCK, &limit) && !munlockall());
    if (geteuid() && limit.rlim_cur != RLIM_INFINITY) {
        map_memory(limit.rlim_cur, PROT_READ | PROT_WRITE);
        CHECK(mlockall(MCL_CURRENT) && errno == ENOMEM && !is_locked(early));
    }
    return ok();
}
