/* Known answers for the scan for leaks: `leaky MODE [wait]`. With `wait` it writes its pid to the
 * file "ready", and goes on until there is a file "done". shapes  leaks in several shapes, beside
 * blocks from the same helper that are kept in odd ways busy    no leak: threads keep moving the
 * only pointers to their blocks calls   threads sit in calls that a stop would end early, and check
 * what those return */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "support/program.h"

struct node {
    struct node *left, *right;
    char payload[80];
};

enum { NODES = 16383, TREE_DEPTH = 14 };

static void *volatile roots[8];
static _Atomic bool is_done;
static bool waits;

SITE struct node *make(struct node *left, struct node *right) {
    struct node *node = used(calloc(1, sizeof *node));
    node->left = left, node->right = right;
    return used(node);
}

SITE void leak_plain(void) {
    for (int i = 0; i < NODES; i++)
        make(NULL, NULL);
}

SITE void leak_lists(void) {
    struct node *head = NULL;
    for (int i = 0; i < NODES; i++)
        head = make(i % 64 ? head : NULL, NULL);
}

SITE void leak_cycles(void) {
    for (int i = 0; i < NODES; i += 3) {
        struct node *first = make(NULL, NULL);
        first->left = make(make(first, NULL), NULL);
        used(first);
    }
}

static struct node *grow(int depth) { // NOLINT(misc-no-recursion)
    return depth ? make(grow(depth - 1), grow(depth - 1)) : NULL;
}

SITE void leak_trees(void) {
    for (int i = 0; i < NODES / 63; i++)
        used(grow(6));
}

SITE void keep_cache(void) {
    struct node **buckets = roots[0] = calloc(NODES / 8 + 1, sizeof(void *));
    for (int i = 0; i < NODES; i++)
        buckets[i / 8] = make(buckets[i / 8], NULL);
}

SITE void keep_oddly(void) {
    enum { SLOT = 11 };
    char *table = mmap(NULL, (size_t)NODES * SLOT, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(table != MAP_FAILED);
    for (size_t i = 0; i < NODES; i++) {
        uintptr_t word = (uintptr_t)make(NULL, NULL) + i % sizeof(struct node);
        word |= (uintptr_t)(i % 2 ? UINT64_C(0xfff9) << 48 : 0);
        memcpy(table + i * SLOT, &word, sizeof word);
    }
    CHECK(!mprotect(table, (size_t)NODES * SLOT, PROT_READ));
}

SITE void keep_in_kernel(void) {
    int set = epoll_create1(0);
    for (int i = 0; i < 20; i++)
        CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0),
                         &(struct epoll_event){EPOLLIN, {.ptr = malloc(64 << 10)}}));
}

static void *leak_and_end(void *unused) {
    leak_cycles();
    leak_trees();
    return unused;
}

static _Atomic int settled;

SITE void *keep_in_thread(void *unused) {
    struct node *tree = grow(TREE_DEPTH);
    settled++;
    for (;; used(tree))
        pause();
    return unused;
}

#ifdef __GLIBC__
static void sleep_in_coroutine(void) {
    for (settled++;;)
        pause();
}

SITE void keep_below(ucontext_t *coroutine) {
    struct node *volatile frame[512] = {grow(TREE_DEPTH)};
    ucontext_t here;
    coroutine->uc_link = &here;
    makecontext(coroutine, sleep_in_coroutine, 0);
    swapcontext(&here, coroutine);
    used(frame[0]);
}

/* The frames that hold the tree end up below the stack pointer. */
static void *run_coroutine(void *unused) {
    char stack[64 << 10];
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    keep_below(&coroutine);
    return unused;
}
#else
#define run_coroutine keep_in_thread
#endif

static void await_done(void) {
    if (waits) {
        FILE *file = fopen("ready.part", "w");
        CHECK(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file) &&
              !rename("ready.part", "ready"));
        while (access("done", F_OK))
            nap(5 * MS);
    }
    is_done = true;
}

static void shapes(void) {
    start_thread(keep_in_thread, NULL);
    start_thread(run_coroutine, NULL);
    leak_plain();
    leak_lists();
    join_thread(start_thread(leak_and_end, NULL));
    keep_cache();
    keep_oddly();
    keep_in_kernel();
    AWAIT(settled == 2);
    await_done();
}

static void *move_pointers(void *number) {
    static struct vector {
        void **items;
        size_t count;
    } all[3][50];
    for (unsigned seed = (unsigned)(uintptr_t)number, turn = 0;; turn++) {
        struct vector *vector = &all[(uintptr_t)number][rand_r(&seed) % 50];
        if (rand_r(&seed) % 300 == 0)
            while (vector->count)
                free(vector->items[--vector->count]);
        CHECK((vector->items = realloc(vector->items, (vector->count + 1) * sizeof(void *))));
        vector->items[vector->count++] = malloc(16 + (size_t)rand_r(&seed) % 200);
        settled += turn == 10000;
    }
    return NULL;
}

static void busy(void) {
    for (uintptr_t i = 0; i < 3; i++)
        start_thread(move_pointers, (void *)i);
    AWAIT(settled == 3);
    await_done();
}

enum { TRANSFER = 1 << 20, WAYS_TO_SEND = 5 };
static unsigned char pattern[TRANSFER];
static int channels[WAYS_TO_SEND][2], alarm_clock;
static _Atomic int signals_sent, signals_got;

/* The first channel is a pipe, and the last is drained all the time. The others stay full. */
static void *send_whole(void *number) {
    uintptr_t way = (uintptr_t)number;
    int fd = channels[way][1];
    struct iovec parts[] = {
        {pattern, 7}, {pattern + 7, TRANSFER / 2}, {pattern + 7 + TRANSFER / 2, TRANSFER / 2 - 7}};
    do {
        ssize_t sent =
            way == 1 ? writev(fd, parts, COUNT(parts))
            : way == 2
                ? sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT(parts)}, 0)
            : way == 3 ? send(fd, pattern, TRANSFER, 0)
                       : write(fd, pattern, TRANSFER);
        CHECK(sent == TRANSFER);
    } while (!is_done);
    close(fd);
    return NULL;
}

static void *receive_whole(void *number) {
    uintptr_t way = (uintptr_t)number;
    unsigned char *bytes = malloc(TRANSFER);
    FILE *pipe = way ? NULL : fdopen(channels[way][0], "r");
    AWAIT(way == WAYS_TO_SEND - 1 || is_done);
    for (ssize_t got; (got = pipe ? (ssize_t)fread(bytes, 1, TRANSFER, pipe)
                                  : recv(channels[way][0], bytes, TRANSFER, MSG_WAITALL));)
        CHECK(got == TRANSFER && !memcmp(bytes, pattern, TRANSFER));
    free(bytes);
    return NULL;
}

static void *wait_for_event(void *unused) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, alarm_clock, &event) &&
          epoll_wait(set, &event, 1, 100000) == 1);
    return unused;
}

static void *wait_for_signal(void *set) {
    CHECK(sigtimedwait(set, NULL, &(struct timespec){.tv_sec = 100}) == SIGUSR1);
    return NULL;
}

static void count_signal(int number) {
    (void)number;
    signals_got++;
}

static void *signal_itself(void *unused) {
    signal(SIGRTMIN, count_signal);
    for (; !is_done; signals_sent++)
        CHECK(!raise(SIGRTMIN));
    CHECK(signals_got == signals_sent);
    return unused;
}

static void calls(void) {
    pthread_t threads[2 * WAYS_TO_SEND + 3], *next = threads;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    for (size_t i = 0; i < TRANSFER; i++)
        pattern[i] = (unsigned char)(i % 251);
    leak_plain();
    alarm_clock = eventfd(0, 0);
    *next++ = start_thread(wait_for_signal, &set);
    *next++ = start_thread(wait_for_event, NULL);
    *next++ = start_thread(signal_itself, NULL);
    for (uintptr_t way = 0; way < WAYS_TO_SEND; way++) {
        CHECK(!(way ? socketpair(AF_UNIX, SOCK_STREAM, 0, channels[way]) : pipe(channels[way])));
        *next++ = start_thread(send_whole, (void *)way);
        *next++ = start_thread(receive_whole, (void *)way);
    }
    await_done();
    CHECK(!pthread_kill(threads[0], SIGUSR1) && !eventfd_write(alarm_clock, 1));
    while (next > threads)
        join_thread(*--next);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    waits = argc > 2;
    if (!strcmp(argv[1], "shapes"))
        shapes();
    else if (!strcmp(argv[1], "busy"))
        busy();
    else
        calls();
    puts("ok");
}
