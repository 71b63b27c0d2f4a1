#include "reader/analysis/history_runs.h"

#include <stdlib.h>

/* So many dumps may share an instant that each is compared only with its neighbours. */
enum { MOST_NEIGHBOURS = 64 };

/* Something that a dump may have in common with others of its run. */
struct clue {
    uint64_t value;
    enum { RUN, START, END } kind;
    size_t dump;
};

static int compare_clues(const void *left, const void *right) {
    const struct clue *a = left, *b = right;
    if ((a->kind == RUN) != (b->kind == RUN))
        return a->kind == RUN ? -1 : 1;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->dump > b->dump) - (a->dump < b->dump);
}

static size_t root_of(struct wp_dump *dumps, size_t dump) {
    while (dumps[dump].run != dump)
        dump = dumps[dump].run = dumps[dumps[dump].run].run;
    return dump;
}

static bool show_one_run(const struct wp_dump *dumps, const struct clue *a, const struct clue *b) {
    const struct wp_outline *first = &dumps[a->dump].outline, *second = &dumps[b->dump].outline;
    if (a->dump == b->dump || first->selection != second->selection)
        return false;
    if (a->kind == RUN || b->kind == RUN)
        return a->kind == b->kind;
    /* Two collectors that read one process, as those of two `wickprof dump` may, begin together. */
    if (first->run && second->run)
        return a->kind == START && b->kind == START && (first->pids & second->pids);
    if (a->kind != b->kind)
        return true;
    return a->kind == START && (!first->pids || !second->pids || (first->pids & second->pids));
}

bool wp_history_find_runs(struct wp_dump *dumps, size_t count) {
    struct clue *clues = calloc(3 * count + 1, sizeof *clues), *end = clues;
    if (!clues)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct wp_outline *outline = &dumps[i].outline;
        dumps[i].run = i;
        if (dumps[i].is_unusable || !(outline->flags & WP_OUTLINE_OURS))
            continue;
        if (outline->run)
            *end++ = (struct clue){outline->run, RUN, i};
        /* A mixed file gives one clue, lest it join the runs that it mixes. */
        bool is_mixed = outline->flags & WP_OUTLINE_MIXED;
        if (!is_mixed || !outline->run)
            *end++ = (struct clue){(uint64_t)outline->start, START, i};
        if (!is_mixed && !outline->run)
            *end++ = (struct clue){(uint64_t)outline->end, END, i};
    }
    qsort(clues, (size_t)(end - clues), sizeof *clues, compare_clues);
    for (struct clue *clue = clues; clue < end; clue++) {
        size_t reach = WP_MIN((size_t)(clue - clues), (size_t)MOST_NEIGHBOURS);
        for (struct clue *other = clue; reach-- && (--other)->value == clue->value;)
            if (show_one_run(dumps, clue, other))
                dumps[root_of(dumps, clue->dump)].run = root_of(dumps, other->dump);
    }
    for (size_t i = 0; i < count; i++)
        dumps[i].run = root_of(dumps, i);
    free(clues);
    return true;
}
