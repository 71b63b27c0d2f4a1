/* The addresses of one file that want names, sorted so that one pass over a table can answer them
 * all. Ordinary code. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/vec.h"

struct wp_place {
    uint64_t address; /* at link time */
    uint64_t start;   /* of the function or variable around it, if known, else the address */
    size_t name;      /* 1 + its position in `names`, or 0 */
    uint32_t owner;   /* the caller's own */
    size_t file;      /* as `name`: a static function's source file, if the symbol table tells */
};

/* A zeroed batch is empty. Running out of memory, for whatever purpose, sets `names.failed`. */
struct wp_batch {
    WP_VEC(struct wp_place) places;
    struct wp_buffer names; /* as in the file, each ended by a NUL */
};

void wp_batch_add(struct wp_batch *batch, uint64_t address, uint32_t owner);
void wp_batch_sort(struct wp_batch *batch);
void wp_batch_free(struct wp_batch *batch);

/* The position of the first place at or after `address`, which may be the count. */
size_t wp_batch_find(const struct wp_batch *batch, uint64_t address);

void wp_batch_set_name(struct wp_batch *batch, struct wp_place *place, const char *name);
/* NULL when it has none. The text moves when a name is set. */
const char *wp_batch_name(const struct wp_batch *batch, const struct wp_place *place);
/* The same for its file. */
void wp_batch_set_file(struct wp_batch *batch, struct wp_place *place, const char *file);
const char *wp_batch_file(const struct wp_batch *batch, const struct wp_place *place);
bool wp_batch_all_named(const struct wp_batch *batch);

/* Gives each name in `other` to the place in `batch` at its owner's position, and frees `other`. */
void wp_batch_take_names(struct wp_batch *batch, struct wp_batch *other);
