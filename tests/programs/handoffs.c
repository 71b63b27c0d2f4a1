/* handoffs WAY: threads wait for each other in one way, and say who truly was to blame. */
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/program.h"

enum { VICTIMS = 3, FUTEX_SLEEP = 128, FUTEX_ROUSE = 129 };
#define HOLD (200 * MS)

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_t victims[VICTIMS];
static _Atomic int arrived, word, is_ready;
static _Atomic int64_t waited;
static sem_t *turnstile;

static void start_victims(void *(*run)(void *)) {
    for (size_t i = 0; i < VICTIMS; i++)
        victims[i] = start_thread(run, NULL);
    AWAIT(arrived == VICTIMS);
}

static void join_victims(void) {
    for (size_t i = 0; i < VICTIMS; i++)
        join_thread(victims[i]);
}

static int64_t hold(void) {
    int64_t start = now();
    nap(HOLD);
    return now() - start;
}

SITE void *consume(void *unused) {
    pthread_mutex_lock(&queue_lock);
    int64_t start = now();
    for (arrived++; !is_ready;)
        pthread_cond_wait(&filled, &queue_lock);
    waited += now() - start;
    pthread_mutex_unlock(&queue_lock);
    return used(unused);
}

SITE void *give_up(void *unused) {
    struct timespec limit = from_now(CLOCK_REALTIME, HOLD / 2);
    pthread_mutex_lock(&queue_lock);
    pthread_cond_timedwait(&filled, &queue_lock, &limit);
    pthread_mutex_unlock(&queue_lock);
    return used(unused);
}

SITE void *be_cancelled(void *unused) {
    arrived++;
    sem_wait(turnstile);
    return used(unused);
}

SITE void publish(bool keeps_them_out) {
    pthread_mutex_lock(&queue_lock);
    is_ready = true;
    int64_t start = now();
    pthread_cond_broadcast(&filled);
    int64_t held = keeps_them_out ? hold() : 0;
    pthread_mutex_unlock(&queue_lock);
    if (keeps_them_out) {
        join_victims(); /* the holder also pays for the time that they take to get going */
        truth_between("mutex_duration", "publish", VICTIMS * held, VICTIMS * (now() - start), NULL,
                      NULL);
    }
    used(NULL);
}

SITE void *look_up(void *unused) {
    for (arrived++; !is_ready; nap(2 * MS)) {
        static pthread_rwlock_t entry_lock = PTHREAD_RWLOCK_INITIALIZER;
        pthread_rwlock_rdlock(&table_lock);
        pthread_rwlock_rdlock(&entry_lock);
        pthread_rwlock_unlock(&entry_lock);
        pthread_rwlock_unlock(&table_lock);
    }
    return unused;
}

SITE void *update(void *unused) {
    int64_t start = now();
    arrived++;
    pthread_rwlock_wrlock(&table_lock);
    waited = now() - start;
    is_ready = true;
    pthread_rwlock_unlock(&table_lock);
    return used(unused);
}

/* It is the last to leave, though it came at the very end. */
SITE void *look_up_late(void *unused) {
    pthread_rwlock_rdlock(&table_lock);
    word = 1;
    AWAIT(word == 2);
    pthread_rwlock_unlock(&table_lock);
    return used(unused);
}

SITE void back_up(bool is_last_out) {
    pthread_rwlock_rdlock(&table_lock);
    start_victims(look_up);
    pthread_t writer = start_thread(update, NULL);
    AWAIT(arrived > VICTIMS);
    int64_t held = hold();
    if (!is_last_out) {
        pthread_detach(start_thread(look_up_late, NULL));
        AWAIT(word);
    }
    pthread_rwlock_unlock(&table_lock);
    word = 2;
    join_thread(writer);
    truth_between("mutex_duration", "back_up", held, waited, "lock", "table_lock");
}

static void *use_tables(void *unused);

static bool is_overtaken;

static void keep_to_this_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    CHECK(!sched_setaffinity(0, sizeof cores, &cores));
}

static void build_tables(void) {
    if (is_overtaken)
        keep_to_this_core();
    start_victims(use_tables);
    if (is_overtaken)
        CHECK(!pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0}));
    hold();
}

SITE void *use_tables(void *unused) {
    int64_t start = now();
    arrived++;
    pthread_once(&once, build_tables);
    waited += now() - start;
    return unused;
}

SITE void initialize(void) {
    pthread_once(&once, build_tables);
    used(NULL);
}

static void do_nothing(void) {}

static void *take_over(void *unused) {
    arrived++;
    pthread_once(&once, do_nothing);
    return unused;
}

static void leave_half_way(void) {
    start_victims(take_over);
    hold();
    pthread_exit(NULL);
}

static void *abandon(void *unused) {
    pthread_once(&once, leave_half_way);
    return unused;
}

SITE void initialize_again(void) {
    once = (pthread_once_t)PTHREAD_ONCE_INIT;
    pthread_once(&once, do_nothing);
    used(NULL);
}

/* The usual lock of three states, as Rust has. */
static void take_word(void) {
    int unlocked = 0;
    if (!atomic_compare_exchange_strong(&word, &unlocked, 1))
        while (atomic_exchange(&word, 2))
            syscall(SYS_futex, &word, FUTEX_SLEEP, 2, NULL);
}

__attribute__((always_inline)) static inline void give_word(void) {
    if (atomic_exchange(&word, 0) == 2)
        syscall(SYS_futex, &word, FUTEX_ROUSE, 1);
    used(NULL);
}

SITE void *want_word(void *unused) {
    int64_t start = now();
    arrived++;
    take_word();
    waited += now() - start;
    give_word();
    return unused;
}

SITE int64_t keep_word(void) {
    take_word();
    start_victims(want_word);
    int64_t held = hold();
    give_word();
    return held;
}

SITE void *receive(void *unused) {
    int64_t start = now();
    for (int seen = 0; seen < 50;) {
        syscall(SYS_futex, &word, FUTEX_SLEEP, seen, NULL);
        seen = word;
    }
    waited += now() - start;
    return unused;
}

SITE void send_all(void) {
    for (; word < 50; nap(4 * MS)) {
        word++;
        syscall(SYS_futex, &word, FUTEX_ROUSE, 1);
    }
}

/* In the turnstile's page. */
static struct turns {
    _Atomic int64_t slow_one_posted;
    atomic_int slow_ones, quick_ones;
} * turns;

SITE void be_slow(void) {
    for (int turn = 0; turn < 4; turn++) {
        sem_wait(turnstile);
        turns->slow_ones++;
        nap(HOLD / 4);
        turns->slow_one_posted = now();
        sem_post(turnstile);
        AWAIT(turns->quick_ones > turn);
    }
}

SITE void be_quick(void) {
    int64_t kept_out = 0;
    for (int turn = 0; turn < 4; turn++) {
        AWAIT(turns->slow_ones > turn);
        int64_t start = now();
        sem_wait(turnstile);
        waited += now() - start;
        kept_out += turns->slow_one_posted > start ? turns->slow_one_posted - start : 0;
        turns->quick_ones++;
        nap(MS);
        sem_post(turnstile);
    }
    truth_between("mutex_duration", "be_slow", kept_out, waited, NULL, NULL);
}

SITE void post(void) {
    sem_post(turnstile);
    used(NULL);
}

/* Many quick turns, and slow ones once there is a file `slow`. */
SITE void *keep_taking_turns(void *unused) {
    for (int turn = 0; turn < 100000; turn++) {
        sem_wait(turnstile);
        nap(access("slow", F_OK) ? MS / 5 : 30 * MS);
        sem_post(turnstile);
        nap(access("slow", F_OK) ? MS / 20 : 5 * MS);
    }
    return unused;
}

/* As Python's conditions do. */
SITE void *await_one_post_each(void *semaphore) {
    for (int job = 0; job < 20; job++) {
        sem_init(semaphore, 0, 0);
        is_ready = true;
        sem_wait(semaphore);
        sem_post(semaphore);
        AWAIT(!is_ready);
        sem_destroy(semaphore);
    }
    return NULL;
}

static void make_turnstile(bool is_shared, unsigned value) {
    turnstile = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(turnstile, 0x5a, sizeof *turnstile);
    CHECK(!sem_init(turnstile, is_shared, value));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (!strcmp(argv[1], "relock")) {
        start_victims(consume);
        publish(true);
    } else if (!strcmp(argv[1], "condition")) {
        join_thread(start_thread(give_up, NULL));
        start_victims(consume);
        hold();
        publish(false);
        join_victims();
        printf("waited=%" PRId64 "\n", (int64_t)waited);
    } else if (!strcmp(argv[1], "cancelled")) {
        make_turnstile(false, 0);
        start_victims(be_cancelled);
        nap(HOLD / 4);
        for (size_t i = 0; i < VICTIMS; i++)
            pthread_cancel(victims[i]);
        join_victims();
        post();
    } else if (!strcmp(argv[1], "readers") || !strcmp(argv[1], "latecomer")) {
        back_up(!strcmp(argv[1], "readers"));
        join_victims();
    } else if (!strcmp(argv[1], "once") || !strcmp(argv[1], "overtaken")) {
        is_overtaken = !strcmp(argv[1], "overtaken");
        initialize();
        join_victims();
        truth("mutex_duration", "initialize", waited);
        truth("block_duration", "use_tables", waited);
    } else if (!strcmp(argv[1], "abandoned")) {
        join_thread(start_thread(abandon, NULL));
        join_victims();
        initialize_again();
    } else if (!strcmp(argv[1], "futex")) {
        int64_t held = keep_word();
        join_victims();
        truth_between("mutex_duration", "keep_word", VICTIMS * held, waited, NULL, NULL);
    } else if (!strcmp(argv[1], "channel")) {
        pthread_t receiver = start_thread(receive, NULL);
        send_all();
        join_thread(receiver);
    } else if (!strcmp(argv[1], "endless")) {
        make_turnstile(false, 1);
        start_thread(keep_taking_turns, NULL);
        keep_taking_turns(NULL);
    } else if (!strcmp(argv[1], "disposable")) {
        make_turnstile(false, 0);
        pthread_t worker = start_thread(await_one_post_each, turnstile);
        for (int job = 0; job < 20; job++) {
            AWAIT(is_ready);
            nap(5 * MS);
            post();
            is_ready = false;
        }
        join_thread(worker);
    } else {
        make_turnstile(true, 1);
        turns = (struct turns *)(turnstile + 1);
        pid_t child = fork();
        if (!child) {
            be_slow();
            return 0;
        }
        be_quick();
        CHECK(!wait_status(child));
    }
    return 0;
}
