#include "reader/symbol/batch.h"

#include <stdlib.h>
#include <string.h>

void wp_batch_add(struct wp_batch *batch, uint64_t address, uint32_t owner) {
    if (!wp_vec_push(&batch->places,
                     (struct wp_place){.address = address, .start = address, .owner = owner}))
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

static const char *text_at(const struct wp_batch *batch, size_t position) {
    return position ? batch->names.data + position - 1 : NULL;
}

/* Neighbours are often in the same function, so the `previous` one's text may serve. */
static size_t add_text(struct wp_batch *batch, size_t previous, const char *text) {
    if (previous && !strcmp(text_at(batch, previous), text))
        return previous;
    if (!*text)
        return 0;
    size_t position = batch->names.size;
    wp_buffer_append(&batch->names, text, strlen(text) + 1);
    return batch->names.failed ? 0 : position + 1;
}

void wp_batch_set_name(struct wp_batch *batch, struct wp_place *place, const char *name) {
    if (*name)
        place->name = add_text(batch, place > batch->places.items ? place[-1].name : 0, name);
}

const char *wp_batch_name(const struct wp_batch *batch, const struct wp_place *place) {
    return text_at(batch, place->name);
}

void wp_batch_set_file(struct wp_batch *batch, struct wp_place *place, const char *file) {
    place->file = add_text(batch, place > batch->places.items ? place[-1].file : 0, file);
}

const char *wp_batch_file(const struct wp_batch *batch, const struct wp_place *place) {
    return text_at(batch, place->file);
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
