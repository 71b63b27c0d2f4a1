#include "reader/analysis/warning_codes.h"

#include <string.h>

#include "reader/text/text.h"

/* Profiles hold their warnings as sentences, so those are all that there is to go by. The first
 * pattern that matches holds. One stays here for as long as stored profiles may have its words. */
static const struct {
    const char *code, *pattern;
} codes[] = {
    {"no_match", "No function matches *"},
    {"no_match", "No sample has the label *"},
    {"no_samples", "No sample *"},
    {"no_samples", "There is no CPU time at all*"},
    {"no_names", "no names for *"},
    {"no_lines", "No lines are known for *"},
    {"source_missing", "The source * is missing*"},
    {"source_changed", "The source * is newer than *"},
    {"source_changed", "The source * ends at line *"},
    {"source_refused", "The source *"},
    {"crashed", "The program *, so the profile ends there."},
    {"endings_differ", "The program * may not have done the same work."},
    {"out_of_memory", "The kernel killed *"},
    {"out_of_memory", "This was saved as the program grew*"},
    {"long_wait", "* waited over a second for a lock*"},
    {"sleeps_unseen", "Sleeps have no stacks*"},
    {"few_samples", "Only * so shares are rough*"},
    {"few_samples", "Only * so sizes are rough*"},
    {"few_samples", "Too few samples to tell *"},
    {"noisy_machine", "A change of under *"},
    {"noisy_machine", "All functions changed alike *"},
    {"unknown_error", "The sampling error is unknown*"},
    {"types_differ", "Not compared, as the other has none*"},
    {"types_differ", "The merged files have different sample types*"},
    {"process_chosen", "Of * processes, *: choose with --label."},
    {"event_chosen", "Only the first *, was read. *"},
    {"lockstep", "A loop keeps step *"},
    {"timer_used", "clock=perf is not permitted *"},
    {"range_inexact", "Dumps count whole*"},
    {"range_inexact", "Samples with no timestamp *"},
    {"range_inexact", "Some samples are left out, because their file *"},
    {"range_inexact", "The times that are kept are coarser *"},
    {"heap_was_larger", "The live heap is that of the last dump*"},
    {"files_left_out", "Left out *"},
    {"files_left_out", "Some dumps of one run overlap *"},
    {"names_changed", "Some stacks changed their names *"},
    {"input_doubtful", "Every line ends in two numbers*"},
    {"wrappers_shown", "Too many functions match --wrapper*"},
    {"wrappers_shown", "The file names frames to hide *"},
    {"leaks_incomplete", "This profile holds no scan for leaks*"},
    {"leaks_incomplete", "The scan for leaks *"},
    {"leaks_incomplete", "* scanned for leaks*"},
    {"no_collector", "no collector can run here*"},
    {"samples_lost", "perf could not keep up *"},
    {"samples_lost", "some threads have no CPU samples*"},
    {"samples_lost", "The first samples of a child process *"},
    {"samples_lost", "Only threads that hold the GIL *"},
    {"samples_lost", "* samples were lost*"},
    {"samples_lost", "* samples whose process is no longer known *"},
    {"times_lost", "* samples lost their times*"},
    {"no_samples", "* took no samples. *"},
    {"no_names", "* is in code with no names*"},
    {"no_names", "* addresses are outside the file's memory map *"},
    {"truncated", "* stacks that are [truncated]*"},
    {"unsampled", "* of cpu is [unsampled]*"},
    {"store_full", "Some mappings have no stack*"},
    {"store_full", "*[overflow]*"},
    {"pruned", "*[pruned]*"},
    {"labels_folded", "*: raise --max-labels."},
    {"pages_not_examined", "*[not examined]*"},
    {"processes_missing", "* missing from this profile*"},
    {"processes_missing", "*, so no library can be preloaded into it*"},
    {"processes_missing", "*; use a wickprof built for that*"},
    {"heap_hidden", "* inside the executable*"},
    {"heap_hidden", "*, which no hook sees*"},
    {"ended_early", "recording ended early *"},
    {"ended_early", "wall and threads stopped early *"},
    {"ended_early", "a process installed a seccomp filter *"},
    {"type_off", "* is off*"},
};

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

const char *wp_warning_code(const char *warning) {
    warning = after(after(warning, "(before) "), "(after) ");
    for (size_t i = 0; i < WP_COUNT(codes); i++)
        if (wp_wildcard_matches(codes[i].pattern, warning))
            return codes[i].code;
    return "other";
}
