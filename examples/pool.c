/* An arena whose blocks count in the heap profile, each under the code that asked for it.
 *
 *     cc -O2 -g pool.c -o pool $(pkg-config --cflags --libs wickprof)
 *     wickprof run -t heap -- ./pool */
#include <stdlib.h>
#include <string.h>
#include <wickprof.h>

enum { ARENA_SIZE = 32 << 20, RECORD_SIZE = 1024 };

struct arena {
    char *start;
    size_t used;
};

__attribute__((noinline)) static struct arena arena_open(void) {
    size_t begun = wick_backing_begin(); /* its blocks will count instead */
    char *start = malloc(ARENA_SIZE);
    wick_backing_end(begun);
    if (!start)
        abort();
    return (struct arena){start, 0};
}

static void *arena_malloc(struct arena *arena, size_t size) {
    if (size > ARENA_SIZE - arena->used)
        abort();
    void *block = arena->start + arena->used;
    arena->used += size;
    wick_note_alloc(block, size);
    return block;
}

static void arena_empty(struct arena *arena) {
    wick_note_free_all(arena->start, arena->used);
    arena->used = 0;
}

__attribute__((noinline)) static void parse_request(struct arena *arena) {
    for (int i = 0; i < 8192; i++)
        memset(arena_malloc(arena, RECORD_SIZE), 1, RECORD_SIZE);
}

__attribute__((noinline)) static void load_settings(struct arena *arena) {
    for (int i = 0; i < 16384; i++)
        memset(arena_malloc(arena, RECORD_SIZE), 2, RECORD_SIZE);
}

int main(void) {
    static struct arena lasting, scratch;
    lasting = arena_open();
    scratch = arena_open();
    load_settings(&lasting);
    for (int request = 0; request < 10; request++) {
        parse_request(&scratch);
        arena_empty(&scratch);
    }
}
