#include "reader/analysis/name_search.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reader/analysis/names.h"

enum { MOST_SUGGESTED = 3, LONGEST_COMPARED = 64, SUGGESTION_WIDTH = 60 };
enum closeness { UNLIKE, MATCHES_PATTERN, SAME_END, SAME_BARE_NAME, SAME };

int wp_pattern_compile(regex_t *regex, const char *option, const char *pattern,
                       struct wp_error *error) {
    int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!code)
        return 0;
    char reason[128];
    regerror(code, regex, reason, sizeof reason);
    return wp_fail(error, code == REG_ESPACE ? ENOMEM : EINVAL,
                   "%s cannot be '%s'; give an extended regular expression (%s)", option, pattern,
                   reason);
}

bool wp_pattern_matches(const regex_t *regex, const struct wp_name *name) {
    return !regexec(regex, name->text, 0, NULL, 0) ||
           (name->plain != name->text && !regexec(regex, name->plain, 0, NULL, 0));
}

static enum closeness closeness_of(const struct wp_name *name, const char *wanted,
                                   const regex_t *regex) {
    if (!strcmp(name->text, wanted) || !strcmp(name->plain, wanted))
        return SAME;
    char bare[WP_BARE_NAME_MAX];
    wp_name_bare(name->plain, bare);
    if (!strcmp(bare, wanted))
        return SAME_BARE_NAME;
    size_t length = strlen(bare), end = strlen(wanted);
    if (length > end && strchr(":./", bare[length - end - 1]) &&
        !strcmp(bare + length - end, wanted))
        return SAME_END;
    bool matches = regex && (wp_pattern_matches(regex, name) || !regexec(regex, bare, 0, NULL, 0));
    return matches ? MATCHES_PATTERN : UNLIKE;
}

static void find_shares(struct wp_stacks *stacks, double *shares) {
    const struct wp_profile *profile = stacks->profile;
    size_t count = stacks->names.count;
    struct tally {
        size_t last_sample;
        double sum;
    } *tallies = wp_stacks_calloc(stacks, count, sizeof *tallies);
    for (size_t column = 0; tallies && column < profile->column_count; column++) {
        double whole = 0;
        memset(tallies, 0, count * sizeof *tallies);
        for (size_t sample = 0; sample < profile->samples.count; sample++) {
            double value = fabs((double)wp_sample_values(profile, sample)[column]);
            whole += value;
            for (size_t i = value > 0 ? wp_stacks_load(stacks, sample) : 0; i--;) {
                struct tally *tally = &tallies[stacks->sites.items[stacks->stack[i]].name];
                tally->sum += tally->last_sample == sample + 1 ? 0 : value;
                tally->last_sample = sample + 1;
            }
        }
        for (size_t name = 1; whole > 0 && name < count; name++)
            shares[name] = fmax(shares[name], tallies[name].sum / whole);
    }
    free(tallies);
}

static int compare_matches(const void *left, const void *right) {
    const struct wp_match *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share)
               ?: (a->name > b->name) - (a->name < b->name);
}

static int fail_to_match(const struct wp_stacks *stacks, const char *wanted,
                         struct wp_error *error) {
    struct wp_buffer advice = {0};
    wp_put_nearest_names(&advice, stacks, wanted, "; `--sort total -n 100` lists those that have");
    int result = wp_fail(error, ENOENT, "no function like '%s' has any samples%s", wanted,
                         advice.failed ? "" : advice.data);
    wp_buffer_free(&advice);
    return result;
}

int wp_matches_find(wp_matches *matches, struct wp_stacks *stacks, const char *wanted,
                    struct wp_error *error) {
    regex_t regex;
    /* "operator[]" and "f(int" are no patterns, but may be names or near to some. */
    bool is_pattern = !wp_pattern_compile(&regex, "", wanted, NULL);
    double *shares = wp_stacks_calloc(stacks, stacks->names.count, sizeof *shares);
    if (shares)
        find_shares(stacks, shares);
    enum closeness best = MATCHES_PATTERN;
    *matches = (wp_matches){0};
    for (uint32_t id = 1; shares && id < stacks->names.count; id++) {
        const struct wp_name *name = &stacks->names.items[id];
        enum closeness closeness = shares[id] > 0 && !name->is_group
                                       ? closeness_of(name, wanted, is_pattern ? &regex : NULL)
                                       : UNLIKE;
        if (closeness > best) {
            best = closeness;
            matches->count = 0;
        }
        if (closeness == best)
            stacks->failed |= !wp_vec_push(matches, (struct wp_match){id, shares[id]});
    }
    free(shares);
    if (is_pattern)
        regfree(&regex);
    if (!matches->count)
        return fail_to_match(stacks, wanted, error);
    qsort(matches->items, matches->count, sizeof *matches->items, compare_matches);
    return 0;
}

static bool is_same_letter(char a, char b) {
    return a == b || ((a ^ b) == ' ' && (a | ' ') >= 'a' && (a | ' ') <= 'z');
}

/* The fewest slips that turn `wanted` into any part of `name`. Swapping two letters is one. */
static size_t slips_between(const char *wanted, size_t length, const char *name) {
    uint8_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t i = 0; i <= length; i++)
        rows[0][i] = (uint8_t)i;
    size_t fewest = length;
    for (size_t k = 1; name[k - 1]; k++) {
        uint8_t *row = rows[k % 3], *last = rows[(k + 2) % 3], *earlier = rows[(k + 1) % 3];
        for (size_t i = 1; i <= length; i++) {
            int slips = last[i - 1] + !is_same_letter(wanted[i - 1], name[k - 1]);
            slips = WP_MIN(slips, WP_MIN(last[i], row[i - 1]) + 1);
            if (i > 1 && k > 1 && wanted[i - 1] == name[k - 2] && wanted[i - 2] == name[k - 1])
                slips = WP_MIN(slips, earlier[i - 2] + 1);
            row[i] = (uint8_t)slips;
        }
        fewest = WP_MIN(fewest, (size_t)row[length]);
    }
    return fewest;
}

struct suggestion {
    size_t slips, excess; /* of two that are as near, the one nearer in length is meant */
    char bare[WP_BARE_NAME_MAX];
};

static size_t offer(struct suggestion *best, size_t count, const struct suggestion *fresh) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(best[i].bare, fresh->bare))
            return count;
    if (count && fresh->slips > best->slips)
        return count;
    size_t at = count = count && fresh->slips < best->slips ? 0 : count;
    for (; at && best[at - 1].excess > fresh->excess; at--)
        best[at] = best[at - 1];
    best[at] = *fresh;
    return WP_MIN(count + 1, (size_t)MOST_SUGGESTED);
}

void wp_put_nearest_names(struct wp_buffer *out, const struct wp_stacks *stacks, const char *wanted,
                          const char *otherwise) {
    struct suggestion best[MOST_SUGGESTED + 1], fresh;
    char typed[WP_BARE_NAME_MAX];
    wp_name_bare(wanted + (*wanted == '^'), typed);
    size_t length = WP_MIN(strcspn(typed, "$"), (size_t)LONGEST_COMPARED), count = 0;
    for (size_t id = 1; length && id < stacks->names.count; id++) {
        const struct wp_name *name = &stacks->names.items[id];
        if (name->unnamed || *name->text == '[')
            continue;
        wp_name_bare(name->plain, fresh.bare);
        fresh.slips = slips_between(typed, length, fresh.bare);
        fresh.excess = (size_t)labs((long)strlen(fresh.bare) - (long)length);
        if (fresh.slips <= length / 3)
            count = offer(best, count, &fresh);
    }
    for (size_t i = 0; i < count; i++) {
        wp_buffer_puts(out, !i ? "; did you mean " : i + 1 < count ? ", " : " or ");
        wp_put_name(out, best[i].bare, SUGGESTION_WIDTH);
    }
    wp_buffer_puts(out, count ? "?" : otherwise);
}
