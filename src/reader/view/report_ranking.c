/* The tables with one line for each process, thread, library or value of a label. */
#include <stdio.h>

#include "pprof/vocabulary.h"
#include "reader/analysis/ranking.h"
#include "reader/analysis/warnings.h"
#include "reader/text/text.h"
#include "reader/view/json.h"
#include "reader/view/report.h"

enum { NAME_ROOM = 28, WIDEST_CELL = 24, MOST_KEYS_NAMED = 12 };
/* In the summary, the table has few rows, and waits until the other tables have their first. */
enum { SUMMARY_ROWS = 5, SUMMARY_RANK = 2 };

struct table {
    struct wp_page *page;
    struct wp_ranked_list list;
    const char *key;
    bool names_processes; /* the rows are roles */
    bool has_peaks;
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t measure_count;
};

static int cell_width(const struct wp_measure *measure) {
    size_t width = WP_MIN(wp_text_width(measure->title) + 2, (size_t)WIDEST_CELL);
    return WP_MAX((int)width, WP_AMOUNT_CELL + measure->is_gauge);
}

/* The types that have anything, as far as they leave room for the names. */
static void choose_measures(struct table *table, const struct wp_profile *profile) {
    size_t count = wp_measures_list(profile, table->measures), used = WP_SHARE_CELL + NAME_ROOM;
    bool has_resident = false;
    for (size_t i = 0; i < count; i++) {
        const struct wp_measure *measure = &table->measures[i];
        if (measure->column != table->list.column &&
            (!wp_column_total(profile, measure->column) || wp_measure_is_aside(profile, measure)))
            continue;
        /* One figure for a process's size is enough, and leaves room for the waits. */
        if (measure->topic == WP_TOPIC_PEAK && has_resident && !table->page->fixed_rows)
            continue;
        has_resident |= measure->topic == WP_TOPIC_RESIDENT;
        table->has_peaks |= measure->has_peaks;
        used += (size_t)cell_width(measure);
        if (table->measure_count && used > table->page->screen.width)
            break;
        table->measures[table->measure_count++] = *measure;
    }
}

static void put_heads(const struct table *table, size_t rank) {
    wp_page_line(table->page, rank);
    for (size_t i = 0; i < table->measure_count; i++) {
        const struct wp_measure *measure = &table->measures[i];
        wp_page_cell(table->page, WP_DIM, cell_width(measure), measure->title);
        if (!i)
            wp_page_cell(table->page, WP_DIM, WP_SHARE_CELL, "%");
    }
    wp_page_put(table->page, WP_DIM, "  %s", table->key);
}

/* Returns whether it shows the gauge of a process that has ended. */
static bool put_row(const struct table *table, const struct wp_ranked *row, size_t rank) {
    struct wp_page *page = table->page;
    bool has_ended = false;
    wp_page_line(page, rank);
    for (size_t i = 0; i < table->measure_count; i++) {
        const struct wp_measure *measure = &table->measures[i];
        struct wp_ranked_value cell = row->values[measure->column];
        double value = (double)cell.value;
        double whole = table->list.wholes[measure->column];
        if (cell.is_of_ended || (!cell.value && whole == 0))
            whole = table->list.ended_wholes[measure->column];
        char text[sizeof(struct wp_figure) + 1];
        snprintf(text, sizeof text, "%s%s", cell.is_of_ended ? "*" : "",
                 wp_amount(value, measure->unit).text);
        /* A brief process may end before its pages are looked at. */
        bool is_unknown = measure->topic == WP_TOPIC_RESIDENT && !cell.value;
        wp_page_cell(page, i ? WP_PLAIN : WP_BOLD, cell_width(measure), is_unknown ? "-" : text);
        if (!i)
            wp_page_cell(page, wp_share_style(value, whole), WP_SHARE_CELL,
                         wp_percent(value, whole).text);
        has_ended |= cell.is_of_ended;
    }
    char members[48] = "";
    if (table->names_processes && row->processes > 1)
        snprintf(members, sizeof members, " (%zu processes)", row->processes);
    else if (table->names_processes && row->processes)
        snprintf(members, sizeof members, " %.20s", row->pid);
    size_t room =
        page->screen.width - WP_MIN(page->screen.width, page->column + 2 + strlen(members));
    struct wp_buffer name = {0};
    wp_put_fitted(&name, *row->name ? row->name : "[none]", room);
    page->text.failed |= name.failed;
    wp_page_put(page, WP_PLAIN, "  %s", name.size ? name.data : "");
    wp_page_put(page, WP_DIM, "%s", members);
    wp_buffer_free(&name);
    return has_ended;
}

static void put_table(struct table *table, const struct wp_profile *profile, size_t most,
                      size_t rank) {
    struct wp_page *page = table->page;
    size_t count = table->list.rows.count, ended_rank = SIZE_MAX;
    choose_measures(table, profile);
    wp_page_section(page, rank, "By ");
    wp_page_put(page, WP_TITLE, "%s", table->key);
    if (!count) {
        wp_page_put(page, WP_PLAIN, "  no samples");
        return;
    }
    wp_page_put(page, WP_PLAIN, "  %zu in all", count);
    if (rank && count > most)
        wp_page_put(page, WP_DIM, "; --rank %s shows more", table->key);
    put_heads(table, rank);
    for (size_t i = 0; i < WP_MIN(count, most); i++)
        if (put_row(table, &table->list.rows.items[i], rank + i))
            ended_rank = WP_MIN(ended_rank, rank + i);
    if (ended_rank != SIZE_MAX) {
        wp_page_line(page, ended_rank);
        wp_page_put(page, WP_DIM, "  * at the %s of a process; of several, the largest",
                    table->has_peaks ? "peak or the end" : "end");
    }
}

static void warn_of_unknown_key(struct wp_buffer *warnings, const struct wp_profile *profile,
                                const char *key) {
    if (!profile->samples.count || wp_key_is_library(profile, key) ||
        wp_can_divide_by(profile, key))
        return;
    wp_buffer_printf(warnings, "No sample has the label '%s': rank by " WP_BY_LIBRARY, key);
    if (wp_can_divide_by(profile, WP_BY_PROCESS))
        wp_buffer_puts(warnings, ", " WP_BY_PROCESS ", " WP_ROLE);
    uint32_t named[MOST_KEYS_NAMED];
    size_t count = 0;
    for (size_t i = 1; i < profile->labels.count && count < MOST_KEYS_NAMED; i++) {
        size_t at = 0;
        while (at < count && named[at] != profile->labels.items[i].key)
            at++;
        if (at < count)
            continue;
        named[count++] = profile->labels.items[i].key;
        wp_buffer_printf(warnings, ", %s", wp_profile_string(profile, named[at]));
    }
    wp_warn(warnings, ".");
}

void wp_put_ranking(struct wp_page *page, struct wp_stacks *stacks,
                    const struct wp_options *options, struct wp_buffer *warnings) {
    const char *key = wp_key_meant(stacks->profile, options->rank);
    struct table table = {page, .key = options->rank, .names_processes = !strcmp(key, WP_BY_ROLE)};
    wp_rank_by(&table.list, stacks, key, options->sort);
    put_table(&table, stacks->profile, page->fixed_rows ? page->rows : page->screen.height, 0);
    warn_of_unknown_key(warnings, stacks->profile, options->rank);
    wp_ranked_list_free(&table.list);
}

/* Time that no sample covers may belong to no process. */
static size_t count_named(const struct wp_ranked_list *list) {
    size_t count = 0;
    for (size_t i = 0; i < list->rows.count; i++)
        count += *list->rows.items[i].name != '\0';
    return count;
}

void wp_put_processes(struct wp_page *page, struct wp_stacks *stacks,
                      const struct wp_options *options) {
    const struct wp_profile *profile = stacks->profile;
    if (*options->group_by || !wp_has_label(profile, WP_LABEL_PID))
        return;
    struct table table = {page, .key = wp_has_label(profile, WP_ROLE) ? WP_BY_ROLE : WP_ROLE,
                          .names_processes = true};
    wp_rank_by(&table.list, stacks, WP_BY_ROLE, WP_SORT_SELF);
    if (count_named(&table.list) == 1 && table.list.rows.items[0].processes > 1) {
        wp_ranked_list_free(&table.list);
        table = (struct table){page, .key = WP_BY_PROCESS};
        wp_rank_by(&table.list, stacks, WP_BY_PROCESS, WP_SORT_SELF);
    }
    if (count_named(&table.list) > 1)
        put_table(&table, profile, page->fixed_rows ? page->rows : SUMMARY_ROWS, SUMMARY_RANK);
    wp_ranked_list_free(&table.list);
}

static void put_json_row(struct wp_buffer *out, const struct wp_profile *profile,
                         const struct wp_ranked *row) {
    wp_json_element(out);
    wp_json_text(out, "name", row->name);
    wp_json_integer(out, "processes", (int64_t)row->processes);
    wp_json_key(out, "values");
    wp_buffer_putc(out, '{');
    for (size_t column = 0; column < profile->column_count; column++) {
        wp_json_separate(out);
        wp_put_json(out, wp_profile_string(profile, profile->columns[column].type));
        wp_buffer_putc(out, ':');
        wp_put_integer(out, row->values[column].value);
    }
    wp_buffer_putc(out, '}');
    wp_json_array(out, "ended");
    for (size_t column = 0; column < profile->column_count; column++) {
        if (row->values[column].is_of_ended) {
            wp_json_separate(out);
            wp_put_json(out, wp_profile_string(profile, profile->columns[column].type));
        }
    }
    wp_buffer_puts(out, "]}");
}

void wp_json_ranking(struct wp_buffer *out, struct wp_stacks *stacks,
                     const struct wp_options *options, struct wp_buffer *warnings) {
    struct wp_ranked_list list;
    wp_rank_by(&list, stacks, options->rank, options->sort);
    wp_json_text(out, "ranked_by", options->rank);
    wp_json_array(out, "ranking");
    for (size_t i = 0; i < list.rows.count && (!options->rows || i < options->rows); i++)
        put_json_row(out, stacks->profile, &list.rows.items[i]);
    wp_buffer_putc(out, ']');
    warn_of_unknown_key(warnings, stacks->profile, options->rank);
    wp_ranked_list_free(&list);
}
