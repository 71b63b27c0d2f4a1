#include "reader/analysis/warnings.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/endings.h"
#include "reader/analysis/label_groups.h"
#include "reader/analysis/states.h"
#include "reader/text/text.h"

/* Below this, a share of a half is uncertain by more than ten points. */
enum { FEW_SAMPLES = 100 };
#define SYMBOLIZE "wickprof symbolize"
#define MUCH_UNNAMED 0.1
#define MUCH_TRUNCATED 0.05
#define MUCH_UNSAMPLED 0.1
#define MUCH_IN_LOCKSTEP 0.2

const char *wp_program_name(const struct wp_profile *profile) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_PROGRAM), program = 0;
    bool several = false;
    for (size_t i = 1; key && i < profile->labels.count; i++) {
        if (profile->labels.items[i].key == key) {
            program = program ? program : profile->labels.items[i].text;
            several |= program != profile->labels.items[i].text;
        }
    }
    const char *file = "";
    if (profile->mappings.count > 1)
        file = wp_base_name(wp_profile_string(profile, profile->mappings.items[1].file));
    /* The label is the name that the user typed, where the file may be a symbolic link's target.
     * And converted profiles list their mappings in no particular order. */
    if ((!program || several) && *file && *file != '[' && !strstr(file, ".so"))
        return file;
    return program ? wp_profile_string(profile, program) : "profile";
}

static void add_count(struct wp_phrase *extent, struct wp_stacks *stacks, const char *key,
                      const char *plural) {
    if (!wp_profile_find_string(stacks->profile, key))
        return;
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, stacks, NULL, key);
    size_t count = 0;
    bool more = false;
    for (size_t i = 0; i < parts.list.count; i++) {
        count += *parts.list.items[i].name != '\0';
        more |= !strcmp(parts.list.items[i].name, WP_OTHER);
    }
    size_t used = strlen(extent->text);
    if (count > 1)
        snprintf(extent->text + used, sizeof extent->text - used, "%s%zu%s %s", used ? ", " : "",
                 count, more ? "+" : "", plural);
    wp_label_groups_free(&parts);
}

struct wp_phrase wp_extent(struct wp_stacks *stacks) {
    struct wp_phrase extent = {""};
    double duration = (double)stacks->profile->duration_nanos;
    if (duration > 0)
        snprintf(extent.text, sizeof extent.text, "%s", wp_amount(duration, WP_NANOSECONDS).text);
    add_count(&extent, stacks, WP_LABEL_PID, "processes");
    add_count(&extent, stacks, WP_LABEL_TID, "threads");
    return extent;
}

/* How many samples are behind a column; infinite if unknown. The recorder's own figure knows
 * nothing of filters, and the period nothing of heavy samples, so the smaller one holds. */
static double samples_behind(const struct wp_profile *profile, const struct wp_measure *measure,
                             const char *key, double period) {
    double total = (double)wp_column_total(profile, measure->column) * measure->unit.scale;
    int64_t recorded = wp_comments_count(profile, key);
    double samples = period > 0 && total > 0 ? ceil(total / period) : INFINITY;
    /* A block much larger than the period is always sampled, so few of those are no loss. */
    if (measure->unit.kind == WP_UNIT_BYTES && isfinite(samples) && samples >= FEW_SAMPLES)
        return samples;
    return recorded >= 0 && total > 0 ? fmin(samples, (double)recorded) : samples;
}

static void warn_of_few(struct wp_buffer *out, const struct wp_profile *profile,
                        const struct wp_measure *measures, size_t count) {
    struct wp_unit unit = wp_unit_named(wp_profile_string(profile, profile->period_type.unit));
    double cpu = INFINITY, heap = INFINITY, period = (double)profile->period * unit.scale;
    double rate =
        unit.kind == WP_UNIT_BYTES ? period : (double)wp_comments_count(profile, "heap_rate");
    for (const struct wp_measure *measure = measures; measure < measures + count; measure++) {
        enum wp_unit_kind kind = measure->unit.kind;
        if (measure->topic == WP_TOPIC_CPU)
            cpu = samples_behind(profile, measure, "cpu_samples", unit.kind == kind ? period : 0);
        else if (!strcmp(measure->name, "samples"))
            cpu = fmin(cpu, samples_behind(profile, measure, "cpu_samples", 1));
        else if ((measure->topic == WP_TOPIC_ALLOCATED || measure->topic == WP_TOPIC_LIVE) &&
                 rate > 1 && isinf(heap))
            heap =
                samples_behind(profile, measure, "heap_samples", kind == WP_UNIT_BYTES ? rate : 0);
    }
    /* Our options are no remedy for another profiler's file. */
    bool ours = wp_comments_count(profile, "cpu_samples") >= 0 ||
                wp_comments_count(profile, "heap_samples") >= 0;
    if (cpu >= 1 && cpu < FEW_SAMPLES) /* with none, there are no shares */
        wp_warn(out, "Only %.0f %ssample%s, so shares are rough: run longer or %s.", cpu,
                ours ? "CPU " : "", cpu == 1 ? "" : "s", ours ? "raise --hz" : "sample more often");
    if (heap < FEW_SAMPLES)
        wp_warn(out, "Only %.0f heap sample%s, so sizes are rough: %s.", heap, heap == 1 ? "" : "s",
                ours ? "lower --heap-rate" : "sample more often");
}

static void warn_of_lost(struct wp_buffer *out, const struct wp_profile *profile) {
    static const struct {
        const char *key, *text;
    } losses[] = {
        {"dropped_samples",
         "samples were lost, so totals are low: raise --max-memory or sample less often."},
        {"overflowed_samples",
         "samples found the store full, and their stacks end in " WP_FRAME_OVERFLOW
         ": raise --max-memory."},
        {"ended_heaps_left_out",
         "small heaps of ended processes are left out: raise --max-labels."},
        {"lost_timestamps", "samples lost their times: raise --timestamps."},
    };
    for (size_t i = 0; i < WP_COUNT(losses); i++)
        if (wp_comments_count(profile, losses[i].key) > 0)
            wp_warn(out, "%" PRId64 " %s", wp_comments_count(profile, losses[i].key),
                    losses[i].text);
}

/* By a majority vote, the file in which stacks are cut short, or NULL. Generated code has "", or
 * its perf map. */
static const char *usual_end(const struct wp_profile *profile) {
    uint32_t marker = wp_profile_find_string(profile, WP_FRAME_TRUNCATED), leader = 0, deepest = 0;
    size_t lead = 0;
    bool some_too_deep = wp_comments_count(profile, "too_deep_samples") > 0;
    for (size_t sample = 0; some_too_deep && sample < profile->samples.count; sample++)
        deepest = WP_MAX(deepest, profile->samples.items[sample].depth);
    for (size_t sample = 0; marker && sample < profile->samples.count; sample++) {
        uint32_t depth = profile->samples.items[sample].depth;
        const uint32_t *frames = wp_sample_frames(profile, sample);
        if (depth < 2 || depth == deepest ||
            !profile->locations.items[frames[depth - 1]].line_count ||
            profile->functions.items[wp_location_lines(profile, frames[depth - 1])->function]
                    .name != marker)
            continue;
        uint32_t mapping = profile->locations.items[frames[depth - 2]].mapping;
        uint32_t file = mapping ? profile->mappings.items[mapping].file : 0;
        leader = lead ? leader : file;
        lead = file == leader ? lead + 1 : lead - 1;
    }
    const char *path = wp_profile_string(profile, leader);
    return !lead ? NULL : strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* The largest share that the marked samples have of any column; "" unless it is over `least`. */
static struct wp_phrase share_of(const struct wp_profile *profile, const bool *marked,
                                 double least) {
    struct wp_phrase phrase = {""};
    double largest = least;
    for (size_t column = 0; column < profile->column_count; column++) {
        double all = 0, part = 0;
        for (size_t sample = 0; sample < profile->samples.count; sample++) {
            double value = fabs((double)wp_sample_values(profile, sample)[column]);
            all += value;
            part += marked[sample] ? value : 0;
        }
        if (part > all * largest) {
            largest = part / all;
            snprintf(phrase.text, sizeof phrase.text, "%s of %s", wp_percent(part, all).text,
                     wp_profile_string(profile, profile->columns[column].type));
        }
    }
    return phrase;
}

static void mark_truncated(const struct wp_profile *profile, bool *marked) {
    uint32_t marker = wp_profile_find_string(profile, WP_FRAME_TRUNCATED);
    for (size_t sample = 0; marker && sample < profile->samples.count; sample++) {
        const uint32_t *frames = wp_sample_frames(profile, sample);
        for (uint32_t i = profile->samples.items[sample].depth; i-- && !marked[sample];)
            marked[sample] =
                profile->locations.items[frames[i]].line_count &&
                profile->functions.items[wp_location_lines(profile, frames[i])->function].name ==
                    marker;
    }
}

static bool are_all_asleep(const struct wp_profile *profile, const bool *marked) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_STATE);
    uint32_t sleeping = wp_profile_find_string(profile, WP_SLEEPING_TEXT);
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        const struct wp_label *state =
            marked[sample] ? wp_sample_label(profile, sample, key) : NULL;
        if (marked[sample] && (!state || state->text != sleeping))
            return false;
    }
    return true;
}

/* The recorder's counts are of all types, before any filter. So they only say whether it is worth
 * a look, and the figure comes from the samples that are shown. */
static void warn_of_truncated(struct wp_buffer *out, const struct wp_profile *profile,
                              bool *marked) {
    double all = 0, truncated = (double)wp_comments_count(profile, "truncated_samples");
    double too_deep = (double)wp_comments_count(profile, "too_deep_samples");
    for (size_t group = 0; group < WP_GROUPS; group++) {
        char key[64];
        snprintf(key, sizeof key, "%s_samples", wp_group_info[group].name);
        all += fmax((double)wp_comments_count(profile, key), 0);
    }
    if (all == 0 || truncated < all * MUCH_TRUNCATED)
        return;
    mark_truncated(profile, marked);
    struct wp_phrase share = share_of(profile, marked, MUCH_TRUNCATED);
    if (!*share.text)
        return;
    wp_buffer_printf(
        out, "%s is in stacks that are " WP_FRAME_TRUNCATED ", so callers' totals are low: ",
        share.text);
    const char *file = usual_end(profile);
    if (too_deep < 0) /* an older profile, which does not say why */
        wp_warn(out, "raise --max-depth, or build with unwind tables.");
    else if (too_deep >= truncated / 2)
        wp_warn(out, "raise --max-depth.");
    else if (file && (!*file || !fnmatch("perf-*.map", file, 0)))
        wp_warn(out, "they end in generated code, which must keep frame pointers, as Java's does "
                     "with -XX:+PreserveFramePointer.");
    else if (are_all_asleep(profile, marked))
        wp_warn(out,
                "they are sleeps, whose stacks end at a function that uses alloca or has no "
                "unwind tables%s%s.",
                file ? ", as in " : "", file ?: "");
    else
        wp_warn(out,
                "they end in code with no unwind tables%s%s. C and C++ get those from "
                "-fasynchronous-unwind-tables.",
                file ? ", as in " : "", file ?: "");
}

static struct wp_phrase count_of(const struct wp_profile *profile, const char *key) {
    struct wp_phrase phrase = {"Some"};
    if (wp_comments_count(profile, key) > 0)
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64, wp_comments_count(profile, key));
    return phrase;
}

static void warn_of_pruned(struct wp_buffer *out, const struct wp_profile *profile, bool *marked) {
    uint32_t pruned = wp_profile_find_string(profile, WP_FRAME_PRUNED);
    for (size_t sample = 0; pruned && sample < profile->samples.count; sample++) {
        uint32_t leaf =
            profile->samples.items[sample].depth ? *wp_sample_frames(profile, sample) : 0;
        marked[sample] =
            profile->locations.items[leaf].line_count &&
            profile->functions.items[wp_location_lines(profile, leaf)->function].name == pruned;
    }
    struct wp_phrase share = pruned ? share_of(profile, marked, 0) : (struct wp_phrase){""};
    if (*share.text)
        wp_warn(out,
                "%s small stacks, with %s, end in " WP_FRAME_PRUNED
                " below a caller: raise --collector-memory.",
                count_of(profile, "folded_stacks").text, share.text);
}

static void warn_of_other(struct wp_buffer *out, const struct wp_profile *profile, bool *marked) {
    enum { MOST_KEYS = 4 };
    uint32_t other = wp_profile_find_string(profile, WP_OTHER), keys[MOST_KEYS];
    struct wp_buffer names = {0};
    for (size_t sample = 0, found = 0; other && sample < profile->samples.count; sample++) {
        const struct wp_label *label = wp_sample_labels(profile, sample);
        marked[sample] = false;
        for (size_t left = profile->samples.items[sample].label_count; left--; label++) {
            marked[sample] |= label->text == other;
            size_t i = 0;
            while (i < found && keys[i] != label->key)
                i++;
            if (label->text == other && i == found && found < MOST_KEYS) {
                wp_buffer_printf(&names, "%s%s", found ? ", " : "",
                                 wp_profile_string(profile, label->key));
                keys[found++] = label->key;
            }
        }
    }
    struct wp_phrase share = names.size ? share_of(profile, marked, 0) : (struct wp_phrase){""};
    if (*share.text)
        wp_warn(out,
                "%s old or small label values (%s), with %s, read " WP_OTHER
                ": raise --max-labels.",
                count_of(profile, "folded_label_values").text, names.data, share.text);
    wp_buffer_free(&names);
}

static void warn_of_lost_detail(struct wp_buffer *out, const struct wp_profile *profile) {
    bool *marked = calloc(profile->samples.count + 1, sizeof *marked);
    if (marked) {
        warn_of_truncated(out, profile, marked);
        warn_of_pruned(out, profile, marked);
        warn_of_other(out, profile, marked);
    }
    out->failed |= !marked;
    free(marked);
}

/* Empty if several builds have that name. */
static const char *build_id_of(const struct wp_profile *profile, const char *library) {
    const char *found = NULL;
    for (size_t i = 1; *library && i < profile->mappings.count; i++) {
        const struct wp_mapping *mapping = &profile->mappings.items[i];
        const char *id = wp_profile_string(profile, mapping->build_id);
        if (strcmp(wp_base_name(wp_profile_string(profile, mapping->file)), library) != 0)
            continue;
        if (found && strcmp(found, id) != 0)
            return "";
        found = id;
    }
    return found ?: "";
}

static bool warn_of_unnamed(struct wp_buffer *out, struct wp_stacks *stacks,
                            const struct wp_measure *measure) {
    const struct wp_profile *profile = stacks->profile;
    double all = 0, unnamed = 0, lead = 0;
    const char *library = "";
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        double value = fabs((double)wp_sample_values(profile, sample)[measure->column]);
        if (value == 0)
            continue;
        size_t skip = wp_stacks_skip(stacks, wp_stacks_load(stacks, sample), measure->wrapper);
        const struct wp_name *name = wp_site_name(stacks, stacks->stack[skip]);
        all += value;
        if (!name->unnamed)
            continue;
        unnamed += value;
        /* A majority vote, which finds the library that has most of it, if one does. */
        lead += strcmp(name->library, library) ? -value : value;
        if (lead < 0) {
            library = name->library;
            lead = -lead;
        }
    }
    if (unnamed == 0 || unnamed < all * MUCH_UNNAMED)
        return false;
    const char *id = build_id_of(profile, library);
    wp_warn(out,
            "%s of %s is in code with no names%s%s%s%s%s: install its debug symbols or set "
            "DEBUGINFOD_URLS, then use `" SYMBOLIZE "`.",
            wp_percent(unnamed, all).text, measure->name, *library ? ", as in " : "", library,
            *id ? " (build id " : "", id, *id ? ")" : "");
    return true;
}

static const char *thread_of(const struct wp_profile *profile, size_t sample) {
    uint32_t key = wp_profile_find_string(profile, WP_LABEL_THREAD);
    for (size_t i = 0; key && i < profile->samples.items[sample].label_count; i++)
        if (wp_sample_labels(profile, sample)[i].key == key)
            return wp_profile_string(profile, wp_sample_labels(profile, sample)[i].text);
    return NULL;
}

static void warn_of_unsampled(struct wp_buffer *out, struct wp_stacks *stacks,
                              const struct wp_measure *measure) {
    const struct wp_profile *profile = stacks->profile;
    if (!wp_profile_find_string(profile, WP_FRAME_UNSAMPLED))
        return;
    double all = (double)wp_column_total(profile, measure->column), unsampled = 0;
    double in_threads = 0, most = 0;
    const char *busiest = NULL;
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        wp_stacks_load(stacks, sample);
        if (strcmp(wp_site_name(stacks, stacks->stack[0])->text, WP_FRAME_UNSAMPLED) != 0)
            continue;
        double value = (double)wp_sample_values(profile, sample)[measure->column];
        const char *thread = thread_of(profile, sample);
        unsampled += value;
        in_threads += thread ? value : 0;
        if (thread && value > most) {
            most = value;
            busiest = thread;
        }
    }
    if (all <= 0 || unsampled < all * MUCH_UNSAMPLED)
        return;
    if (busiest && in_threads > unsampled / 2)
        wp_warn(out,
                "%s of cpu is " WP_FRAME_UNSAMPLED ", mostly in threads that take no signal, such "
                "as %s: try --driver perf.",
                wp_percent(unsampled, all).text, busiest);
    else
        wp_warn(out,
                "%s of cpu is " WP_FRAME_UNSAMPLED ", as in starting and ending processes and "
                "threads, in programs that take no preload, or in a loop that the kernel's ticks "
                "miss: try --driver perf.",
                wp_percent(unsampled, all).text);
}

static void warn_of_lockstep(struct wp_buffer *out, const struct wp_profile *profile) {
    double in_lockstep = (double)wp_comments_count(profile, "lockstep_samples");
    double all = (double)wp_comments_count(profile, "cpu_samples");
    if (in_lockstep > 0 && in_lockstep >= all * MUCH_IN_LOCKSTEP)
        wp_warn(out, "A loop keeps step with the kernel's tick, so the shares of cpu cannot be "
                     "trusted. perf's clock would get them right: `wickprof doctor` says if it can "
                     "be had.");
}

static void warn_of_stuck(struct wp_buffer *out, struct wp_stacks *stacks,
                          const struct wp_measure *measure) {
    struct wp_label_groups parts;
    wp_label_groups_divide(&parts, stacks, measure, "");
    int64_t stuck = 0;
    for (size_t i = 0; i < parts.list.count && !stuck; i++) {
        struct wp_states states;
        wp_states_find(&states, stacks, measure, &parts.list.items[i]);
        if ((stuck = states.stuck))
            wp_warn(out,
                    "%" PRId64 " thread%s waited over a second for a lock, and had not got it. The "
                    "mutex type would say who has it.",
                    stuck, stuck == 1 ? "" : "s");
        wp_states_free(&states);
    }
    wp_label_groups_free(&parts);
}

void wp_put_comment_warnings(struct wp_buffer *out, const struct wp_profile *profile) {
    for (size_t i = 0; i < profile->comments.count; i++) {
        const char *comment = wp_profile_string(profile, profile->comments.items[i]);
        if (!strncmp(comment, WP_COMMENT_WARNING, strlen(WP_COMMENT_WARNING)))
            wp_warn(out, "%s", comment + strlen(WP_COMMENT_WARNING));
    }
}

void wp_put_warnings(struct wp_buffer *out, struct wp_stacks *stacks, bool live) {
    const struct wp_profile *profile = stacks->profile;
    wp_put_comment_warnings(out, profile);
    /* The symbolizer knows why code has no names, so its warning is the better one. */
    bool said = out->size && memmem(out->data, out->size, SYMBOLIZE, strlen(SYMBOLIZE));
    struct wp_measure measures[WP_MAX_COLUMNS];
    size_t count = wp_measures_list(profile, measures);
    struct wp_program_ending ending = wp_ending_of(profile);
    if (ending.has_crashed)
        wp_warn(out, "The program %s, so the profile ends there.", ending.text);
    if (!live)
        warn_of_few(out, profile, measures, count);
    warn_of_lost(out, profile);
    warn_of_lost_detail(out, profile);
    for (size_t i = 0; i < count && !stacks->failed; i++) {
        /* Waits are mostly idle threads, whose names matter little beside other types. */
        if (!i ||
            (!wp_measure_is_wait(&measures[i]) && !wp_measure_is_aside(profile, &measures[i])))
            said = said || warn_of_unnamed(out, stacks, &measures[i]);
        if (measures[i].topic == WP_TOPIC_CPU) {
            warn_of_lockstep(out, profile);
            warn_of_unsampled(out, stacks, &measures[i]);
        }
        if (measures[i].topic == WP_TOPIC_THREADS &&
            wp_profile_find_column(profile, wp_type_info[WP_OPEN_WAITS].name) < 0)
            warn_of_stuck(out, stacks, &measures[i]);
    }
    stacks->failed |= out->failed;
}
