/* Blocks whose lives are known. The first argument chooses the scene:
 *
 *   peak [kill]      a peak between two spells of churn; then perhaps SIGKILL
 *   temporary N      N rounds of blocks that are temporary, or nearly
 *   daemon           a daemon frees one block that it inherits, and keeps another
 *   workers          two workers share their parent's blocks, which it frees in part; all wait for
 *                    the file `go`, once the file `ready` has the parent's pid
 *   starter          a child that only starts another program */
#include <signal.h>
#include <sys/mman.h>

#include "support/program.h"

enum { MIB = 1 << 20, PIECES = 300, PIECE = 100000 };

static void *kept[PIECES], *config;

SITE void churn(void) {
    for (int i = 0; i < 1000; i++)
        free(used(malloc(65536)));
}

SITE void build_index(void) {
    for (int i = 0; i < PIECES; i++)
        kept[i] = used(malloc(PIECE));
}

SITE void *early(void) {
    return used(malloc(20 * MIB));
}

SITE void *late(void) {
    return used(malloc(25 * MIB));
}

SITE void read_config(void) {
    config = used(malloc(40 * MIB));
}

SITE void *serve(void) {
    return used(malloc(15 * MIB));
}

static void peak(bool is_killed) {
    churn();
    free(early());
    read_config();
    build_index();
    for (int i = 0; i < PIECES; i++)
        free(kept[i]);
    churn();
    kept[0] = late();
    truth("peak_space", "build_index", PIECES * PIECE);
    truth("peak_space", "read_config", 40 * MIB);
    truth("peak_space", "churn", 0);
    truth("peak_space", "early", 0);
    truth("peak_space", "late", 0);
    truth("inuse_space", "build_index", 0);
    fflush(stdout);
    if (is_killed)
        raise(SIGKILL);
}

SITE void at_once(void) {
    free(used(malloc(64)));
}

SITE void *outer(void) {
    return used(malloc(64));
}

SITE void *first_size(void) {
    return used(malloc(64));
}

SITE void *second_size(void *block) {
    return used(realloc(block, 128));
}

SITE void *not_resized(void) {
    return used(malloc(64));
}

/* The allocator gives the other thread the very address that this one had last. */
SITE void *answer(void *question) {
    free(question);
    return used(malloc(64));
}

SITE void *ask(void) {
    return used(malloc(64));
}

static void *_Atomic question, *_Atomic reply;

static void *answering(void *unused) {
    (void)unused;
    free(used(malloc(1)));
    reply = &reply;
    AWAIT(question);
    reply = answer(question);
    return NULL;
}

static void temporary(int64_t rounds) {
    pthread_t thread = start_thread(answering, NULL);
    AWAIT(reply);
    question = ask();
    AWAIT(reply != &reply);
    free(reply);
    join_thread(thread);
    for (int64_t i = 0; i < rounds; i++) {
        void *held = outer();
        at_once();
        free(held);
        held = second_size(first_size());
        at_once();
        free(held);
    }
    kept[0] = not_resized();
    CHECK(!used(realloc(kept[0], (size_t)used((void *)(SIZE_MAX / 2)))));
    truth("temporary_objects", "at_once", 2 * rounds);
    truth("temporary_objects", "first_size", rounds);
    const char *const others[] = {"outer", "second_size", "not_resized", "ask", "answer"};
    for (size_t i = 0; i < COUNT(others); i++)
        truth("temporary_objects", others[i], 0);
}

static void write_pid(const char *path) {
    FILE *file = fopen("pid.part", "w");
    CHECK(file && fprintf(file, "pid=%d\n", getpid()) > 0 && !fclose(file));
    CHECK(!rename("pid.part", path));
}

SITE void map_table(void) {
    void *table = mmap(NULL, 20 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(table != MAP_FAILED);
    used(memset(table, 1, 20 * MIB));
}

static void become_daemon(void) {
    map_table();
    build_index();
    read_config();
    CHECK(!daemon(1, 1));
    free(config);
    config =
        used(memset(serve(), 1, (size_t)15 * MIB)); /* only one that grows gets a last account */
    write_pid("daemon");
}

static void workers(void) {
    const char *const names[] = {"first", "second"};
    pid_t children[COUNT(names)];
    build_index();
    read_config();
    for (size_t i = 0; i < COUNT(names); i++) {
        if (!(children[i] = fork())) {
            kept[0] = serve();
            write_pid(names[i]);
            AWAIT(!access("go", F_OK));
            _exit(0);
        }
        AWAIT(!access(names[i], F_OK));
    }
    free(config);
    write_pid("ready");
    for (size_t i = 0; i < COUNT(names); i++)
        CHECK(!wait_status(children[i]));
}

static void starter(void) {
    build_index();
    pid_t child = fork();
    if (!child)
        CHECK(!execlp("true", "true", NULL));
    CHECK(!wait_status(child));
    truth("inuse_space", "build_index", PIECES * PIECE);
    truth("peak_space", "build_index", PIECES * PIECE);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    if (!strcmp(argv[1], "peak"))
        peak(argc > 2);
    else if (!strcmp(argv[1], "temporary"))
        temporary(argument(argc, argv, 2, 1000));
    else if (!strcmp(argv[1], "daemon"))
        become_daemon();
    else if (!strcmp(argv[1], "workers"))
        workers();
    else
        starter();
}
