/* attach_host HABIT...: has a thread for each habit, the first on the main one, until SIGTERM. Each
 * checks all the time that it sees what it would see alone. It prints "ready", and then "ok". */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "support/program.h"

static volatile sig_atomic_t ends, is_woken;

static void on_signal(int number) {
    if (number == SIGTERM)
        ends = true;
    else if (number == SIGALRM)
        spin(20000);
    else
        is_woken = true;
}

static void handle(int number, int flags) {
    CHECK(
        !sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL));
}

static pid_t fork_helper(void) {
    pid_t child = fork();
    CHECK(child >= 0 && (child || !prctl(PR_SET_PDEATHSIG, SIGKILL)));
    return child;
}

SITE void allocating(void) {
    static __thread unsigned char *blocks[64];
    for (size_t i = 0; i < 10000; i++) {
        unsigned char **block = &blocks[i * 7 % COUNT(blocks)];
        CHECK(!*block || **block == (unsigned char)(block - blocks));
        free(*block);
        CHECK((*block = malloc(1 + i * 131 % 5000)));
        **block = (unsigned char)(block - blocks);
    }
}

static void loading(void) {
    void *library = dlopen("libz.so.1", RTLD_NOW);
    CHECK(library && dlsym(library, "crc32") && !dlclose(library));
    spin(100000);
}

/* The child needs the loader's locks, which a thread of wickprof's might have had. */
static void forking(void) {
    pid_t child = fork_helper();
    if (!child) {
        signal(SIGALRM, SIG_DFL);
        alarm(20);
        loading();
        _exit(7);
    }
    CHECK(wait_status(child) == 7 << 8);
}

static void handling(void) {
    static bool has_begun;
    if (!has_begun) {
        handle(SIGALRM, SA_RESTART);
        CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    }
    has_begun = true;
    allocating();
}

typedef double vector __attribute__((vector_size(64)));

#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
add_vectors(void) {
    enum { TURNS = 1000000 };
    static volatile double one = 1;
    vector step = one * (vector){1, 2, 3, 4, 5, 6, 7, 8}, a = step, b = 2 * step, c = 3 * step;
    long double wide = 0;
    for (int i = 0; i < TURNS; i++) {
        a += step;
        b += a;
        c -= step;
        wide += 3;
    }
    for (int i = 0; i < 8; i++)
        CHECK(a[i] == (TURNS + 1.0) * step[i] && c[i] == (3.0 - TURNS) * step[i] &&
              b[i] == (1 + (TURNS + 1.0) * (TURNS + 2.0) / 2) * step[i] && wide == 3 * TURNS);
}

SITE void computing(void) {
    *(volatile int *)&errno = EDOM;
    add_vectors();
    CHECK(*(volatile int *)&errno == EDOM);
}

/* None may end early, and the mask must stay as it is. */
static void sleeping(void) {
    const struct timespec time = to_timespec(3 * MS);
    int events = epoll_create1(0), pair[2];
    sigset_t set, before, after;
    sem_t never;
    char byte;
    CHECK(!sigemptyset(&set) && !sigaddset(&set, SIGUSR2) &&
          !sigprocmask(SIG_BLOCK, NULL, &before));
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !sem_init(&never, 0, 0) &&
          !setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 3000},
                      sizeof(struct timeval)));
    int64_t start = now();
    CHECK(!nanosleep(&time, NULL) || ends);
    CHECK(!poll(NULL, 0, 3) || ends);
    CHECK(!ppoll(NULL, 0, &time, &set) || ends);
    CHECK(!epoll_wait(events, &(struct epoll_event){0}, 1, 3) || ends);
    CHECK((sigtimedwait(&set, NULL, &time) < 0 && errno == EAGAIN) || ends);
    struct timespec end = from_now(CLOCK_REALTIME, 3 * MS);
    CHECK((sem_timedwait(&never, &end) && errno == ETIMEDOUT) || ends);
    CHECK(now() - start >= 17 * MS || ends);
    CHECK((read(pair[0], &byte, 1) < 0 && errno == EAGAIN) || ends);
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &after) && !memcmp(&before, &after, sizeof(uint64_t)));
    CHECK(!close(events) && !close(pair[0]) && !close(pair[1]));
}

/* Each is much more than the socket holds, and must go through whole and in order. */
static void writing(void) {
    static unsigned char bytes[251 * 4096];
    static int pair[2], file;
    if (!pair[0]) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (unsigned char)(i % 251);
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) &&
              (file = memfd_create("bytes", 0)) >= 0 &&
              write(file, bytes, sizeof bytes) == sizeof bytes);
        if (!fork_helper()) {
            static unsigned char copy[sizeof bytes];
            struct iovec halves[] = {{copy, 300000}, {copy + 300000, sizeof copy - 300000}};
            struct msghdr message = {.msg_iov = halves, .msg_iovlen = COUNT(halves)};
            for (unsigned turn = 0;; turn++, memset(copy, 0, sizeof copy))
                CHECK((turn % 3 ? recvmsg(pair[1], &message, MSG_WAITALL)
                                : recv(pair[1], copy, sizeof copy, MSG_WAITALL)) == sizeof copy &&
                      !memcmp(copy, bytes, sizeof copy));
        }
    }
    struct iovec parts[] = {
        {bytes, 1000}, {bytes + 1000, 500000}, {bytes + 501000, sizeof bytes - 501000}};
    CHECK(write(pair[0], bytes, sizeof bytes) == sizeof bytes || ends);
    CHECK(ends || writev(pair[0], parts, COUNT(parts)) == sizeof bytes || ends);
    CHECK(ends ||
          sendmsg(pair[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT(parts)}, 0) ==
              sizeof bytes ||
          ends);
    CHECK(ends || sendfile(pair[0], file, &(off_t){0}, sizeof bytes) == sizeof bytes || ends);
    spin(100000);
}

/* It never sleeps, so only a stop shows that it is in the call. */
static void copying(void) {
    enum { SIZE = 4 << 20 };
    static int from, to;
    if (!from)
        CHECK((from = memfd_create("from", 0)) > 0 && (to = memfd_create("to", 0)) > 0 &&
              !posix_fallocate(from, 0, SIZE));
    CHECK(!lseek(to, 0, SEEK_SET) && (sendfile(to, from, &(off_t){0}, SIZE) == SIZE || ends));
    spin(200000);
}

/* Its signal stack is the least that the kernel takes, and what lies below must stay as it is. */
SITE void cramping(void) {
#ifdef __aarch64__
    enum { SIZE = 5120 };
#else
    enum { SIZE = 2048 };
#endif
    static char room[32 << 10];
    static bool has_begun;
    if (!has_begun)
        CHECK(!sigaltstack(&(stack_t){.ss_sp = room + sizeof room - SIZE, .ss_size = SIZE}, NULL));
    has_begun = true;
    burn(MS);
    for (size_t i = 0; i < sizeof room - SIZE; i++)
        CHECK(!room[i]);
}

/* As a library does with the allocator that it may be given. The link says how the two compare. */
SITE void remembering(void) {
    static void *(*volatile allocate)(size_t);
    allocate = allocate ?: malloc;
    free(used(allocate(1000)));
    CHECK(!symlink(allocate == malloc ? "same" : "different", "compared") &&
          !rename("compared", "copy"));
    nap(2 * MS);
}

/* A helper sends one signal at a time, and it alone ends the wait. */
static void waking(void) {
    static int turns[2];
    sigset_t wake, none;
    CHECK(!sigemptyset(&none) && !sigemptyset(&wake) && !sigaddset(&wake, SIGUSR1));
    if (!turns[0]) {
        handle(SIGUSR1, 0);
        CHECK(!pipe(turns) && !sigprocmask(SIG_BLOCK, &wake, NULL));
        if (!fork_helper())
            for (char byte;; nap(MS / 2), kill(getppid(), SIGUSR1))
                CHECK(read(turns[0], &byte, 1) == 1);
    }
    is_woken = false;
    CHECK(write(turns[1], "", 1) == 1);
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_sec = 20}, &none) < 0 && (is_woken || ends));
}

/* The same without a mask: the helper waits until the sleep has begun. */
static void dozing(void) {
    static int turns[2];
    if (!turns[0]) {
        handle(SIGUSR1, SA_RESTART);
        int state = open("/proc/thread-self/stat", O_RDONLY);
        CHECK(state >= 0 && !pipe(turns));
        if (!fork_helper())
            for (char text[64] = "";; nap(MS / 2), kill(getppid(), SIGUSR1)) {
                CHECK(read(turns[0], text, 1) == 1);
                AWAIT(pread(state, text, sizeof text - 1, 0) > 0 && strstr(text, ") S "));
            }
    }
    CHECK(write(turns[1], "", 1) == 1);
    CHECK(ends || (nanosleep(&(struct timespec){.tv_sec = 5}, NULL) && errno == EINTR));
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE void holding(void) {
    CHECK(!pthread_mutex_lock(&lock));
    nap(2 * MS);
    CHECK(!pthread_mutex_unlock(&lock));
    nap(MS);
}

SITE void leaking(void) {
    used(malloc(1000));
    burn(MS);
    nap(2 * MS);
}

static void leak_until_end(int number) {
    while (number && !ends)
        leaking();
}

/* It stays in a handler, as some of postgres's processes do. */
static void nesting(void) {
    sigset_t set;
    CHECK(!sigemptyset(&set) && !sigaddset(&set, SIGUSR1) && !sigprocmask(SIG_BLOCK, &set, NULL));
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leak_until_end}, NULL) &&
          !raise(SIGUSR1));
    CHECK(!sigprocmask(SIG_UNBLOCK, &set, NULL));
}

static void *do_nothing(void *unused) {
    return unused;
}

static void threading(void) {
    join_thread(start_thread(do_nothing, NULL));
    nap(MS);
}

/* A child from before, and one that comes when a file says so. */
static void branching(void) {
    static int children;
    if ((!children || (children == 1 && !access("branch", F_OK))) && ++children && !fork_helper()) {
        CHECK(!prctl(PR_SET_NAME, children == 1 ? "elder" : "younger"));
        for (;;)
            leaking();
    }
    nap(5 * MS);
}

static int compare_for_ever(const void *a, const void *b) {
    while (a != b)
        pause();
    return 0;
}

/* Its child stays in a callback of the C library's, and so is never at a safe place. */
static void hiding(void) {
    static bool has_child;
    if (!has_child && !fork_helper()) {
        CHECK(!close(creat("hidden", 0600)));
        qsort((int[2]){0}, 2, sizeof(int), compare_for_ever);
    }
    has_child = true;
    nap(5 * MS);
}

/* When a file says so, it starts a program that goes on to become another. */
static void spawning(void) {
    if (!unlink("spawn") && !fork_helper())
        CHECK(execlp("sh", "sh", "-c", "sleep .12; exec attach_host leaking >child", NULL) >= 0);
    nap(5 * MS);
}

/* Looked up before any attach, so it leads to no hook. */
static __typeof__(execve) *bare_execve;

/* When a file says so, it becomes another program. */
static void slipping(void) {
    if (!unlink("slip")) {
        CHECK(dup2(open("child", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO) >= 0);
        CHECK(!bare_execve("/proc/self/exe", (char *[]){"attach_host", "leaking", NULL}, environ));
    }
    nap(5 * MS);
}

/* Keeps links that name the modules whose malloc and __register_frame it would call. */
static void telling(void) {
    Dl_info module;
    void *bound = (void *)malloc;
    CHECK(dladdr(bound, &module));
    CHECK(!symlink(bound == dlsym(RTLD_DEFAULT, "malloc") ? module.dli_fname : "both", "next"));
    CHECK(!rename("next", "malloc"));
    if ((bound = dlsym(RTLD_DEFAULT, "__register_frame")))
        CHECK(dladdr(bound, &module) && !symlink(module.dli_fname, "next") &&
              !rename("next", "register"));
    nap(5 * MS);
}

/* Kills for one call: see seccomp(2). */
static void forbid(uint32_t number) {
    struct {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t operand;
    } steps[] = {
        {0x20, 0, 0, 0}, {0x15, 0, 1, number}, {6, 0, 0, 0x80000000}, {6, 0, 0, 0x7fff0000}};
    struct {
        uint16_t count;
        void *steps;
    } program = {COUNT(steps), steps};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, 2, &program));
}

static void *keep_on(void *habit) {
    while (!ends)
        ((void (*)(void))habit)();
    return NULL;
}

static void *habit_named(const char *name) {
#define HABIT(function)                                                                            \
    { #function, function }
    static const struct {
        const char *name;
        void (*function)(void);
    } habits[] = {HABIT(allocating),  HABIT(loading),  HABIT(forking), HABIT(handling),
                  HABIT(computing),   HABIT(sleeping), HABIT(writing), HABIT(waking),
                  HABIT(dozing),      HABIT(holding),  HABIT(leaking), HABIT(threading),
                  HABIT(branching),   HABIT(telling),  HABIT(copying), HABIT(cramping),
                  HABIT(remembering), HABIT(spawning), HABIT(nesting), HABIT(hiding),
                  HABIT(slipping)};
    size_t i = 0;
    while (strcmp(name, habits[i].name) != 0)
        CHECK(++i < COUNT(habits));
    return (void *)habits[i].function;
}

int main(int argc, char **argv) {
    pthread_t threads[16];
    CHECK(argc > 1 && argc <= (int)COUNT(threads));
    handle(SIGTERM, SA_RESTART);
    bare_execve = (__typeof__(execve) *)dlsym(RTLD_DEFAULT, "execve");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const char *forbidden = getenv("FORBID");
    if (forbidden)
        forbid(strcmp(forbidden, "perf") ? SYS_restart_syscall : SYS_perf_event_open);
    for (int i = 2; i < argc; i++)
        threads[i] = start_thread(keep_on, habit_named(argv[i]));
    CHECK(dprintf(STDOUT_FILENO, "ready\n") > 0);
    keep_on(habit_named(argv[1]));
    for (int i = 2; i < argc; i++)
        join_thread(threads[i]);
    puts("ok");
}
