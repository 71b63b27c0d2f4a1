#include "reader/view/closeup.h"

#include <math.h>
#include <stdlib.h>

#include "reader/analysis/name_search.h"
#include "reader/text/text.h"
#include "reader/view/json.h"

/* Each function takes a pass over the samples, so even JSON has a limit unless -n lifts it. */
enum { FUNCTIONS_IN_TEXT = 3, PARTS_IN_TEXT = 3, FUNCTIONS_IN_JSON = 100 };
enum { LINES_AROUND = 7, TITLE_LINES = 2, LEAST_HEIGHT = 7, TITLE_REST = 26, OTHER_NAME = 30 };
#define NOTABLE_SHARE 0.05

struct inquiry {
    const struct wp_closeup *closeup;
    struct wp_stacks *stacks;
    struct wp_source_files sources;
    struct wp_buffer *warnings;
    wp_matches matches; /* for stacks, one with no name */
    size_t count;
    struct wp_measure measures[WP_MAX_COLUMNS];
    struct wp_label_groups parts[WP_MAX_COLUMNS];
    WP_VEC(struct wp_closeup_subject) subjects;
};

const struct wp_closeup *wp_closeup_of(const struct wp_options *options) {
    return *options->list      ? &wp_lines_closeup
           : *options->callers ? &wp_callers_closeup
           : options->stacks   ? &wp_stacks_closeup
                               : NULL;
}

/* The measures are set already. */
static int begin(struct inquiry *inquiry, struct wp_stacks *stacks,
                 const struct wp_options *options, struct wp_error *error) {
    inquiry->closeup = wp_closeup_of(options);
    inquiry->stacks = stacks;
    inquiry->sources = (struct wp_source_files){.stacks = stacks, .options = options};
    for (size_t i = 0; i < inquiry->count; i++)
        wp_label_groups_divide(&inquiry->parts[i], stacks, &inquiry->measures[i],
                               options->group_by);
    if (inquiry->closeup == &wp_stacks_closeup) {
        stacks->failed |= !wp_vec_extend_to(&inquiry->matches, 1);
        return 0;
    }
    int result = wp_matches_find(&inquiry->matches, stacks,
                                 *options->list ? options->list : options->callers, error);
    if (result && error && *options->types)
        wp_fail(error, -result, "with -t %s, %s", options->types, error->text);
    return result;
}

static void drop_subjects(struct inquiry *inquiry, size_t from) {
    while (inquiry->subjects.count > from)
        wp_function_detail_free(&inquiry->subjects.items[--inquiry->subjects.count].detail);
}

static void end(struct inquiry *inquiry) {
    drop_subjects(inquiry, 0);
    for (size_t i = 0; i < inquiry->count; i++)
        wp_label_groups_free(&inquiry->parts[i]);
    wp_source_files_free(&inquiry->sources);
    free(inquiry->subjects.items);
    free(inquiry->matches.items);
}

static int compare_subjects(const void *left, const void *right) {
    const struct wp_closeup_subject *a = left, *b = right;
    return wp_larger_first((double)a->detail.total, (double)b->detail.total)
               ?: (a->part > b->part) - (a->part < b->part);
}

/* Adds the `most` costliest parts in which the function has anything. Returns how many there are.
 */
static size_t add_subjects(struct inquiry *inquiry, uint32_t name, size_t type, size_t most) {
    const struct wp_label_groups *parts = &inquiry->parts[type];
    size_t first = inquiry->subjects.count;
    for (size_t i = 0; i < parts->list.count; i++) {
        struct wp_closeup_subject subject = {inquiry->stacks,       &inquiry->sources,
                                             inquiry->warnings,     &inquiry->measures[type],
                                             &parts->list.items[i], .name = name};
        if (name)
            wp_function_detail_find(&subject.detail, subject.stacks, subject.measure, subject.part,
                                    name);
        else
            subject.detail.total = subject.part->total;
        bool counts = !name || subject.detail.lines.count;
        if (counts && wp_vec_push(&inquiry->subjects, subject))
            continue;
        inquiry->stacks->failed |= counts;
        wp_function_detail_free(&subject.detail);
    }
    size_t count = inquiry->subjects.count - first;
    if (count)
        qsort(inquiry->subjects.items + first, count, sizeof(struct wp_closeup_subject),
              compare_subjects);
    drop_subjects(inquiry, first + WP_MIN(count, most));
    return count;
}

/* The first type in which the function matters, or else the one in which it matters most. Sets a
 * bit in `types` for each in which it has anything. */
static size_t main_type(struct inquiry *inquiry, uint32_t name, uint32_t *types) {
    size_t best = 0, first = inquiry->subjects.count;
    double largest = -1;
    for (size_t type = 0; type < inquiry->count; type++) {
        if (!add_subjects(inquiry, name, type, 1))
            continue;
        *types |= 1u << type;
        double share = fabs((double)inquiry->subjects.items[first].detail.total) /
                       inquiry->parts[type].list.items->magnitude;
        if (largest < NOTABLE_SHARE && share > largest) {
            largest = share;
            best = type;
        }
        drop_subjects(inquiry, first);
    }
    return best;
}

static void put_title(struct wp_page *page, const struct wp_closeup_subject *subject) {
    const struct wp_measure *measure = subject->measure;
    double total = (double)subject->detail.total, whole = subject->part->magnitude;
    wp_page_section(page, 0, measure->title);
    wp_page_put(page, WP_BOLD, "  %s", wp_amount(total, measure->unit).text);
    if (subject->name) {
        size_t used = page->column + TITLE_REST + wp_text_width(subject->part->name);
        wp_page_put(page, WP_PLAIN, " in ");
        wp_page_name(
            page, WP_BOLD, subject->stacks->names.items[subject->name].text,
            WP_MAX(page->screen.width - WP_MIN(used, page->screen.width), (size_t)OTHER_NAME));
        wp_page_put(page, WP_PLAIN, ", %s of %s", wp_percent(total, whole).text,
                    wp_amount(whole, measure->unit).text);
    }
    if (*subject->part->name)
        wp_page_put(page, WP_BOLD, "  (%s)", subject->part->name);
}

static void put_other_types(struct wp_page *page, const struct inquiry *inquiry, uint32_t types) {
    const char *lead = "Choose another type with -t: ";
    for (size_t type = 0; type < inquiry->count; type++) {
        if (!(types >> type & 1))
            continue;
        const char *name = inquiry->measures[type].name;
        if (*lead != ',' || page->column + 3 + wp_text_width(name) > page->screen.width) {
            wp_page_put(page, WP_DIM, "%s", *lead == ',' ? "," : "");
            wp_page_line(page, 0);
            lead = *lead == ',' ? "  " : lead;
        }
        wp_page_put(page, WP_DIM, "%s%s", lead, name);
        lead = ", ";
    }
}

static void put_left_out(struct wp_page *page, const struct inquiry *inquiry, size_t functions,
                         size_t parts, uint32_t types) {
    if (types || parts || functions < inquiry->matches.count)
        wp_page_line(page, 0);
    if (functions < inquiry->matches.count) {
        wp_page_line(page, 0);
        wp_page_put(page, WP_DIM, "-n shows more of the %zu that match; the next is ",
                    inquiry->matches.count);
        wp_page_name(page, WP_DIM,
                     inquiry->stacks->names.items[inquiry->matches.items[functions].name].text,
                     SIZE_MAX);
    }
    if (parts) {
        wp_page_line(page, 0);
        wp_page_put(page, WP_DIM, "%zu smaller table%s left out: -n shows more.", parts,
                    parts == 1 ? " is" : "s are");
    }
    put_other_types(page, inquiry, types);
}

static void put_tables(struct wp_page *page, struct inquiry *inquiry, bool shows_every_type) {
    size_t functions =
        WP_MIN(inquiry->matches.count, page->fixed_rows ? page->rows : FUNCTIONS_IN_TEXT);
    size_t most_parts = page->fixed_rows ? page->rows : PARTS_IN_TEXT, left_out = 0;
    uint32_t other_types = 0;
    for (size_t i = 0; i < functions; i++) {
        uint32_t name = inquiry->matches.items[i].name, types = 0;
        size_t chosen = shows_every_type ? 0 : main_type(inquiry, name, &types);
        other_types |= types & ~(1u << chosen);
        for (size_t type = 0; type < inquiry->count; type++) {
            size_t parts = shows_every_type || type == chosen
                               ? add_subjects(inquiry, name, type, most_parts)
                               : 0;
            left_out += parts - WP_MIN(parts, most_parts);
        }
    }
    size_t count = inquiry->subjects.count;
    size_t around = LINES_AROUND + count * TITLE_LINES;
    size_t room = page->screen.height - WP_MIN(around, page->screen.height);
    for (size_t i = 0; i < count; i++) {
        put_title(page, &inquiry->subjects.items[i]);
        inquiry->closeup->text(page, &inquiry->subjects.items[i],
                               WP_MAX(room / count, (size_t)LEAST_HEIGHT));
    }
    if (!count)
        wp_page_section(page, 0, "No samples");
    put_left_out(page, inquiry, functions, left_out, other_types);
}

int wp_put_closeup(struct wp_page *page, struct wp_stacks *stacks, const struct wp_options *options,
                   struct wp_buffer *warnings, struct wp_error *error) {
    struct inquiry inquiry = {.warnings = warnings};
    inquiry.count = wp_measures_list(stacks->profile, inquiry.measures);
    int result = begin(&inquiry, stacks, options, error);
    if (!result && !stacks->failed)
        put_tables(page, &inquiry, *options->types);
    end(&inquiry);
    return result;
}

static void put_json_table(struct wp_buffer *out, const struct inquiry *inquiry,
                           const struct wp_closeup_subject *subject, size_t parts, size_t rows) {
    wp_json_element(out);
    if (subject->name) {
        wp_json_text(out, "function", subject->stacks->names.items[subject->name].text);
        wp_json_text(out, "library", subject->stacks->names.items[subject->name].library);
    }
    wp_json_text(out, "type", subject->measure->name);
    wp_json_text(out, "unit", subject->measure->unit_name);
    wp_json_text(out, "group", subject->part->name);
    wp_json_integer(out, "groups", (int64_t)parts);
    if (subject->name) {
        wp_json_integer(out, "type_total", subject->part->total);
        wp_json_integer(out, "self", subject->detail.self);
    }
    wp_json_integer(out, "total", subject->detail.total);
    inquiry->closeup->json(out, subject, rows);
    wp_buffer_putc(out, '}');
}

static void put_json_tables(struct wp_buffer *out, struct inquiry *inquiry, size_t rows) {
    size_t functions = WP_MIN(inquiry->matches.count, rows ?: FUNCTIONS_IN_JSON);
    rows = rows ?: SIZE_MAX;
    if (inquiry->closeup != &wp_stacks_closeup)
        wp_json_integer(out, "matches", (int64_t)inquiry->matches.count);
    wp_json_array(out, inquiry->closeup->key);
    for (size_t i = 0; i < functions; i++) {
        for (size_t type = 0; type < inquiry->count; type++) {
            size_t parts = add_subjects(inquiry, inquiry->matches.items[i].name, type, rows);
            for (size_t k = 0; k < inquiry->subjects.count; k++)
                put_json_table(out, inquiry, &inquiry->subjects.items[k], parts, rows);
            drop_subjects(inquiry, 0);
        }
    }
    wp_buffer_putc(out, ']');
}

int wp_json_closeup(struct wp_buffer *out, struct wp_stacks *stacks,
                    const struct wp_options *options, struct wp_buffer *warnings,
                    struct wp_error *error) {
    struct inquiry inquiry = {.warnings = warnings, .count = stacks->profile->column_count};
    for (size_t column = 0; column < inquiry.count; column++)
        inquiry.measures[column] = wp_measure_of(stacks->profile, column);
    int result = begin(&inquiry, stacks, options, error);
    if (!result && !stacks->failed)
        put_json_tables(out, &inquiry, options->rows);
    end(&inquiry);
    return result;
}
