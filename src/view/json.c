#include "view/json.h"

#include <string.h>

#include "view/locks.h"
#include "view/notes.h"
#include "view/states.h"
#include "view/tally.h"
#include "view/text.h"
#include "view/view.h"

void wp_json_separate(struct wp_buffer *out) {
    if (out->size && !strchr("[{", out->data[out->size - 1]))
        wp_buffer_putc(out, ',');
}

void wp_json_key(struct wp_buffer *out, const char *key) {
    wp_json_separate(out);
    wp_buffer_printf(out, "\"%s\":", key);
}

void wp_json_text(struct wp_buffer *out, const char *key, const char *text) {
    wp_json_key(out, key);
    wp_put_json(out, text);
}

void wp_json_integer(struct wp_buffer *out, const char *key, int64_t value) {
    wp_json_key(out, key);
    wp_put_integer(out, value);
}

void wp_json_flag(struct wp_buffer *out, const char *key, bool value) {
    wp_json_key(out, key);
    wp_buffer_puts(out, value ? "true" : "false");
}

void wp_json_site(struct wp_buffer *out, const struct wp_stacks *stacks, uint32_t site) {
    wp_json_text(out, "function", wp_site_name(stacks, site)->text);
    wp_json_text(out, "file", wp_profile_string(stacks->profile, stacks->sites.items[site].file));
    wp_json_integer(out, "line", stacks->sites.items[site].line);
    wp_json_text(out, "library", wp_site_name(stacks, site)->library);
}

void wp_json_array(struct wp_buffer *out, const char *key) {
    wp_json_key(out, key);
    wp_buffer_putc(out, '[');
}

void wp_json_element(struct wp_buffer *out) {
    wp_json_separate(out);
    wp_buffer_puts(out, "\n{");
}

struct writer {
    struct wp_buffer *out;
    struct wp_stacks stacks;
    struct wp_tally tally;
    const struct wp_options *options;
    size_t rows;
};

static void put_states(struct writer *writer, const struct wp_measure *measure,
                       const struct wp_part *part) {
    struct wp_buffer *out = writer->out;
    struct wp_states states;
    wp_states_find(&states, &writer->stacks, measure, part);
    wp_json_array(out, "states");
    for (size_t i = 0; i < WP_MIN(states.list.count, writer->rows); i++) {
        const struct wp_state *state = &states.list.items[i];
        wp_json_element(out);
        wp_json_integer(out, "value", state->value);
        wp_json_text(out, "state", state->doing);
        wp_json_text(out, "lock", state->lock);
        wp_json_integer(out, "longest_wait_nanos", state->longest_wait);
        wp_json_flag(out, "stuck", state->stuck);
        wp_json_site(out, &writer->stacks, state->sites[0]);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    wp_states_free(&states);
}

static void put_table(struct writer *writer, const struct wp_measure *measure,
                      const struct wp_part *part) {
    struct wp_buffer *out = writer->out;
    wp_json_element(out);
    wp_json_text(out, "type", measure->name);
    wp_json_text(out, "unit", measure->unit_name);
    wp_json_text(out, "group", part->name);
    wp_json_integer(out, "total", part->total);
    wp_json_array(out, "functions");
    wp_tally(&writer->tally, &writer->stacks, measure, part, writer->options->sort);
    for (size_t i = 0; i < WP_MIN(writer->tally.rows.count, writer->rows); i++) {
        const struct wp_row *row = &writer->tally.rows.items[i];
        wp_json_element(out);
        wp_json_site(out, &writer->stacks, row->site);
        wp_json_integer(out, "self", row->self);
        wp_json_integer(out, "total", row->total);
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
    if (measure->subject == WP_SUBJECT_WALL || measure->subject == WP_SUBJECT_THREADS)
        put_states(writer, measure, part);
    wp_buffer_putc(out, '}');
}

static void put_types(struct writer *writer) {
    const struct wp_profile *profile = writer->stacks.profile;
    wp_json_array(writer->out, "types");
    for (size_t column = 0; column < profile->column_count; column++) {
        struct wp_measure measure = wp_measure_of(profile, column);
        struct wp_parts parts;
        measure.count_column = -1;
        wp_parts_divide(&parts, &writer->stacks, &measure, writer->options->group_by);
        if (!parts.list.count)
            put_table(writer, &measure, &(struct wp_part){.name = ""});
        for (size_t i = 0; i < parts.list.count; i++)
            put_table(writer, &measure, &parts.list.items[i]);
        wp_parts_free(&parts);
    }
    wp_buffer_putc(writer->out, ']');
}

static void put_cost(struct wp_buffer *out, const struct wp_locks *locks, struct wp_cost cost) {
    if (locks->has_time)
        wp_json_integer(out, "wait_nanos", cost.nanoseconds);
    if (locks->has_count)
        wp_json_integer(out, "count", cost.count);
}

static void put_locks(struct writer *writer, const struct wp_locks *locks, const char *key,
                      size_t first, size_t count) {
    static const char *const roles[WP_ROLE_COUNT] = {"holders", "waiters", "sites"};
    struct wp_buffer *out = writer->out;
    wp_json_array(out, key);
    for (size_t i = 0; i < WP_MIN(count, writer->rows); i++) {
        const struct wp_lock *lock = &locks->list.items[first + i];
        wp_json_element(out);
        wp_json_text(out, "lock", lock->name);
        wp_json_text(out, "kind", lock->kind);
        put_cost(out, locks, lock->cost);
        size_t at = 0;
        for (enum wp_role role = 0; role < WP_ROLE_COUNT; role++) {
            wp_json_array(out, roles[role]);
            for (; at < lock->party_count && lock->parties[at].role == role; at++) {
                wp_json_element(out);
                wp_json_site(out, &writer->stacks, lock->parties[at].site);
                put_cost(out, locks, lock->parties[at].cost);
                wp_buffer_putc(out, '}');
            }
            wp_buffer_putc(out, ']');
        }
        wp_buffer_putc(out, '}');
    }
    wp_buffer_putc(out, ']');
}

int wp_view_json(const struct wp_profile *profile, const struct wp_options *options,
                 struct wp_buffer *out, struct wp_error *error) {
    struct writer writer = {out, .options = options,
                            .rows = options->rows ? options->rows : SIZE_MAX};
    if (wp_stacks_begin(&writer.stacks, profile, false)) {
        struct wp_buffer warnings = {0};
        struct wp_locks locks;
        wp_buffer_putc(out, '{');
        wp_json_text(out, "program", wp_program_name(profile));
        wp_json_integer(out, "time_nanos", profile->time_nanos);
        wp_json_integer(out, "duration_nanos", profile->duration_nanos);
        wp_put_warnings(&warnings, &writer.stacks, false);
        wp_json_key(out, "warnings");
        wp_put_json_warnings(out, &warnings);
        put_types(&writer);
        wp_locks_find(&locks, &writer.stacks);
        put_locks(&writer, &locks, "locks", 0, locks.contended_count);
        put_locks(&writer, &locks, "other_waits", locks.contended_count,
                  locks.list.count - locks.contended_count);
        wp_buffer_puts(out, "}\n");
        wp_locks_free(&locks);
        wp_buffer_free(&warnings);
    }
    wp_tally_free(&writer.tally);
    return wp_stacks_end(&writer.stacks, out, error);
}
