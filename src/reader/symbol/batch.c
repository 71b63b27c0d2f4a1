#include "reader/symbol/batch.h"

#include <stdlib.h>
#include <string.h>

void wp_batch_add(struct wp_batch *batch, uint64_t address, uint32_t owner) {
    if (!wp_vec_push(&batch->places, (struct wp_place){address, address, 0, owner}))
        batch->names.failed = true;
}

static int by_address(const void *left, const void *right) {
    const struct wp_place *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void wp_batch_sort(struct wp_batch *batch) {
    if (batch->places.count)
        qsort(batch->places.items, batch->places.count, sizeof *batch->places.items, by_address);
}

void wp_batch_free(struct wp_batch *batch) {
    free(batch->places.items);
    wp_buffer_free(&batch->names);
}

size_t wp_batch_find(const struct wp_batch *batch, uint64_t address) {
    size_t low = 0, high = batch->places.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (batch->places.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wp_batch_set_name(struct wp_batch *batch, struct wp_place *place, const char *name) {
    /* Neighbours are often in the same function. */
    const char *previous = place > batch->places.items ? wp_batch_name(batch, place - 1) : NULL;
    if (previous && !strcmp(previous, name)) {
        place->name = place[-1].name;
    } else if (*name) {
        size_t position = batch->names.size;
        wp_buffer_append(&batch->names, name, strlen(name) + 1);
        place->name = batch->names.failed ? 0 : position + 1;
    }
}

const char *wp_batch_name(const struct wp_batch *batch, const struct wp_place *place) {
    return place->name ? batch->names.data + place->name - 1 : NULL;
}

bool wp_batch_all_named(const struct wp_batch *batch) {
    for (size_t i = 0; i < batch->places.count; i++)
        if (!batch->places.items[i].name)
            return false;
    return true;
}

void wp_batch_take_names(struct wp_batch *batch, struct wp_batch *other) {
    for (size_t i = 0; i < other->places.count; i++) {
        const struct wp_place *place = &other->places.items[i];
        if (place->name)
            wp_batch_set_name(batch, &batch->places.items[place->owner],
                              wp_batch_name(other, place));
    }
    batch->names.failed |= other->names.failed;
    wp_batch_free(other);
}
