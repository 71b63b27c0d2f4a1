/* Says what it runs on, and works below frames of several shapes: in the main thread, in both kinds
 * of thread, and in both kinds of signal handler. */
#include <alloca.h>
#include <signal.h>
#include <sys/auxv.h>
#include <threads.h>

#include "support/program.h"

SITE void innermost(void) {
    free(used(malloc(1000)));
    burn(60 * MS);
}

SITE void with_large_frame(void) {
    char room[20000];
    used(room);
    innermost();
}

SITE void with_variable_frame(size_t size) {
    used(alloca(size));
    with_large_frame();
}

SITE double with_saved_floats(double a, double b) {
    with_variable_frame(300);
    return a * b;
}

SITE void outermost(void) {
    CHECK(with_saved_floats(2, 3) == 6);
}

SITE void *in_pthread(void *unused) {
    outermost();
    return unused;
}

SITE int in_c11_thread(void *unused) {
    outermost();
    return unused != NULL;
}

SITE void in_plain_handler(int number) {
    (void)number;
    outermost();
}

static volatile sig_atomic_t handled;

SITE void in_handler_with_info(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    outermost();
}

static void finish_plain(int number) {
    in_plain_handler(number);
    handled = true;
}

static void finish_with_info(int number, siginfo_t *info, void *context) {
    in_handler_with_info(number, info, context);
    handled = true;
}

/* The signal must land here, and not in a C library that may have no unwind tables. */
SITE void interrupted(void) {
    while (!handled) {
    }
}

static void *interrupt(void *main_thread) {
    clockid_t clock;
    CHECK(!pthread_getcpuclockid(*(pthread_t *)main_thread, &clock));
    int64_t start = read_clock(clock);
    AWAIT(read_clock(clock) > start + 30 * MS);
    CHECK(!pthread_kill(*(pthread_t *)main_thread, SIGUSR1));
    return NULL;
}

static void run_handler(const struct sigaction *action) {
    CHECK(!sigaction(SIGUSR1, action, NULL));
    handled = false;
    pthread_t self = pthread_self(), sender = start_thread(interrupt, &self);
    interrupted();
    join_thread(sender);
}

/* A signature can be 0 by chance, so this tries several stack pointers. */
static bool signs_return_addresses(void) {
    bool signs = false;
#ifdef __ARM_FEATURE_PAC_DEFAULT
    for (uintptr_t modifier = 0; modifier < 16; modifier++) {
        register uintptr_t address __asm__("x17") = (uintptr_t)outermost;
        register uintptr_t salt __asm__("x16") = modifier;
        __asm__("hint 8" : "+r"(address) : "r"(salt)); /* pacia1716 */
        signs |= address != (uintptr_t)outermost;
    }
#endif
    return signs;
}

int main(void) {
    printf("page_size=%lu\nsigns=%d\n", getauxval(AT_PAGESZ), signs_return_addresses());
    outermost();
    join_thread(start_thread(in_pthread, NULL));
    thrd_t thread;
    CHECK(thrd_create(&thread, in_c11_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, NULL) == thrd_success);
    run_handler(&(struct sigaction){.sa_handler = finish_plain});
    run_handler(&(struct sigaction){.sa_sigaction = finish_with_info, .sa_flags = SA_SIGINFO});
}
