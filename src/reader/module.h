/* The reader, as a host loads it: a private module whose one symbol is this table. Its libraries
 * then stay out of the host's symbol scope, and out of hosts that never make a profile. */
#pragma once

#include "base/library.h"
#include "base/log.h"
#include "reader/analysis/filter.h"
#include "reader/collect/collector.h"
#include "reader/collect/frames.h"
#include "reader/collect/jemalloc_dump.h"
#include "reader/net/net.h"
#include "reader/output/dumper.h"
#include "reader/output/formats.h"
#include "reader/symbol/symbolizer.h"

/* From the folder of libwickprof.so. */
#define WP_READER_FILE "wickprof/reader.so"
#define WP_READER_SYMBOL "wick_private_reader"

// clang-format off
#define WP_READER_FUNCTIONS(X)                                                                     \
    X(wp_log_set_sink) X(wp_collector_new) X(wp_collector_source) X(wp_collector_add)              \
    X(wp_collector_tend) X(wp_collector_tend_on_read) \
    X(wp_collector_set_frame_callback) X(wp_outputs_check)                 \
    X(wp_dumper_new) X(wp_dumper_write) X(wp_dumper_keep_files) X(wp_dumper_drop_files)            \
    X(wp_dumper_write_last) X(wp_jemalloc_dump_walk) X(wp_format_named) X(wp_frames_walk)          \
    X(wp_profile_free) X(wp_filter_apply) X(wp_net_start)            \
    X(wp_net_stop) X(wp_net_answer) X(wp_net_load) \
    X(wp_cursor_open) X(wp_cursor_close) X(wp_cursor_advance) X(wp_symbolizer_load)
// clang-format on

/* The two halves share structures, so they must be of one release. */
struct wp_reader_table {
    const char *version;
    size_t options_size;
    WP_READER_FUNCTIONS(WP_LIBRARY_POINTER)
};
