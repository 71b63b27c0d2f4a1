/* acts ACT...: does what its arguments say, in order, so that a test can write a small scenario.
 *
 *   leak        `leak` keeps 100 blocks of 1000 bytes    free        frees them all
 *   burn=MS     `hot_loop` computes                      nap=MS      `rest` sleeps
 *   contend     `hold` keeps `kept_out` waiting 50 ms    deadlock    two threads do, for ever
 *   idlers=N    N threads wait in `idler` for ever       deep=N      leaks and burns N calls down
 *   mark=FILE   writes its pid there                     await=FILE  waits until that exists
 *   fork        the child goes on and the parent waits   orphan      the same, but the parent exits
 *   exec        runs itself with the remaining acts      chdir=PATH
 *   exit=N, _exit=N, raise=SIGNAL, crash                 catch=SIGNAL  prints a line for each
 *   locks=N     contends once on each of N locks that have no symbol
 *   children=N  one after another, each of which leaks    title=TEXT  for ps to show
 *   plugin=FILE opens a library, and closes it            leave_main  another thread goes on
 *   foreign     `kept_out` waits for a child's mutex     abandon     jumps out of a wait
 *   stacks=N    `branch` keeps a block of 1000 bytes at each of N different stacks */
#include <dlfcn.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "support/program.h"

static void *leaked[10000];
static size_t leaked_count;
static struct {
    int64_t before[5];
    pthread_mutex_t lock;
} account = {.lock = PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER,
                       right_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int arrived;

SITE void leak(void) {
    for (int i = 0; i < 100 && leaked_count < COUNT(leaked); i++)
        leaked[leaked_count++] = used(malloc(1000));
}

SITE void hot_loop(int64_t ms) {
    burn(ms * MS);
}

SITE void rest(int64_t ms) {
    struct timespec time = to_timespec(ms * MS);
    CHECK(!nanosleep(&time, NULL));
}

SITE void *kept_out(void *lock) {
    CHECK(!pthread_mutex_lock(lock) && !pthread_mutex_unlock(lock));
    return NULL;
}

SITE void hold(pthread_mutex_t *lock, int64_t ms) {
    CHECK(!pthread_mutex_lock(lock));
    pthread_t thread = start_thread(kept_out, lock);
    AWAIT(HAS_WAITER(lock));
    nap(ms * MS);
    CHECK(!pthread_mutex_unlock(lock));
    join_thread(thread);
}

static void wait_for_other_process(void) {
    pthread_mutex_t *lock =
        mmap(NULL, sizeof *lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t shared;
    int held[2];
    CHECK(lock != MAP_FAILED && !pipe(held) && !pthread_mutexattr_init(&shared));
    CHECK(!pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
    CHECK(!pthread_mutex_init(lock, &shared));
    pid_t child = fork();
    if (!child) {
        CHECK(!pthread_mutex_lock(lock) && write(held[1], "", 1) == 1);
        AWAIT(HAS_WAITER(lock));
        nap(50 * MS);
        _exit(pthread_mutex_unlock(lock));
    }
    CHECK(read(held[0], &(char){0}, 1) == 1);
    kept_out(lock);
    CHECK(!wait_status(child));
}

SITE void *take_both(void *first) {
    pthread_mutex_lock(first);
    arrived++;
    AWAIT(arrived >= 2);
    CHECK(!pthread_mutex_lock(first == &left_lock ? &right_lock : &left_lock));
    return NULL;
}

static void deadlock(void) {
    arrived = 0;
    start_thread(take_both, &left_lock);
    start_thread(take_both, &right_lock);
    AWAIT(HAS_WAITER(&left_lock) && HAS_WAITER(&right_lock));
}

SITE void *idler(void *unused) {
    sem_t never;
    CHECK(!sem_init(&never, 0, 0));
    arrived++;
    CHECK(!sem_wait(&never));
    return unused;
}

static void start_idlers(int64_t count) {
    arrived = 0;
    for (int64_t i = 0; i < count; i++)
        start_thread(idler, NULL);
    AWAIT(arrived == count);
}

static sigjmp_buf after_wait;

static void jump_out(int number) {
    siglongjmp(after_wait, number);
}

/* Its frame is large, so that later acts sleep further up the stack. */
SITE void abandon_wait(void) {
    char room[4096];
    used(room);
    if (sigsetjmp(after_wait, true))
        return;
    signal(SIGALRM, jump_out);
    ualarm(50000, 0);
    idler(NULL);
}

SITE void descend(int64_t depth) {
    if (depth > 1) {
        descend(depth - 1);
    } else {
        leak();
        hot_loop(100);
    }
    used(NULL);
}

/* Each bit of `path` picks one of two calls. */
SITE void branch(int64_t path) {
    if (path <= 1) {
        used(malloc(1000));
    } else if (path & 1) {
        branch(path >> 1);
        used(NULL);
    } else {
        branch(path >> 1);
        used(&path);
    }
}

static void mark(const char *path) {
    char part[32];
    snprintf(part, sizeof part, "mark.%d.part", getpid());
    FILE *file = fopen(part, "w");
    CHECK(file && fprintf(file, "pid=%d\n", getpid()) > 0 && !fclose(file));
    CHECK(!rename(part, path));
}

static void free_leaked(void) {
    while (leaked_count)
        free(leaked[--leaked_count]);
}

static void go_on_in_child(bool wait) {
    pid_t child = fork();
    if (child)
        exit(wait && wait_status(child));
}

static void say_caught(int number) {
    if (write(STDOUT_FILENO, "caught\n", 7) != 7)
        _exit(number);
}

static void run_children(int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (!child) {
            leak();
            _exit(0);
        }
        CHECK(!wait_status(child));
    }
}

/* Inlined, so that each act is called by main. */
static inline __attribute__((always_inline)) void act(const char *name, const char *text,
                                                      int64_t number) {
    if (!strcmp(name, "leak"))
        leak();
    else if (!strcmp(name, "free"))
        free_leaked();
    else if (!strcmp(name, "burn"))
        hot_loop(number);
    else if (!strcmp(name, "nap"))
        rest(number);
    else if (!strcmp(name, "contend"))
        hold(&account.lock, 50);
    else if (!strcmp(name, "deadlock"))
        deadlock();
    else if (!strcmp(name, "foreign"))
        wait_for_other_process();
    else if (!strcmp(name, "abandon"))
        abandon_wait();
    else if (!strcmp(name, "idlers"))
        start_idlers(number);
    else if (!strcmp(name, "deep"))
        descend(number);
    else if (!strcmp(name, "mark"))
        mark(text);
    else if (!strcmp(name, "await"))
        AWAIT(!access(text, F_OK));
    else if (!strcmp(name, "fork"))
        go_on_in_child(true);
    else if (!strcmp(name, "orphan"))
        go_on_in_child(false);
    else if (!strcmp(name, "chdir"))
        CHECK(!chdir(text));
    else if (!strcmp(name, "exit"))
        exit((int)number);
    else if (!strcmp(name, "_exit"))
        _exit((int)number);
    else if (!strcmp(name, "raise"))
        CHECK(!kill(getpid(), (int)number));
    else if (!strcmp(name, "catch"))
        signal((int)number, say_caught);
    else if (!strcmp(name, "crash"))
        *(volatile int *)used(NULL) = 1;
    else if (!strcmp(name, "children"))
        run_children(number);
    else if (!strcmp(name, "title"))
        memcpy(program_invocation_name, text, strlen(text) + 1);
    else if (!strcmp(name, "plugin"))
        CHECK(!dlclose(dlopen(text, RTLD_NOW)));
    else if (!strcmp(name, "locks"))
        for (int64_t i = 0; i < number; i++)
            hold(calloc(1, sizeof(pthread_mutex_t)), 0);
    else if (!strcmp(name, "stacks"))
        for (int64_t i = 0; i < number; i++)
            branch(number + i);
    else
        CHECK(!"a known act");
}

static void *go_on(void *acts);

static inline __attribute__((always_inline)) void act_out(char **acts) {
    for (; *acts; acts++) {
        if (!strcmp(*acts, "exec")) {
            *acts = program_invocation_name;
            CHECK(!execv("/proc/self/exe", acts));
        } else if (!strcmp(*acts, "leave_main")) {
            start_thread(go_on, acts + 1);
            pthread_exit(NULL);
        }
        char *text = strdupa(*acts), *name = strsep(&text, "=");
        act(name, text ? text : "", text ? strtoll(text, NULL, 10) : 0);
    }
}

static void *go_on(void *acts) {
    act_out(acts);
    return NULL;
}

int main(int argc, char **argv) {
    act_out(argv + (argc > 0));
}
