#include "reader/view/resident_split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/view/report.h"

enum { MOST_LINES = 4, MOST_IN_A_LINE = 3 };
#define SMALL_SHARE 0.03

struct slice {
    double size;
    const char *brief, *meaning;
};

struct split {
    struct slice slices[WP_PAGE_KINDS + 1]; /* the largest first */
    size_t count, apart;                    /* those after the first `apart` are shown together */
    double whole, rest;
};

double wp_resident_whole(const struct wp_residence *residence, const struct wp_part *part) {
    const struct wp_account *account = wp_only_account(residence);
    return fmax(part->magnitude, account ? (double)account->total : 0);
}

static int compare_slices(const void *left, const void *right) {
    const struct slice *a = left, *b = right;
    return wp_larger_first(a->size, b->size) ?: strcmp(a->brief, b->brief);
}

static void list_slices(struct split *split, const struct wp_profile *profile,
                        const struct wp_residence *residence, const struct wp_part *part) {
    split->whole = wp_resident_whole(residence, part);
    for (size_t kind = 0; kind < WP_PAGE_KINDS; kind++)
        if (residence->kinds[kind])
            split->slices[split->count++] =
                (struct slice){(double)residence->kinds[kind], wp_page_kinds[kind].brief,
                               wp_page_kinds[kind].meaning};
    double elsewhere = split->whole - part->magnitude;
    if (elsewhere * 1000 > split->whole)
        split->slices[split->count++] =
            wp_comments_id(profile, WP_COMMENT_SELECTION)
                ? (struct slice){elsewhere, "left out", "left out by the filters"}
                : (struct slice){elsewhere, "shared", "shared, and counted under other processes"};
    for (struct slice *slice = split->slices; slice < split->slices + split->count; slice++)
        if (slice->brief == wp_page_kinds[WP_PAGES_ALLOCATOR].brief &&
            slice->size < residence->allocator_margin)
            slice->meaning = "the allocator's free space, or blocks that sampling missed";
    qsort(split->slices, split->count, sizeof *split->slices, compare_slices);
}

static void gather_small(struct split *split, size_t most, double least_share) {
    while (split->apart < split->count && split->apart + 1 < most &&
           fabs(split->slices[split->apart].size) >= split->whole * least_share)
        split->apart++;
    split->apart += split->apart + 1 == split->count;
    for (size_t i = split->apart; i < split->count; i++)
        split->rest += split->slices[i].size;
}

static void put_size(struct wp_page *page, double size, double whole, size_t rank) {
    wp_page_line(page, rank);
    wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(size, WP_BYTES).text);
    wp_page_cell(page, wp_share_style(size, whole), WP_SHARE_CELL, wp_percent(size, whole).text);
}

static void put_lines(struct wp_page *page, struct split *split, size_t rank) {
    gather_small(split, page->fixed_rows ? SIZE_MAX : MOST_LINES,
                 page->fixed_rows ? 0 : SMALL_SHARE);
    for (size_t i = 0; i < split->count; i++) {
        if (i <= split->apart)
            put_size(page, i < split->apart ? split->slices[i].size : split->rest, split->whole,
                     rank);
        wp_page_put(page, WP_PLAIN, "%s%s", i <= split->apart ? "  " : ", ",
                    i < split->apart ? split->slices[i].meaning : split->slices[i].brief);
    }
}

static void put_one_line(struct wp_page *page, struct split *split, size_t rank) {
    gather_small(split, MOST_IN_A_LINE, SMALL_SHARE);
    wp_page_line(page, rank);
    for (size_t i = 0; i < WP_MIN(split->apart + 1, split->count); i++) {
        bool is_rest = i == split->apart;
        wp_page_put(page, WP_PLAIN, "%s%s %s", i ? " + " : "  ",
                    wp_amount(is_rest ? split->rest : split->slices[i].size, WP_BYTES).text,
                    is_rest ? "other" : split->slices[i].brief);
    }
}

/* After an ordinary exit, an account that is of the peak itself needs no word. */
static void put_moment(struct wp_page *page, const struct wp_account *account, size_t rank) {
    if (!account || !account->is_final)
        return;
    bool has_exited = !*account->ended || !strcmp(account->ended, "exit");
    if (has_exited && !page->fixed_rows &&
        !strcmp(wp_amount((double)account->total, WP_BYTES).text,
                wp_amount((double)account->peak, WP_BYTES).text))
        return;
    wp_page_line(page, rank);
    wp_page_put(page, has_exited ? WP_DIM : WP_PLAIN,
                "  The %s that it had %s:", wp_amount((double)account->total, WP_BYTES).text,
                wp_account_moment(account).text);
}

void wp_put_resident_split(struct wp_page *page, const struct wp_profile *profile,
                           const struct wp_residence *residence, const struct wp_part *part,
                           size_t rank, bool is_brief) {
    struct split split = {0};
    list_slices(&split, profile, residence, part);
    wp_page_put(page, WP_BOLD, "  %s", wp_resident_sizes(residence, part).text);
    if (*part->name)
        wp_page_put(page, WP_BOLD, "  (%s)", part->name);
    put_moment(page, wp_only_account(residence), rank);
    (is_brief ? put_one_line : put_lines)(page, &split, rank);
}
