/* The table of contended locks, when a thread stalls at any point in it. */
#include <criterion/criterion.h>
#include <signal.h>
#include <sys/time.h>

#include "lock/ledger.c" // NOLINT(bugprone-suspicious-include): it is in no library of its own

static _Atomic uintptr_t contended;
static _Atomic int interruptions, refusals;
static struct wp_lock_account *_Atomic handlers_account;

/* Stands for another thread, which runs while the interrupted one makes no progress. */
static void join_meanwhile(int number) {
    (void)number;
    if (!contended || handlers_account)
        return;
    handlers_account = wp_ledger_join(contended, 1, wp_now());
    refusals += !handlers_account;
    interruptions++;
}

Test(ledger, a_stalled_thread_keeps_no_other_from_a_locks_one_account, .timeout = 120) {
    cr_assert(wp_ledger_reset());
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = join_meanwhile}, NULL);
    cr_assert(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    int split = 0;
    for (uintptr_t lock = 64; interruptions < 2000; lock += 64) {
        contended = lock;
        struct wp_lock_account *own = wp_ledger_join(lock, 1, wp_now());
        contended = 0;
        struct wp_lock_account *other = atomic_exchange(&handlers_account, NULL);
        refusals += !own;
        split += other && other != own;
        if (own)
            wp_ledger_leave(NULL, own, 1, wp_now(), 0, false);
        if (other)
            wp_ledger_leave(NULL, other, 1, wp_now(), 0, false);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    cr_assert(!refusals && !split, "%d had no account, and %d a second", refusals, split);
}
