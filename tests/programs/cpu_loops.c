/* cpu_loops KIND: work whose CPU time a sampler can easily put in the wrong place. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "support/program.h"

static int64_t spent[3];

#define UNTIL(name, slot)                                                                          \
    SITE void name(int64_t end) {                                                                  \
        int64_t start = thread_cpu();                                                              \
        while (now() < end)                                                                        \
            spin(5000);                                                                            \
        spent[slot] += thread_cpu() - start;                                                       \
    }
UNTIL(first, 0)
UNTIL(second, 1)
UNTIL(settle, 2)

/* Every tick of a kernel that ticks 250 times a second, or 100, finds these at one place. */
static int64_t await_round(int64_t origin) {
    const int64_t length = 20 * MS, start = origin + ((now() - origin) / length + 1) * length;
    struct timespec until = to_timespec(start);
    CHECK(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
    return start;
}

static void paced(int64_t origin, int64_t each, int64_t work) {
    while (spent[0] + spent[1] < work) {
        int64_t start = await_round(origin);
        first(start + each);
        second(start + 2 * each);
    }
    truth("cpu", "first", spent[0]);
    truth("cpu", "second", spent[1]);
}

/* The coarse clock moves on a tick. A move that we were not there to see does not count. */
static int64_t time_of_a_tick(void) {
    for (;;) {
        int64_t start = now(), tick = read_clock(CLOCK_MONOTONIC_COARSE);
        spin(1000);
        if (read_clock(CLOCK_MONOTONIC_COARSE) != tick && now() - start < MS / 10)
            return start;
    }
}

/* It sleeps so often that it is given the timer, unless the machine is too busy to wake it. */
static void serve(void) {
    while (thread_cpu() < 800 * MS) {
        burn(MS / 10);
        nap(MS / 10 + rand() % (MS / 10));
    }
}

/* A tick falls in the middle of `first`. */
static void turn_into_step(void) {
    int64_t origin = time_of_a_tick() - MS;
    serve();
    while (spent[2] < 600 * MS)
        settle(await_round(origin) + 4 * MS);
    paced(origin, 2 * MS, 400 * MS);
}

static void hide_between_ticks(void) {
    int64_t origin = time_of_a_tick() + MS / 2;
    serve();
    paced(origin, MS, 400 * MS);
}

SITE void fault(void) {
    enum { SIZE = 1 << 20 };
    int64_t start = thread_cpu();
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    for (size_t at = 0; at < SIZE; at += 4096)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, SIZE);
    spent[0] += thread_cpu() - start;
}

/* The kernel's work and the program's take turns, many times in each tick. The turns vary and
 * none makes up for another, so the loop cannot keep step with perf's clock. */
static void faults(void) {
    for (int64_t turns = 1; spent[0] < 1500 * MS; turns++) {
        fault();
        second(now() + rand() % (2 * spent[0] / turns + 1));
    }
    truth("cpu", "fault", spent[0]);
    truth("cpu", "second", spent[1]);
}

static atomic_bool is_done;

SITE void on_timer(union sigval unused) {
    (void)unused;
    truth("cpu", "on_timer", burn(600 * MS));
    is_done = true;
}

static void notified(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MS}, NULL));
    AWAIT(is_done);
}

/* Like one of io_uring's, it takes no signal. */
static void *work_deafly(void *unused) {
    name_thread("deaf");
    sigset_t all;
    sigfillset(&all);
    void *c_library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    CHECK(c_library);
    CHECK(!((__typeof__(sigprocmask) *)dlsym(c_library, "sigprocmask"))(SIG_BLOCK, &all, NULL));
    burn(400 * MS);
    nap(400 * MS);
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (!strcmp(argv[1], "paced"))
        paced(now(), 2 * MS, 200 * MS);
    else if (!strcmp(argv[1], "turning"))
        turn_into_step();
    else if (!strcmp(argv[1], "hiding"))
        hide_between_ticks();
    else if (!strcmp(argv[1], "faults"))
        faults();
    else if (!strcmp(argv[1], "notified"))
        notified();
    else
        join_thread(start_thread(work_deafly, NULL));
}
