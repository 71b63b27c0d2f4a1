/* costs NAME [NUMBER...]: times one operation that wickprof hooks, and prints "key=value" lines. */
#include <execinfo.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "stacks.h"

enum { CHUNKS = 9, RING = 1024, MAX_THREADS = 10000 };

static int64_t count, size;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local void *ring[RING]; /* so that frees see many addresses */

/* Instruction counts cover the functions whose names begin with "measured". */
SITE void measured_pairs(int64_t pairs) {
    for (int64_t i = 0; i < pairs; i++) {
        free(ring[i % RING]);
        ring[i % RING] = used(malloc(32));
    }
}

SITE void measured_locks(int64_t pairs) {
    for (int64_t i = 0; i < pairs; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Prints the nanoseconds for one operation: the median of several parts of `count`. */
static void report(const char *key, clockid_t clock, void (*operate)(int64_t)) {
    double times[CHUNKS];
    int64_t each = count / CHUNKS + 1;
    for (int i = 0; i < CHUNKS; i++) {
        int64_t start = read_clock(clock);
        operate(each);
        times[i] = (double)(read_clock(clock) - start) / (double)each;
    }
    qsort(times, CHUNKS, sizeof *times, ascending);
    printf("%s=%f\noperations=%" PRId64 "\n", key, times[CHUNKS / 2], each * CHUNKS);
}

static void run_malloc(void) {
    report("ns", CLOCK_THREAD_CPUTIME_ID, measured_pairs);
}

static void *do_nothing(void *unused) {
    return unused;
}

/* With a second number, the process has had a thread, so glibc's locks are real ones. */
static void run_lock(void) {
    if (size)
        join_thread(start_thread(do_nothing, NULL));
    report("ns", CLOCK_THREAD_CPUTIME_ID, measured_locks);
}

/* Before and after `size` MiB become live. Only a page of each block is touched. */
static void run_live(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    report("before", CLOCK_THREAD_CPUTIME_ID, measured_pairs);
    for (int64_t i = 0; i < 2 * size; i++)
        CHECK(used(malloc(512 << 10)));
    report("after", CLOCK_THREAD_CPUTIME_ID, measured_pairs);
}

/* Before and after `size` more frees. */
static void run_aged(void) {
    report("before", CLOCK_THREAD_CPUTIME_ID, measured_pairs);
    measured_pairs(size);
    report("after", CLOCK_THREAD_CPUTIME_ID, measured_pairs);
}

static pthread_barrier_t barrier;
static _Atomic int64_t total, waited;

static void together(int64_t threads, void *(*run)(void *)) {
    static pthread_t started[MAX_THREADS];
    CHECK(threads <= MAX_THREADS && !pthread_barrier_init(&barrier, NULL, (unsigned)threads));
    for (int64_t i = 0; i < threads; i++)
        started[i] = start_thread(run, NULL);
    for (int64_t i = 0; i < threads; i++)
        join_thread(started[i]);
}

static void *work_alone(void *unused) {
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_barrier_wait(&barrier);
    int64_t start = thread_cpu();
    for (int64_t left = count / size; left; left--) {
        pthread_mutex_lock(&own);
        free(used(malloc(32)));
        pthread_mutex_unlock(&own);
    }
    total += thread_cpu() - start;
    return unused;
}

/* `size` threads that share nothing. */
static void run_parallel(void) {
    together(size, work_alone);
    printf("ns=%f\n", (double)total / (double)count);
}

SITE void *hammer(void *unused) {
    int64_t waits = 0, timing = cost_of_timing();
    pthread_barrier_wait(&barrier);
    for (int64_t left = count / 4; left; left--) {
        if (!size) {
            pthread_mutex_lock(&mutex);
        } else if (pthread_mutex_trylock(&mutex)) {
            waits -= now();
            pthread_mutex_lock(&mutex);
            waits += now() - timing;
        }
        spin(20);
        pthread_mutex_unlock(&mutex);
    }
    waited += waits;
    return unused;
}

/* With a second number, it also times its own waits, which slows it down. */
static void run_hammer(void) {
    int64_t start = now();
    together(4, hammer);
    printf("per_second=%f\nwaited=%" PRId64 "\n", 1e9 * (double)count / (double)(now() - start),
           (int64_t)waited);
}

static void start_threads(int64_t threads) {
    while (threads--)
        join_thread(start_thread(do_nothing, NULL));
}

static void *stand_by(void *unused) {
    pause();
    return unused;
}

/* Beside `size` threads that sleep. */
static void run_thread(void) {
    for (int64_t i = 0; i < size; i++)
        start_thread(stand_by, NULL);
    report("ns", CLOCK_MONOTONIC, start_threads);
}

static void start_children(int64_t children) {
    char *arguments[] = {"/bin/true", NULL};
    for (pid_t child; children--;)
        CHECK(!posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) &&
              !wait_status(child));
}

static void run_child(void) {
    report("ns", CLOCK_MONOTONIC, start_children);
}

static const char *depth_key;

static void take_backtraces(int64_t times) {
    void *frames[128];
    while (times--)
        backtrace(frames, COUNT(frames));
}

static void report_at_depth(void) {
    report(depth_key, CLOCK_THREAD_CPUTIME_ID, size ? take_backtraces : measured_pairs);
}

/* Allocations, or with a second number glibc's backtrace, at two depths. */
static void run_unwind(void) {
    depth_key = "shallow";
    descend(0x0123456789abcdef, 4, report_at_depth);
    depth_key = "deep";
    descend(0x0123456789abcdef, 104, report_at_depth);
    puts("frames=100");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } costs[] = {{"malloc", run_malloc}, {"lock", run_lock},         {"live", run_live},
                 {"aged", run_aged},     {"parallel", run_parallel}, {"hammer", run_hammer},
                 {"thread", run_thread}, {"child", run_child},       {"unwind", run_unwind}};
    count = argument(argc, argv, 2, 1000000);
    size = argument(argc, argv, 3, 0);
    for (size_t i = 0; argc > 1 && i < COUNT(costs); i++) {
        if (!strcmp(argv[1], costs[i].name)) {
            costs[i].run();
            return 0;
        }
    }
    fputs("costs: no such operation\n", stderr);
    return 2;
}
