/* dumps STACKS LIBRARIES FILE [WICKPROF]: allocates at that many stacks and in each of
 * ./lib0.so..., then times a dump to FILE while another thread goes on allocating. It asks the
 * command WICKPROF for the dump, or else the preloaded library. Run it with heap_rate=1. */
#include <dlfcn.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "stacks.h"

enum { DEPTH = 20 };

static atomic_bool watching, done;
static int64_t longest_gap, sleeps;

SITE void allocate(void) {
    free(used(malloc(64)));
}

/* A gap may be the scheduler's doing. Going to sleep could only be the profiler's. */
static void *keep_working(void *unused) {
    struct rusage before, after;
    allocate();
    getrusage(RUSAGE_THREAD, &before);
    watching = true;
    for (int64_t last = now(), time; !done; last = time) {
        allocate();
        if ((time = now()) - last > longest_gap)
            longest_gap = time - last;
    }
    getrusage(RUSAGE_THREAD, &after);
    sleeps = after.ru_nvcsw - before.ru_nvcsw;
    return unused;
}

static void use_library(int64_t number) {
    char path[32];
    snprintf(path, sizeof path, "./lib%" PRId64 ".so", number);
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    void (*call_back)(void (*)(void)) = dlsym(library, "call_back");
    call_back(allocate);
}

static void dump(char *file, char *command) {
    if (!command) {
        int (*wick_dump)(const char *) = dlsym(RTLD_DEFAULT, "wick_dump");
        CHECK(wick_dump && !wick_dump(file));
        return;
    }
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    char *arguments[] = {command, "dump", "-q", "--symbols=names", "-o", file, pid, NULL};
    pid_t child;
    CHECK(!posix_spawn(&child, command, NULL, NULL, arguments, (char *[]){NULL}) &&
          !wait_status(child));
}

int main(int argc, char **argv) {
    CHECK(argc >= 4);
    int64_t stacks = argument(argc, argv, 1, 0), start = thread_cpu();
    for (int64_t path = 0; path < stacks; path++)
        descend((uint64_t)path, DEPTH, allocate);
    printf("record_ns=%f\n", (double)(thread_cpu() - start) / (double)stacks);
    for (int64_t i = 0; i < argument(argc, argv, 2, 0); i++)
        use_library(i);

    pthread_t worker = start_thread(keep_working, NULL);
    AWAIT(watching);
    start = now();
    dump(argv[3], argv[4]);
    printf("dump_ms=%f\n", (double)(now() - start) / MS);
    done = true;
    join_thread(worker);
    printf("gap_ms=%f\nsleeps=%" PRId64 "\n", (double)longest_gap / MS, sleeps);
}
