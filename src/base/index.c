#include "base/index.h"

#include <stdlib.h>

static void place(struct wp_index *index, struct wp_index_slot slot) {
    size_t position = slot.hash;
    while (index->slots[position & index->mask].id)
        position++;
    index->slots[position & index->mask] = slot;
}

static bool grow(struct wp_index *index) {
    size_t old_size = index->slots ? index->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : 64;
    struct wp_index_slot *old = index->slots, *slots = calloc(size, sizeof *slots);
    if (!slots)
        return false;
    index->slots = slots;
    index->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old[i].id)
            place(index, old[i]);
    free(old);
    return true;
}

bool wp_index_add(struct wp_index *index, uint64_t hash, uint32_t id) {
    if (index->count >= index->mask - index->mask / 3 && !grow(index))
        return false;
    place(index, (struct wp_index_slot){(uint32_t)hash, id});
    index->count++;
    return true;
}

void wp_index_free(struct wp_index *index) {
    free(index->slots);
    *index = (struct wp_index){0};
}
