#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pprof/homonyms.h"
#include "pprof/limits.h"
#include "pprof/vocabulary.h"
#include "reader/formats/folded.h"

struct span {
    size_t start, size;
};

struct row {
    struct span stack;
    int64_t value;
};

struct writer {
    const struct wp_profile *profile;
    struct wp_buffer names, stacks;
    struct span *locations; /* in `names`: each frame of the location, followed by ';' */
    const char **places;    /* by function, for those that have namesakes */
    WP_VEC(struct row) rows;
};

/* The format has no escapes, so what would end a frame or a line is replaced. */
static void put_name(struct wp_buffer *out, const char *name) {
    size_t start = out->size;
    wp_put_safe(out, *name ? name : WP_FRAME_UNKNOWN);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

static void put_address(struct wp_buffer *out, const struct wp_profile *profile,
                        const struct wp_location *location) {
    const struct wp_mapping *mapping = &profile->mappings.items[location->mapping];
    uint64_t address = location->address;
    if (mapping->file) {
        put_name(out, basename(wp_profile_string(profile, mapping->file)));
        wp_buffer_putc(out, '+');
        address += mapping->offset - mapping->start;
    }
    wp_buffer_printf(out, "0x%" PRIx64 ";", address);
}

static struct span location_text(struct writer *writer, uint32_t id) {
    if (writer->locations[id].size)
        return writer->locations[id];
    const struct wp_profile *profile = writer->profile;
    const struct wp_location *location = &profile->locations.items[id];
    size_t start = writer->names.size;
    if (!location->line_count)
        put_address(&writer->names, profile, location);
    for (size_t i = location->line_count; i-- && writer->names.size <= WP_MAX_INPUT_BYTES;) {
        uint32_t position = wp_location_lines(profile, id)[i].function;
        const struct wp_function *function = &profile->functions.items[position];
        uint32_t name = function->name ? function->name : function->system_name;
        put_name(&writer->names, wp_profile_string(profile, name));
        if (writer->places[position]) {
            wp_buffer_puts(&writer->names, " (");
            put_name(&writer->names, writer->places[position]);
            wp_buffer_putc(&writer->names, ')');
        }
        wp_buffer_putc(&writer->names, ';');
    }
    return writer->locations[id] = (struct span){start, writer->names.size - start};
}

/* Measures first, since a small profile can repeat a long name without end. */
static int name_locations(struct writer *writer, size_t column) {
    const struct wp_profile *profile = writer->profile;
    size_t size = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (!wp_sample_values(profile, i)[column])
            continue;
        for (size_t frame = 0; frame < profile->samples.items[i].depth; frame++)
            if ((size += location_text(writer, wp_sample_frames(profile, i)[frame]).size) >
                WP_MAX_INPUT_BYTES)
                return -EFBIG;
    }
    return !writer->names.failed && wp_buffer_reserve(&writer->stacks, size) ? 0 : -ENOMEM;
}

static bool add_row(struct writer *writer, size_t sample, int64_t value) {
    const uint32_t *frames = wp_sample_frames(writer->profile, sample);
    size_t depth = writer->profile->samples.items[sample].depth, start = writer->stacks.size;
    if (!depth)
        wp_buffer_puts(&writer->stacks, WP_FRAME_UNKNOWN ";");
    while (depth--) {
        struct span text = writer->locations[frames[depth]];
        wp_buffer_append(&writer->stacks, writer->names.data + text.start, text.size);
    }
    struct row row = {{start, writer->stacks.size - start - 1}, value};
    return !writer->stacks.failed && wp_vec_push(&writer->rows, row);
}

static int compare_rows(const void *left, const void *right, void *stacks) {
    struct span a = ((const struct row *)left)->stack, b = ((const struct row *)right)->stack;
    int order = memcmp((char *)stacks + a.start, (char *)stacks + b.start, WP_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static void put_count(struct wp_buffer *out, int64_t value, bool in_millionths) {
    if (!in_millionths) {
        wp_buffer_printf(out, " %" PRId64 "\n", value);
        return;
    }
    int fraction = abs((int)(value % WP_MILLIONTHS)), digits = 6;
    for (; digits && fraction % 10 == 0; digits--)
        fraction /= 10;
    wp_buffer_printf(out, " %s%lld%s%.*d\n", value < 0 ? "-" : "", llabs(value / WP_MILLIONTHS),
                     digits ? "." : "", digits, fraction);
}

static void put_rows(struct writer *writer, bool in_millionths, struct wp_buffer *out) {
    struct row *rows = writer->rows.items;
    size_t count = writer->rows.count;
    if (count)
        qsort_r(rows, count, sizeof *rows, compare_rows, writer->stacks.data);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && !compare_rows(&rows[i], &rows[i + 1], writer->stacks.data)) {
            rows[i + 1].value += rows[i].value;
        } else if (rows[i].value) {
            wp_buffer_append(out, writer->stacks.data + rows[i].stack.start, rows[i].stack.size);
            put_count(out, rows[i].value, in_millionths);
        }
    }
}

int wp_folded_write(const struct wp_profile *profile, size_t column, struct wp_buffer *out,
                    struct wp_error *error) {
    if (column >= profile->column_count)
        return wp_fail(error, EINVAL, "the profile has no sample type to fold");
    struct writer writer = {.profile = profile,
                            .places = wp_homonyms_find(profile),
                            .locations = calloc(profile->locations.count, sizeof(struct span))};
    int result = writer.locations && writer.places ? name_locations(&writer, column) : -ENOMEM;
    for (size_t i = 0; !result && i < profile->samples.count; i++) {
        int64_t value = wp_sample_values(profile, i)[column];
        if (value && !add_row(&writer, i, value))
            result = -ENOMEM;
    }
    if (!result)
        put_rows(
            &writer,
            !strcmp(wp_profile_string(profile, profile->columns[column].unit), WP_UNIT_MILLIONTHS),
            out);
    wp_buffer_free(&writer.names);
    wp_buffer_free(&writer.stacks);
    free(writer.locations);
    free(writer.places);
    free(writer.rows.items);
    if (result == -EFBIG)
        return wp_fail(error, EFBIG, "the folded stacks would be over the limit of %d MiB",
                       WP_MAX_INPUT_BYTES >> 20);
    return result || out->failed ? wp_fail(error, ENOMEM, "out of memory") : 0;
}
