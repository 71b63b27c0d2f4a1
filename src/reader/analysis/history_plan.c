#include "reader/analysis/history_plan.h"

#include <stdlib.h>

#include "reader/text/units.h"

/* What `dump` holds beyond `base`, which may be NULL. */
struct piece {
    int64_t start, end;
    struct wp_dump *dump, *base;
    int64_t worth;
    size_t before; /* how many pieces end by its start */
    int64_t best;  /* the most that it and the pieces before it can be worth */
};

struct run {
    struct wp_dump **dumps; /* by start, then end */
    size_t count;
    struct piece last; /* its dump is NULL when the run has nothing in the range */
};

struct planner {
    struct wp_history_plan *plan;
    struct wp_time_range range;
    bool loosely, failed;
    WP_VEC(struct run) runs;
    WP_VEC(struct piece) pieces;        /* of one column of one run */
    WP_VEC(struct wp_time_range) spans; /* of all that were taken */
};

static int order_of(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_dumps(const void *left, const void *right) {
    const struct wp_dump *a = *(struct wp_dump *const *)left, *b = *(struct wp_dump *const *)right;
    return order_of((int64_t)a->run, (int64_t)b->run)
               ?: order_of(a->outline.start, b->outline.start)
               ?: order_of(a->outline.end, b->outline.end)
                  ?
                  : order_of(a - b, 0);
}

static int compare_ends(const void *left, const void *right) {
    const struct piece *a = left, *b = right;
    return order_of(a->end, b->end) ?: order_of(a->start, b->start) ?: order_of(a->dump - b->dump, 0);
}

static int compare_starts(const void *left, const void *right) {
    return order_of(((const struct wp_time_range *)left)->from,
                    ((const struct wp_time_range *)right)->from);
}

static int64_t length_of_union(struct wp_time_range *spans, size_t count) {
    int64_t length = 0, reached = 0;
    if (count)
        qsort(spans, count, sizeof *spans, compare_starts);
    for (size_t i = 0; i < count; i++) {
        length += WP_MAX(spans[i].until - WP_MAX(spans[i].from, reached), 0);
        reached = WP_MAX(reached, spans[i].until);
    }
    return length;
}

/* A file that mixes runs cannot be subtracted or told apart, so it yields to what it overlaps. */
static void mark_redundant(const struct run *run) {
    for (size_t i = 0; i < run->count; i++) {
        const struct wp_outline *mixed = &run->dumps[i]->outline;
        for (size_t k = 0; (mixed->flags & WP_OUTLINE_MIXED) && k < run->count; k++) {
            const struct wp_outline *other = &run->dumps[k]->outline;
            run->dumps[i]->is_redundant |=
                k != i && !run->dumps[k]->is_redundant && (other->columns & mixed->columns) &&
                other->start < mixed->end && mixed->start < other->end &&
                (!(other->flags & WP_OUTLINE_MIXED) || other->duration >= mixed->duration);
        }
    }
}

static bool is_in_range(const struct planner *planner, const struct piece *piece) {
    int64_t middle = piece->start + (piece->end - piece->start) / 2;
    return middle >= planner->range.from && middle < planner->range.until;
}

/* Its time in the range, less any outside that cannot be cut off. */
static int64_t worth_of(const struct planner *planner, const struct piece *piece) {
    int64_t inside =
        WP_MIN(piece->end, planner->range.until) - WP_MAX(piece->start, planner->range.from);
    int64_t outside = planner->loosely ? 0 : piece->end - piece->start - inside;
    return WP_MAX(inside - outside, 1);
}

static void list_pieces(struct planner *planner, const struct run *run, uint64_t column) {
    struct wp_dump *previous = NULL;
    planner->pieces.count = 0;
    for (size_t i = 0; i < run->count; i++) {
        struct wp_dump *dump = run->dumps[i];
        if (dump->is_redundant || !(dump->outline.columns & column))
            continue;
        struct wp_dump *base =
            previous && previous->outline.start == dump->outline.start ? previous : NULL;
        if (base && base->outline.end == dump->outline.end)
            continue;
        struct piece piece = {base ? base->outline.end : dump->outline.start, dump->outline.end,
                              dump, .base = base};
        bool wanted = is_in_range(planner, &piece);
        if (planner->loosely) {
            wanted = piece.start < planner->range.until &&
                     (piece.end > planner->range.from || !dump->outline.duration);
            piece.start = dump->outline.start, piece.base = NULL;
        }
        if (wanted) {
            piece.worth = worth_of(planner, &piece);
            planner->failed |= !wp_vec_push(&planner->pieces, piece);
        }
        previous = dump;
    }
    if (planner->pieces.count)
        qsort(planner->pieces.items, planner->pieces.count, sizeof(struct piece), compare_ends);
}

static int64_t best_of(const struct piece *pieces, size_t count) {
    return count ? pieces[count - 1].best : 0;
}

static int64_t best_with(const struct piece *pieces, const struct piece *piece) {
    int64_t best = best_of(pieces, piece->before);
    wp_add(&best, piece->worth);
    return best;
}

/* Weighted interval scheduling. */
static void weigh(struct piece *pieces, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t low = 0, high = i;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (pieces[middle].end <= pieces[i].start)
                low = middle + 1;
            else
                high = middle;
        }
        pieces[i].before = low;
        pieces[i].best = WP_MAX(best_of(pieces, i), best_with(pieces, &pieces[i]));
    }
}

/* Pieces are taken from the last to the first, so a base cancels against the next one taken. */
static void take(struct planner *planner, const struct piece *piece, uint64_t column) {
    struct wp_history_plan *plan = planner->plan;
    const struct wp_outline *outline = &piece->dump->outline;
    if (piece->dump->subtracted & column)
        piece->dump->subtracted &= ~column;
    else
        piece->dump->added |= column;
    if (piece->base)
        piece->base->subtracted |= column;
    if (!outline->start)
        return;
    plan->start = WP_MIN(plan->start ?: piece->start, piece->start);
    plan->end = WP_MAX(plan->end, piece->end);
    int64_t gaps = outline->end - outline->start - outline->duration;
    struct wp_time_range span = {piece->start, WP_MAX(piece->end - gaps, piece->start)};
    struct wp_time_range *next =
        planner->spans.count ? &planner->spans.items[planner->spans.count - 1] : NULL;
    if (next && next->from == span.until)
        next->from = span.from;
    else /* NOLINTNEXTLINE(*NullDereference): a vector with room has items */
        planner->failed |= !wp_vec_push(&planner->spans, span);
}

/* What those that are wholly in the range cover. They are in the order of their ends. */
static int64_t length_offered(const struct piece *pieces, size_t count,
                              struct wp_time_range range) {
    int64_t length = 0, reached = INT64_MAX;
    while (count--) {
        if (pieces[count].start < range.from || pieces[count].end > range.until)
            continue;
        length += WP_MAX(WP_MIN(pieces[count].end, reached) - pieces[count].start, 0);
        reached = WP_MIN(reached, pieces[count].start);
    }
    return length;
}

static void plan_column(struct planner *planner, struct run *run, uint64_t column) {
    struct wp_history_plan *plan = planner->plan;
    list_pieces(planner, run, column);
    struct piece *pieces = planner->pieces.items;
    size_t count = planner->pieces.count;
    const struct piece *last = NULL;
    int64_t left_out = length_offered(pieces, count, planner->range);
    weigh(pieces, count);
    for (size_t left = count; left;) {
        const struct piece *piece = &pieces[--left];
        if (best_with(pieces, piece) < piece->best)
            continue;
        take(planner, piece, column);
        plan->has_successive_dumps |= last || piece->base;
        last = last ?: piece;
        left_out -= piece->end - piece->start;
        left = piece->before;
    }
    plan->left_out = WP_MAX(plan->left_out, left_out);
    if (!last)
        return;
    last->dump->last |= column;
    if (!run->last.dump || last->end > run->last.end)
        run->last = *last;
}

static void plan_run(struct planner *planner, struct run *run) {
    uint64_t columns = 0;
    mark_redundant(run);
    for (size_t i = 0; i < run->count; i++)
        columns |= run->dumps[i]->outline.columns;
    for (; columns; columns &= columns - 1)
        plan_column(planner, run, columns & -columns);
}

static bool is_ours(const struct run *run) {
    return run->last.dump && (run->last.dump->outline.flags & WP_OUTLINE_OURS);
}

/* It was over before the latest began, or its next dump is long overdue. */
static bool has_stopped(const struct run *run, const struct run *latest) {
    return run != latest &&
           (run->last.end <= latest->dumps[0]->outline.start ||
            (latest->last.end - run->last.end) / 2 > run->last.end - run->last.start);
}

/* Files with no run's number: a lost dump parts one run in two, and only the pid shows it. */
static bool goes_on_later(const struct planner *planner, const struct run *run) {
    const struct wp_outline *last = &run->last.dump->outline;
    if (last->run || !last->lowest_pid)
        return false;
    for (size_t i = 0; i < planner->runs.count; i++) {
        const struct run *other = &planner->runs.items[i];
        if (is_ours(other) && other != run && other->dumps[0]->outline.start >= last->end &&
            other->last.dump->outline.lowest_pid == last->lowest_pid)
            return true;
    }
    return false;
}

/* Gauges add up only among the runs that were going at the end. */
static void mark_stopped(struct planner *planner) {
    const struct run *latest = NULL, *end = planner->runs.items + planner->runs.count;
    size_t count = 0;
    for (const struct run *run = planner->runs.items; run < end; run++) {
        count += run->last.dump != NULL;
        if (is_ours(run) && (!latest || run->last.end > latest->last.end))
            latest = run;
    }
    planner->plan->has_several_runs = count > 1;
    planner->plan->latest = latest ? &latest->last.dump->outline : NULL;
    for (const struct run *run = planner->runs.items; latest && run < end; run++) {
        if (!is_ours(run) || !has_stopped(run, latest))
            continue;
        bool goes_on = goes_on_later(planner, run);
        for (size_t i = 0; i < run->count; i++) {
            run->dumps[i]->has_stopped = true;
            run->dumps[i]->last = goes_on ? 0 : run->dumps[i]->last;
        }
    }
}

static void plan_runs(struct planner *planner, struct wp_dump **order, size_t count) {
    qsort(order, count, sizeof *order, compare_dumps);
    for (size_t first = 0, end = 0; first < count && !planner->failed; first = end) {
        while (end < count && order[end]->run == order[first]->run)
            end++;
        struct run run = {order + first, .count = end - first};
        plan_run(planner, &run);
        planner->failed |= !wp_vec_push(&planner->runs, run);
    }
    if (planner->runs.count)
        mark_stopped(planner);
    struct wp_history_plan *plan = planner->plan;
    plan->duration = length_of_union(planner->spans.items, planner->spans.count);
    for (size_t i = 0; i < count; i++) {
        const struct wp_dump *dump = order[i];
        plan->used += dump->added || dump->subtracted;
        plan->subtracts |= dump->subtracted != 0;
        if (dump->added && !dump->outline.start)
            wp_add(&plan->duration, dump->outline.duration);
    }
}

bool wp_history_plan(struct wp_dump *dumps, size_t count, struct wp_time_range range, bool loosely,
                     struct wp_history_plan *plan) {
    struct planner planner = {plan, range, .loosely = loosely};
    struct wp_dump **order = calloc(count + 1, sizeof *order);
    size_t usable = 0;
    *plan = (struct wp_history_plan){0};
    for (size_t i = 0; order && i < count; i++) {
        dumps[i] = (struct wp_dump){dumps[i].outline, .is_unusable = dumps[i].is_unusable};
        if (!dumps[i].is_unusable)
            order[usable++] = &dumps[i];
    }
    planner.failed = !order || !wp_history_find_runs(dumps, count);
    if (!planner.failed)
        plan_runs(&planner, order, usable);
    free(order);
    free(planner.runs.items);
    free(planner.pieces.items);
    free(planner.spans.items);
    return !planner.failed;
}
