#include "reader/analysis/endings.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "pprof/comments.h"
#include "pprof/vocabulary.h"

static const struct {
    int number;
    bool is_crash;
    const char *name;
} signals[] = {
    {SIGABRT, true, "SIGABRT"},  {SIGSEGV, true, "SIGSEGV"},  {SIGBUS, true, "SIGBUS"},
    {SIGILL, true, "SIGILL"},    {SIGFPE, true, "SIGFPE"},    {SIGTRAP, true, "SIGTRAP"},
    {SIGSYS, true, "SIGSYS"},    {SIGKILL, false, "SIGKILL"}, {SIGTERM, false, "SIGTERM"},
    {SIGINT, false, "SIGINT"},   {SIGHUP, false, "SIGHUP"},   {SIGQUIT, false, "SIGQUIT"},
    {SIGPIPE, false, "SIGPIPE"},
};

struct wp_program_ending wp_ending_of(const struct wp_profile *profile) {
    int64_t signal = wp_comments_setting(profile, WP_COMMENT_SIGNAL);
    int64_t status = wp_comments_setting(profile, WP_COMMENT_EXIT_STATUS);
    struct wp_program_ending ending = {.is_known = signal > 0 || status >= 0,
                                       .has_failed = signal > 0 || status > 0,
                                       .status = signal > 0 ? -1 : status,
                                       .signal = signal > 0 ? signal : -1};
    if (signal > 0)
        snprintf(ending.text, sizeof ending.text, "died of signal %" PRId64, signal);
    else if (status >= 0)
        snprintf(ending.text, sizeof ending.text, "exited with status %" PRId64, status);
    for (size_t i = 0; i < WP_COUNT(signals); i++) {
        if (signals[i].number == signal) {
            snprintf(ending.text, sizeof ending.text, "died of %s", signals[i].name);
            ending.has_crashed = signals[i].is_crash;
        }
    }
    return ending;
}
