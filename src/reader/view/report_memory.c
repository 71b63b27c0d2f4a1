/* The section that says why a process is so big. Beside resident_space, the heap's peak and the
 * live heap mostly name the same functions, so the three share one table. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/function_totals.h"
#include "reader/view/json.h"
#include "reader/view/report.h"
#include "reader/view/resident_split.h"
#include "reader/view/sections.h"

enum { RESIDENT, PEAK, LIVE, GAUGES };
enum { TALL_SCREEN = 30, ADVICE_RANK = 2, HEAP_CELL = WP_AMOUNT_CELL + 1 };
/* Less than this is not why anything is big. */
#define NOTABLE_BYTES (8 << 20)
#define NOTABLE_SHARE 0.1
#define MUCH 0.3

static const enum wp_type gauge_types[GAUGES] = {WP_RESIDENT_SPACE, WP_PEAK_SPACE, WP_INUSE_SPACE};
static const char *const heads[GAUGES] = {"resident", "heap peak", "live heap"};

struct row {
    uint32_t site;
    double values[GAUGES], largest;
};

struct memory {
    struct wp_page *page;
    struct wp_stacks *stacks;
    const struct wp_options *options;
    struct wp_measure measures[GAUGES];
    bool is_shown[GAUGES];
    struct wp_label_groups parts[GAUGES];
    struct wp_function_totals tally;
    uint32_t *row_of_name;

    /* Of one process that has ended, or of all that run. A part may be NULL. */
    const struct wp_part *part[GAUGES];
    struct wp_residence residence;
    double whole;
    int64_t live_objects;
    WP_VEC(struct row) rows;
};

static int column_of(const struct wp_profile *profile, enum wp_type type) {
    return wp_profile_find_column(profile, wp_type_info[type].name);
}

static bool has_any(const struct wp_profile *profile, enum wp_type type) {
    int column = column_of(profile, type);
    return column >= 0 && wp_column_total(profile, (size_t)column);
}

static bool shares_a_table(const struct wp_page *page, const struct wp_profile *profile,
                           const struct wp_options *options) {
    return !page->fixed_rows && !*options->group_by && has_any(profile, WP_RESIDENT_SPACE) &&
           (column_of(profile, WP_PEAK_SPACE) >= 0 || column_of(profile, WP_INUSE_SPACE) >= 0);
}

static bool shows_only_memory(const struct wp_profile *profile) {
    for (size_t column = 0; column < profile->column_count; column++)
        if (!wp_topic_is_memory(wp_measure_of(profile, column).topic))
            return false;
    return true;
}

static const struct wp_part *part_named(const struct wp_label_groups *parts, const char *name) {
    for (size_t i = 0; i < parts->list.count; i++)
        if (!strcmp(parts->list.items[i].name, name))
            return &parts->list.items[i];
    return NULL;
}

static bool is_notable(double size, double whole, double share) {
    return size >= NOTABLE_BYTES && size >= whole * share;
}

/* The split has the pages with no stack. It does not say which file, so a large one is a row. */
static bool needs_row(const struct memory *memory, uint32_t sample) {
    struct wp_stacks *stacks = memory->stacks;
    if (wp_stacks_load(stacks, sample) > 1 || *wp_site_name(stacks, stacks->stack[0])->text != '[')
        return true;
    enum wp_page_kind kind = wp_page_kind_of(stacks->profile, sample);
    int64_t size = wp_sample_values(stacks->profile, sample)[memory->measures[RESIDENT].column];
    return kind != WP_PAGES_ALLOCATOR && kind != WP_PAGES_STACKS && kind != WP_PAGES_OWN &&
           is_notable((double)size, memory->whole, NOTABLE_SHARE);
}

static void add_gauge(struct memory *memory, size_t gauge, const struct wp_part *part) {
    wp_function_totals_add_up(&memory->tally, memory->stacks, &memory->measures[gauge], part,
                              memory->options->sort);
    if (gauge == LIVE)
        memory->live_objects = memory->tally.count;
    for (size_t i = 0; i < memory->tally.rows.count && !memory->stacks->failed; i++) {
        const struct wp_row *found = &memory->tally.rows.items[i];
        double value = (double)(memory->options->sort == WP_SORT_SELF ? found->self : found->total);
        uint32_t *position = &memory->row_of_name[found->name];
        if (value == 0)
            continue;
        if (!*position) {
            memory->rows.items[memory->rows.count++] = (struct row){.site = found->site};
            *position = (uint32_t)memory->rows.count;
        }
        struct row *row = &memory->rows.items[*position - 1];
        row->values[gauge] = value;
        row->largest = fmax(row->largest, fabs(value));
    }
}

/* What is resident comes first: a block that was never touched costs nothing. */
static int compare_rows(const void *left, const void *right, void *stacks) {
    const struct row *a = left, *b = right;
    return wp_larger_first(a->values[RESIDENT], b->values[RESIDENT])
               ?: wp_larger_first(a->largest, b->largest)
               ?: strcmp(wp_site_name(stacks, a->site)->text, wp_site_name(stacks, b->site)->text);
}

static void find_rows(struct memory *memory) {
    struct wp_stacks *stacks = memory->stacks;
    const struct wp_part *all = memory->part[RESIDENT];
    uint32_t *samples = wp_stacks_calloc(stacks, all->sample_count, sizeof *samples);
    struct wp_part named = {.name = all->name, .samples = samples};
    for (size_t i = 0; samples && i < all->sample_count; i++)
        if (needs_row(memory, all->samples[i]))
            samples[named.sample_count++] = all->samples[i];
    memory->rows.count = 0;
    for (size_t gauge = 0; gauge < GAUGES; gauge++)
        if (memory->part[gauge])
            add_gauge(memory, gauge, gauge == RESIDENT ? &named : memory->part[gauge]);
    free(samples);
    for (size_t i = 0; i < memory->rows.count; i++)
        memory->row_of_name[stacks->sites.items[memory->rows.items[i].site].name] = 0;
    if (memory->rows.count)
        qsort_r(memory->rows.items, memory->rows.count, sizeof(struct row), compare_rows, stacks);
}

static void put_heap_line(const struct memory *memory, size_t rank) {
    const struct wp_part *live = memory->part[LIVE], *peak = memory->part[PEAK];
    struct wp_page *page = memory->page;
    if (!live && !peak)
        return;
    wp_page_line(page, rank);
    wp_page_put(page, WP_TITLE, "%s",
                memory->is_shown[LIVE] ? memory->measures[LIVE].title : "Heap");
    if (memory->is_shown[LIVE])
        wp_page_put(page, WP_BOLD, "  %s",
                    wp_amount(live ? (double)live->total : 0, memory->measures[LIVE].unit).text);
    if (live && memory->measures[LIVE].count_column >= 0)
        wp_page_put(page, WP_PLAIN, " in %s object%s",
                    wp_amount((double)memory->live_objects, WP_COUNTS).text,
                    memory->live_objects == 1 ? "" : "s");
    if (!peak)
        return;
    const struct wp_measure *measure = &memory->measures[PEAK];
    struct wp_phrase doubt = wp_peak_doubt(memory->stacks->profile, measure->column, peak);
    wp_page_put(page, WP_PLAIN, "%s %s at its peak", memory->is_shown[LIVE] ? "," : " ",
                wp_amount((double)peak->total, measure->unit).text);
    if (*doubt.text)
        wp_page_put(page, WP_DIM, " (%s)", doubt.text);
}

static void put_heads(const struct memory *memory, size_t rank) {
    wp_page_line(memory->page, rank);
    wp_page_cell(memory->page, WP_DIM, WP_AMOUNT_CELL, heads[RESIDENT]);
    wp_page_cell(memory->page, WP_DIM, WP_SHARE_CELL, "%");
    for (size_t gauge = PEAK; gauge < GAUGES; gauge++)
        if (memory->part[gauge])
            wp_page_cell(memory->page, WP_DIM, HEAP_CELL, heads[gauge]);
    wp_page_put(memory->page, WP_DIM, "  function");
}

static void put_rows(const struct memory *memory, size_t rank) {
    struct wp_page *page = memory->page;
    for (size_t i = 0, shown = 0; i < memory->rows.count; i++) {
        const struct row *row = &memory->rows.items[i];
        double resident = row->values[RESIDENT];
        /* The split has said enough if the functions have next to nothing. */
        if (wp_page_omits(page, WP_MAX(shown, WP_MIN(page->rows - 1, (size_t)3)), row->largest,
                          memory->whole))
            continue;
        if (!shown)
            put_heads(memory, rank);
        wp_page_line(page, rank + shown++);
        wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(resident, WP_BYTES).text);
        wp_page_cell(page, wp_share_style(resident, memory->whole), WP_SHARE_CELL,
                     wp_percent(resident, memory->whole).text);
        for (size_t gauge = PEAK; gauge < GAUGES; gauge++)
            if (memory->part[gauge])
                wp_page_cell(page, WP_PLAIN, HEAP_CELL,
                             wp_amount(row->values[gauge], memory->measures[gauge].unit).text);
        wp_page_put(page, WP_PLAIN, "  ");
        wp_page_site(page, memory->stacks, row->site);
        if (shown == 1 && memory->options->sort == WP_SORT_SELF)
            wp_put_helper_callers(page, memory->stacks, &memory->measures[RESIDENT],
                                  memory->part[RESIDENT], row->site, (int64_t)resident,
                                  WP_AMOUNT_CELL + WP_SHARE_CELL +
                                      HEAP_CELL * (!!memory->part[PEAK] + !!memory->part[LIVE]),
                                  rank);
    }
}

/* The search at the end needs a program that exits. */
static const char *leak_advice(const struct wp_account *account) {
    if (account && account->is_final && (!*account->ended || !strcmp(account->ended, "exit")))
        return "To tell a leak from a cache, record with -t leaks.";
    return "To tell a leak from a cache, use `wickprof dump PID -t leaks` while it runs.";
}

static void put_advice(const struct memory *memory, size_t rank) {
    const struct wp_profile *profile = memory->stacks->profile;
    const struct wp_account *account = wp_only_account(&memory->residence);
    const int64_t *kinds = memory->residence.kinds;
    double live = memory->part[LIVE] ? (double)memory->part[LIVE]->total : 0;
    const char *advice = NULL;
    if (is_notable((double)kinds[WP_PAGES_ALLOCATOR] - memory->residence.allocator_margin,
                   memory->whole, MUCH))
        advice = "Much is freed but not given back: try malloc_trim, or another allocator.";
    else if (is_notable(fmin(live, (double)kinds[WP_PAGES_HEAP]), memory->whole, MUCH) &&
             column_of(profile, WP_UNREACHABLE_SPACE) < 0)
        advice = leak_advice(account);
    if (advice && !memory->page->screen.live) {
        wp_page_line(memory->page, rank + ADVICE_RANK);
        wp_page_put(memory->page, WP_DIM, "  %s", advice);
    }
}

static void put_title(struct wp_page *page, size_t position, size_t count, size_t rank) {
    wp_section_put_title(page, "Memory", position, count, rank);
}

static bool is_brief(const struct wp_page *page, const struct wp_profile *profile, bool is_first) {
    return !page->fixed_rows &&
           (!is_first || (page->screen.height < TALL_SCREEN && !shows_only_memory(profile)));
}

static void put_process(struct memory *memory, size_t position) {
    const struct wp_part *part = &memory->parts[RESIDENT].list.items[position];
    const struct wp_profile *profile = memory->stacks->profile;
    size_t rank = position * WP_PART_RANKS * 2;
    for (size_t gauge = 0; gauge < GAUGES; gauge++)
        memory->part[gauge] = part_named(&memory->parts[gauge], part->name);
    wp_residence_find(&memory->residence, memory->stacks, memory->measures[RESIDENT].column, part);
    memory->whole = wp_resident_whole(&memory->residence, part);
    find_rows(memory);
    put_title(memory->page, position, memory->parts[RESIDENT].list.count, rank);
    wp_put_resident_split(memory->page, profile, &memory->residence, part, rank,
                          is_brief(memory->page, profile, !position));
    put_heap_line(memory, rank);
    put_rows(memory, rank);
    if (!position)
        put_advice(memory, rank);
    free(memory->residence.accounts.items);
}

/* Every process has pages, even a shell that only waits. So beside other types, only the large ones
 * are shown, and the one with the largest heap. */
static bool is_worth_room(const struct memory *memory, const struct wp_part *part) {
    const struct wp_part *largest = memory->parts[RESIDENT].list.items;
    const struct wp_label_groups *heaps = &memory->parts[LIVE];
    return part == largest || shows_only_memory(memory->stacks->profile) ||
           is_notable(part->magnitude, largest->magnitude, NOTABLE_SHARE) ||
           (heaps->list.count && !strcmp(heaps->list.items->name, part->name) &&
            heaps->list.items->magnitude >= largest->magnitude * NOTABLE_SHARE);
}

/* Those of processes that ended before their pages were looked at. */
static void put_other_heaps(const struct memory *memory) {
    const struct wp_label_groups *heaps = &memory->parts[LIVE];
    const struct wp_measure *measure = &memory->measures[LIVE];
    for (size_t i = 0; i < heaps->list.count && i < memory->page->rows; i++) {
        const struct wp_part *part = &heaps->list.items[i];
        if (part_named(&memory->parts[RESIDENT], part->name) || !is_worth_room(memory, part))
            continue;
        wp_section_put_title(memory->page, measure->title, 0, 1, i * WP_PART_RANKS);
        wp_page_put(memory->page, WP_BOLD, "  %s",
                    wp_amount((double)part->total, measure->unit).text);
        wp_put_functions(memory->page, memory->stacks, memory->options, measure, part,
                         i * WP_PART_RANKS, true);
    }
}

static void put_together(struct wp_page *page, struct wp_stacks *stacks,
                         const struct wp_options *options) {
    const struct wp_profile *profile = stacks->profile;
    struct memory memory = {page, stacks, .options = options};
    for (size_t gauge = 0; gauge < GAUGES; gauge++) {
        int column = column_of(profile, gauge_types[gauge]);
        if (!(memory.is_shown[gauge] = column >= 0))
            continue;
        memory.measures[gauge] = wp_measure_of(profile, (size_t)column);
        wp_label_groups_divide(&memory.parts[gauge], stacks, &memory.measures[gauge], "");
    }
    memory.row_of_name = wp_stacks_calloc(stacks, stacks->names.count, sizeof(uint32_t));
    stacks->failed |= !wp_vec_reserve(&memory.rows, stacks->names.count);
    const struct wp_label_groups *processes = &memory.parts[RESIDENT];
    for (size_t i = 0; i < WP_MIN(processes->list.count, page->rows); i++)
        if (!stacks->failed && is_worth_room(&memory, &processes->list.items[i]))
            put_process(&memory, i);
    if (processes->list.count)
        put_other_heaps(&memory);
    for (size_t gauge = 0; gauge < GAUGES; gauge++)
        wp_label_groups_free(&memory.parts[gauge]);
    wp_function_totals_free(&memory.tally);
    free(memory.row_of_name);
    free(memory.rows.items);
}

static void put_resident_alone(struct wp_page *page, struct wp_stacks *stacks,
                               const struct wp_options *options, const struct wp_measure *measure) {
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, stacks, measure, "");
    for (size_t i = 0; i < parts.list.count && i < page->rows; i++) {
        struct wp_part part = parts.list.items[i];
        struct wp_residence residence;
        size_t rank = i * WP_PART_RANKS;
        wp_residence_find(&residence, stacks, measure->column, &part);
        put_title(page, i, parts.list.count, rank);
        wp_put_resident_split(page, stacks->profile, &residence, &part, rank,
                              is_brief(page, stacks->profile, !i));
        part.magnitude = wp_resident_whole(&residence, &part);
        part.name = ""; /* the title has it */
        wp_put_functions(page, stacks, options, measure, &part, rank, true);
        free(residence.accounts.items);
    }
    wp_label_groups_free(&parts);
}

static bool is_type(const struct wp_measure *measure, enum wp_type type) {
    return !strcmp(measure->name, wp_type_info[type].name);
}

static bool applies(const struct wp_measure *measure) {
    return is_type(measure, WP_RESIDENT_SPACE) || is_type(measure, WP_PEAK_SPACE) ||
           is_type(measure, WP_INUSE_SPACE) || is_type(measure, WP_UNREACHABLE_SPACE);
}

static bool put_text(struct wp_page *page, struct wp_stacks *stacks,
                     const struct wp_options *options, const struct wp_measure *measure) {
    const struct wp_profile *profile = stacks->profile;
    bool is_resident = is_type(measure, WP_RESIDENT_SPACE);
    bool is_empty = !wp_column_total(profile, measure->column);
    if (is_empty && is_type(measure, WP_UNREACHABLE_SPACE)) {
        wp_page_section(page, 0, measure->title);
        wp_page_put(page, WP_PLAIN, "%s",
                    wp_comments_count(profile, WP_COMMENT_LEAK_SCANS) > 0
                        ? "  none of the sampled blocks was found to be lost"
                        : "  no scan was made");
    } else if (!is_type(measure, WP_UNREACHABLE_SPACE) && shares_a_table(page, profile, options)) {
        if (is_resident)
            put_together(page, stacks, options);
    } else if (is_resident && !is_empty && !*options->group_by) {
        put_resident_alone(page, stacks, options, measure);
    } else if (!wp_measure_goes_unsaid(profile, measure)) {
        wp_section_put_parts(page, stacks, options, measure, wp_put_functions, 0);
    }
    return false;
}

static void put_json_account(struct wp_buffer *out, const struct wp_account *account) {
    wp_json_element(out);
    wp_json_text(out, "pid", account->pid);
    wp_json_text(out, "ended", account->ended);
    wp_json_integer(out, "resident", account->total);
    wp_json_integer(out, "peak", account->peak);
    if (account->last >= 0)
        wp_json_integer(out, "last", account->last);
    if (account->is_final)
        wp_json_integer(out, "before_end_nanos", account->before_end);
    wp_buffer_putc(out, '}');
}

static void put_json(struct wp_buffer *out, struct wp_stacks *stacks,
                     const struct wp_measure *measure, const struct wp_part *part, size_t rows) {
    if (is_type(measure, WP_PEAK_SPACE) && wp_column_has_errors(stacks->profile, measure->column)) {
        wp_json_key(out, "may_be_high_by");
        wp_buffer_puts(out,
                       wp_decimal(wp_peak_excess(stacks->profile, measure->column, part), 0).text);
    }
    if (!is_type(measure, WP_RESIDENT_SPACE))
        return;
    struct wp_residence residence;
    wp_residence_find(&residence, stacks, measure->column, part);
    wp_json_key(out, "kinds");
    wp_buffer_putc(out, '{');
    for (size_t kind = 0; kind < WP_PAGE_KINDS; kind++)
        wp_json_integer(out, wp_page_kinds[kind].label, residence.kinds[kind]);
    wp_buffer_putc(out, '}');
    wp_json_array(out, "processes");
    for (size_t i = 0; i < WP_MIN(residence.accounts.count, rows); i++)
        put_json_account(out, &residence.accounts.items[i]);
    wp_buffer_putc(out, ']');
    free(residence.accounts.items);
}

const struct wp_section wp_memory_section = {applies, put_text, .json_part = put_json};
