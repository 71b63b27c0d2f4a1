/* The C library starts a thread of its own for each SIGEV_THREAD notification of a timer, with
 * every signal blocked. Its function is given a stand-in that registers the thread. */
#include <signal.h>
#include <time.h>

#include "hook/hook.h"
#include "host/process.h"
#include "host/thread.h"

#ifdef __GLIBC__
typedef void notify_function(union sigval value);

/* A stand-in for each function, not for each timer: one may run after its timer is deleted. */
#define EACH_PLACE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)

#define STAND_IN(place)                                                                            \
    static void notify_##place(union sigval value) {                                               \
        wp_thread_begin_foreign();                                                                 \
        functions[place](value);                                                                   \
    }
#define LISTED(place) notify_##place,

static notify_function *_Atomic functions[12];
EACH_PLACE(STAND_IN)
static notify_function *const stand_ins[WP_COUNT(functions)] = {EACH_PLACE(LISTED)};

static notify_function *stand_in_for(notify_function *function) {
    for (size_t place = 0; place < WP_COUNT(functions); place++) {
        notify_function *held = NULL;
        if (atomic_compare_exchange_strong(&functions[place], &held, function) || held == function)
            return stand_ins[place];
    }
    return function;
}

WP_EXPORT int wp_versioned_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
    __attribute__((alias("wp_entry_timer_create")));
#ifdef __x86_64__
/* The oldest version has another timer_t, and its callers must go past us. */
WP_EXPORT int wp_versioned_timer_create_too(clockid_t clock, struct sigevent *event, timer_t *timer)
    __attribute__((alias("wp_entry_timer_create")));
__asm__(".symver wp_versioned_timer_create, timer_create@GLIBC_2.3.3\n"
        ".symver wp_versioned_timer_create_too, timer_create@GLIBC_2.34");
#else
WP_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
    __attribute__((alias("wp_entry_timer_create")));
#endif

int wp_entry_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer);
WP_HOOK_RECORD(WP_HOOKS_ALWAYS, int, timer_create,
               (clockid_t clock, struct sigevent *event, timer_t *timer), (clock, event, timer),
               .name = "timer_create", .version = "GLIBC_2.3.3",
               .absent = (wp_function *)wp_absent_setting_errno, .exported = true) {
    if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function ||
        !wp_host_init())
        return WP_REAL(timer_create)(clock, event, timer);
    struct sigevent edited = *event;
    edited.sigev_notify_function = stand_in_for(event->sigev_notify_function);
    return WP_REAL(timer_create)(clock, &edited, timer);
}
WP_HOOK_ENTRY(int, timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer),
              (clock, event, timer))
#endif
