/* Pieces of the JSON that several views share. Ordinary code. */
#pragma once

#include "base/buffer.h"
#include "reader/analysis/endings.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/stacks.h"

/* Appends a comma, unless an array or object has just begun. */
void wp_json_separate(struct wp_buffer *out);

/* These append members. */
void wp_json_key(struct wp_buffer *out, const char *key);
void wp_json_text(struct wp_buffer *out, const char *key, const char *text);
void wp_json_integer(struct wp_buffer *out, const char *key, int64_t value);
void wp_json_flag(struct wp_buffer *out, const char *key, bool value);
/* time_nanos, end_nanos and duration_nanos. */
void wp_json_times(struct wp_buffer *out, int64_t start, int64_t end, int64_t duration);
/* ending, exit_status and signal. */
void wp_json_ending(struct wp_buffer *out, const struct wp_program_ending *ending);
/* warnings and warning_codes. */
void wp_json_warnings(struct wp_buffer *out, const struct wp_buffer *warnings);
/* function, file, line and library. */
void wp_json_site(struct wp_buffer *out, const struct wp_stacks *stacks, uint32_t site);

/* "stack": an array of those, the leaf first. */
void wp_json_stack(struct wp_buffer *out, struct wp_stacks *stacks, size_t sample);

/* Begins an array that is a member, and an object that is an element. */
void wp_json_array(struct wp_buffer *out, const char *key);
void wp_json_element(struct wp_buffer *out);

/* Appends an array of warnings, as wp_put_warnings makes them. */
void wp_put_json_warnings(struct wp_buffer *out, const struct wp_buffer *warnings);
