/* Until a file named "stop" appears, a service in which nothing stays the same. Threads, their
 * names, locks, label values, spans, stacks, live blocks, plugins and child processes all come
 * and go. It needs plugin.so in its folder. */
#include <dlfcn.h>
#include <wickprof.h>

#include "support/program.h"

enum { WORKERS = 4, REQUESTS = 200, CACHED = 256 };

static pthread_mutex_t *lock;
static void *cache[CACHED];
static uint64_t generation, served;

/* Each bit of `path` picks one of two calls. The block is large enough to be sampled. */
SITE void wander(uint64_t path) {
    if (path <= 1) {
        free(used(malloc(2 << 20)));
    } else if (path & 1) {
        wander(path >> 1);
        used(NULL);
    } else {
        wander(path >> 1);
        used(&path);
    }
}

static void load_plugin(void) {
    char path[48];
    snprintf(path, sizeof path, "./plugin-%" PRIu64 ".so", generation);
    CHECK(!link("plugin.so", path));
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin && !dlclose(plugin) && !unlink(path));
}

SITE void serve(uint64_t request) {
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, request);
    WICK_LABEL_SCOPE("request", text);
    CHECK(!wick_span_set(NULL, (const uint8_t *)&request));
    CHECK(!pthread_mutex_lock(lock));
    void **slot = &cache[served++ % CACHED];
    free(*slot);
    *slot = used(malloc(100 + request * 7919 % 20000));
    if (request % 10 == 0)
        wander(request * 0x9e3779b97f4a7c15 >> 24);
    spin(2000);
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
        load_plugin();
        pid_t child = fork();
        if (!child) {
            serve(generation + 1);
            _exit(0);
        }
        CHECK(!wait_status(child));
    }
    printf("%" PRIu64 " requests, %" PRIu64 " threads, and %" PRIu64
           " each of children and plugins\n",
           served, generation * WORKERS, generation);
}
