/* Until a file named "stop" appears, a service in which nothing stays the same. Threads, their
 * names, locks, label values, spans, live blocks and child processes all come and go. */
#include <wickprof.h>

#include "support/program.h"

enum { WORKERS = 4, REQUESTS = 200, CACHED = 256 };

static pthread_mutex_t *lock;
static void *cache[CACHED];
static uint64_t generation, served;

SITE void serve(uint64_t request) {
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, request);
    WICK_LABEL_SCOPE("request", text);
    CHECK(!wick_span_set(NULL, (const uint8_t *)&request));
    CHECK(!pthread_mutex_lock(lock));
    void **slot = &cache[served++ % CACHED];
    free(*slot);
    *slot = used(malloc(100 + request * 7919 % 20000));
    spin(20000);
    CHECK(!pthread_mutex_unlock(lock));
}

static void *work(void *number) {
    uint64_t id = generation * WORKERS + (size_t)number;
    char name[16];
    snprintf(name, sizeof name, "w%u", (unsigned)id);
    name_thread(name);
    for (uint64_t i = 1; i <= REQUESTS; i++)
        serve(id * REQUESTS + i);
    return NULL;
}

int main(void) {
    static pthread_mutex_t locks[1 << 14];
    memset(used(locks), 0, sizeof locks); /* resident from the start */
    for (; access("stop", F_OK); generation++) {
        lock = &locks[generation % COUNT(locks)];
        run_threads(WORKERS, work);
        pid_t child = fork();
        if (!child) {
            serve(generation + 1);
            _exit(0);
        }
        CHECK(!wait_status(child));
    }
    printf("%" PRIu64 " requests, %" PRIu64 " threads and %" PRIu64 " children\n", served,
           generation * WORKERS, generation);
}
