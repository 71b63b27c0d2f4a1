/* lock_shares [MS [ROUNDS]]: two holders take turns to keep four waiters out, at 1:3. */
#include <stdatomic.h>

#include "support/program.h"

enum { WAITERS = 4 };

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t unit, turns;
static _Atomic int64_t turn = -1, asked, served, released, kept_out[2], waited[2];

static void hold(int64_t share, int64_t first_turn) {
    for (int64_t mine = first_turn; mine < turns; mine += 2) {
        AWAIT(served == mine * WAITERS);
        pthread_mutex_lock(&shared_lock);
        turn = mine;
        AWAIT(asked == (mine + 1) * WAITERS);
        nap(share * unit);
        released = now();
        pthread_mutex_unlock(&shared_lock);
    }
}

SITE void *brief_holder(void *unused) {
    hold(1, 0);
    return unused;
}

SITE void *long_holder(void *unused) {
    hold(3, 1);
    return unused;
}

SITE void *waiter(void *unused) {
    for (int64_t mine = 0; mine < turns; mine++) {
        AWAIT(turn == mine);
        asked++;
        int64_t start = now();
        pthread_mutex_lock(&shared_lock);
        int64_t end = now();
        pthread_mutex_unlock(&shared_lock);
        waited[mine % 2] += end - start;
        kept_out[mine % 2] += released - start;
        served++;
    }
    return unused;
}

int main(int argc, char **argv) {
    unit = argument(argc, argv, 1, 60) * MS;
    turns = 2 * argument(argc, argv, 2, 3);
    pthread_t holders[] = {start_thread(brief_holder, NULL), start_thread(long_holder, NULL)};
    run_threads(WAITERS, waiter);
    join_thread(holders[0]);
    join_thread(holders[1]);
    int64_t all = waited[0] + waited[1];
    truth_between("mutex_duration", "brief_holder", kept_out[0], waited[0], NULL, NULL);
    truth_between("mutex_duration", "long_holder", kept_out[1], waited[1], NULL, NULL);
    truth_between("mutex_duration", "*", all, all, "lock", "shared_lock");
    truth_between("block_duration", "waiter", all, all, "lock", "shared_lock");
}
