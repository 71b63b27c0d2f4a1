/* Linked into a program, puts an allocator inside the executable, where no library can hook it. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[64 << 20];
static atomic_size_t taken;

void *malloc(size_t size) {
    size_t room = (size + 31) / 16 * 16, start = atomic_fetch_add(&taken, room);
    if (size > sizeof arena || start + room > sizeof arena)
        return NULL;
    memcpy(arena + start, &size, sizeof size);
    return arena + start + 16;
}

void *calloc(size_t count, size_t size) {
    return realloc(NULL, count * size); /* never reused, so still zero */
}

void *realloc(void *old, size_t size) {
    char *block = malloc(size);
    size_t old_size = old ? ((size_t *)old)[-2] : 0;
    return block && old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void free(void *block) {
    (void)block;
}
