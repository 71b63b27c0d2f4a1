/* The line that begins a sample of `perf script`. Ordinary code.
 *
 *     comm [pid/]tid [cpu] time: period event: more
 *
 * Any field may be missing, as long as the time is there, or the comm, the tid and the event. */
#pragma once

#include "reader/formats/scan.h"

/* What is missing is empty. */
struct wp_perf_header {
    struct wp_scan command, pid, tid, event, more;
    int64_t period;    /* -1 when there is none */
    bool is_ambiguous; /* its numbers could be any of comm, tid and period */
};

bool wp_perf_header_parse(struct wp_scan line, struct wp_perf_header *header);

/* An event without the kind of core that counted it: "cycles/u" of "cpu_atom/cycles/u". */
struct wp_scan wp_perf_event_of_any_core(struct wp_scan event);

/* Whether it is `name`, maybe with modifiers or terms, as in "cpu-clock:u" or "cpu-clock/freq=99/".
 */
bool wp_perf_event_is(struct wp_scan event, const char *name);
