/* resident STEP...: memory whose owners are known. It prints its resident size at the end. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "support/program.h"

#define MIB ((size_t)1 << 20)

static char *map(size_t size, int flags) {
    char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static void fill(void *block, size_t size) {
    used(memset(used(block), 1, size));
}

SITE void partly_touched(void) {
    fill(malloc(256 * MIB), 16 * MIB);
    truth("resident_space", "partly_touched", 16 * MIB);
}

/* Reading maps the kernel's one page of zeros, which is nobody's. */
SITE void only_read(void) {
    const volatile char *pages = map(32 * MIB, MAP_PRIVATE);
    for (size_t at = 0; at < 32 * MIB; at += 4096)
        (void)pages[at];
    truth("resident_space", "only_read", 0);
}

SITE void remap(char *pages) {
    CHECK(mmap(pages, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0) == pages);
    fill(pages, 8 * MIB);
    truth("resident_space", "remap", 8 * MIB);
}

SITE void enlarge(char *pages) {
    fill(mremap(pages, 4 * MIB, 12 * MIB, MREMAP_MAYMOVE), 12 * MIB);
    truth("resident_space", "enlarge", 12 * MIB);
}

SITE char *map_arena(void) {
    char *pages = map(40 * MIB, MAP_PRIVATE);
    CHECK(!munmap(pages + 8 * MIB, 8 * MIB));
    fill(pages, 8 * MIB);
    fill(pages + 16 * MIB, 24 * MIB);
    truth("resident_space", "map_arena", 20 * MIB);
    return pages;
}

SITE void vast(void) {
    size_t size = (size_t)1 << (sizeof size == 8 ? 40 : 28);
    fill(map(size, MAP_PRIVATE), 8 * MIB);
    truth("resident_space", "vast", 8 * MIB);
}

SITE void small_blocks(size_t kept_of_8) {
    enum { COUNT = 32768, SIZE = 1008 };
    static void *blocks[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        fill(blocks[i] = malloc(SIZE), SIZE);
    for (size_t i = 0; i < COUNT; i++)
        if ((COUNT - 1 - i) % 8 >= kept_of_8)
            free(blocks[i]);
    truth("resident_space", "small_blocks", (int64_t)kept_of_8 * COUNT / 8 * SIZE);
}

static pthread_barrier_t filled;

static void *fill_stack(void *unused) {
    fill(__builtin_alloca(2 * MIB), 2 * MIB);
    pthread_barrier_wait(&filled);
    pause();
    return unused;
}

SITE void spike(size_t size) {
    char *block = malloc(size);
    fill(block, size);
    CHECK(getchar() == '\n');
    free(block);
}

/* Half of it is shared by request, and half until somebody writes. */
SITE void share(void) {
    fill(map(16 * MIB, MAP_PRIVATE), 16 * MIB);
    char *shared = map(16 * MIB, MAP_SHARED);
    int ready[2];
    CHECK(!pipe(ready));
    for (int child = 0; child < 3; child++) {
        if (!fork()) {
            fill(shared, 16 * MIB);
            CHECK(write(ready[1], "", 1) == 1);
            pause();
        }
        CHECK(read(ready[0], &(char){0}, 1) == 1);
    }
    fill(shared, 16 * MIB);
}

static sigjmp_buf landing;

static void jump_out(int number) {
    siglongjmp(landing, number);
}

/* Nothing holds back a fault's signal. */
static void jump_out_of_munmap(void) {
    static volatile int64_t end;
    char *volatile page = map(4096, MAP_PRIVATE);
    timer_t timer;
    signal(SIGTRAP, jump_out);
    CHECK(!timer_create(CLOCK_MONOTONIC,
                        &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTRAP},
                        &timer));
    end = now() + 300 * MS;
    sigsetjmp(landing, 1);
    CHECK(!munmap(page, 4096));
    if (now() < end) {
        CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000}, NULL));
        for (;;)
            munmap(page, 4096);
    }
}

static void step(const char *name) {
    if (!strcmp(name, "mapped")) {
        char *arena = map_arena();
        remap(arena + 24 * MIB);
        enlarge(arena + 4 * MIB);
        partly_touched();
        only_read();
    } else if (!strcmp(name, "vast")) {
        vast();
    } else if (!strcmp(name, "small") || !strcmp(name, "holes")) {
        small_blocks(*name == 's' ? 8 : 2);
    } else if (!strcmp(name, "stacks")) {
        CHECK(!pthread_barrier_init(&filled, NULL, 9));
        for (int i = 0; i < 8; i++)
            start_thread(fill_stack, NULL);
        pthread_barrier_wait(&filled);
    } else if (!strcmp(name, "spike")) {
        spike(96 * MIB);
    } else if (!strcmp(name, "jumps")) {
        jump_out_of_munmap();
    } else if (!strcmp(name, "fork")) {
        pid_t child = fork();
        if (child)
            _exit(wait_status(child) != 0);
    } else if (!strcmp(name, "retitle")) {
        memcpy(program_invocation_name, "worker", sizeof "worker");
        used(malloc(16 * MIB));
    } else if (!strcmp(name, "share")) {
        share();
    } else if (!strcmp(name, "stay")) {
        printf("pid=%d\n", (int)getpid());
        fflush(stdout);
        pause();
    }
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        step(argv[i]);
    long pages = 0;
    char text[64] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fgets(text, sizeof text, sizes) && !fclose(sizes));
    pages = strtol(strchr(text, ' '), NULL, 10);
    printf("resident=%ld\n", pages * getpagesize());
}
