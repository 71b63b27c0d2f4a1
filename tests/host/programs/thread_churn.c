/* Starts thousands of short threads that ask about their stack and allocate in TLS destructors.
 * Neither descriptors, timers nor mappings may pile up. */
#include <fcntl.h>

#include "host.h"

static pthread_key_t key;
static atomic_long destroyed;

static void destroy(void *block) {
    static _Thread_local int passes;
    free(block);
    host_allocate(9000);
    if (++passes < 4) /* it runs again, up to the last pass */
        pthread_setspecific(key, malloc(9000));
    else
        destroyed++;
}

static void *run(void *number) {
    pthread_attr_t attributes;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes));
    pthread_attr_destroy(&attributes);
    pthread_setspecific(key, malloc(9000));
    if ((size_t)number % 2)
        pthread_exit(NULL);
    return NULL;
}

static int open_fds(void) {
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static int lines_in(const char *path) {
    FILE *file = fopen(path, "r");
    int count = 0;
    for (int c; file && (c = getc(file)) != EOF;)
        count += c == '\n';
    if (file)
        fclose(file);
    return count;
}

int main(void) {
    int fds = open_fds(), mappings = lines_in("/proc/self/maps");
    long started = 0;
    CHECK(!pthread_key_create(&key, destroy));
    for (; started < 4000; started += 8)
        run_threads(8, run);
    CHECK(destroyed == started && open_fds() == fds);
    CHECK(lines_in("/proc/self/maps") < mappings + 200 && lines_in("/proc/self/timers") < 100);
    return ok();
}
