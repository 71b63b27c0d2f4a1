/* The reader of each foreign format. Ordinary code.
 *
 * A wp_is_ function looks at one of the first lines, and says whether it marks that format. A
 * wp_read_ function adds the columns and reads the whole input. */
#pragma once

#include "reader/formats/parser.h"

bool wp_is_folded(struct wp_scan line);
void wp_read_folded(struct wp_parser *parser);

/* The command's name is each stack's root, and its thread label. */
bool wp_is_perf_script(struct wp_scan line);
void wp_read_perf_script(struct wp_parser *parser);
/* With labels alone, as in wickprof's own profiles. */
void wp_read_perf_script_unrooted(struct wp_parser *parser);

bool wp_is_dtrace(struct wp_scan line);
void wp_read_dtrace(struct wp_parser *parser);

bool wp_is_bpftrace(struct wp_scan line);
void wp_read_bpftrace(struct wp_parser *parser);

/* The raw file, whose column is cpu or wall as it was recorded. */
bool wp_is_rbspy(struct wp_scan line);
void wp_read_rbspy(struct wp_parser *parser);

/* What `py-spy record -f raw -t -s` writes, as counts. Unasked, it is read as folded stacks. */
void wp_read_py_spy(struct wp_parser *parser);

bool wp_is_jemalloc_heap(struct wp_scan line);
void wp_read_jemalloc_heap(struct wp_parser *parser);

bool wp_is_gperftools_heap(struct wp_scan line);
void wp_read_gperftools_heap(struct wp_parser *parser);

/* This one is binary: `start` is the file's first bytes, and the parser must hold all of it. */
bool wp_is_gperftools_cpu(struct wp_scan start);
void wp_read_gperftools_cpu(struct wp_parser *parser);
