/* The "key=number" comments that vocabulary.h lists. Ordinary code. */
#pragma once

#include "pprof/profile.h"

/* 1 if recording began in a running process, whose older blocks are not in the live heap. */
#define WP_COMMENT_ATTACHED "attached"

/* The length of the key if the comment has that form, else 0. */
size_t wp_comment_parse(const char *comment, int64_t *number);

/* A count is summed, since a merged profile may have several. Of a setting, the first that is not 0
 * holds. Both give -1 when there is none. */
int64_t wp_comments_count(const struct wp_profile *profile, const char *key);
int64_t wp_comments_setting(const struct wp_profile *profile, const char *key);

/* One that names something and is never summed, or 0. Setting it to 0 removes it. */
uint64_t wp_comments_id(const struct wp_profile *profile, const char *key);
void wp_comments_set_id(struct wp_profile *profile, const char *key, uint64_t id);
/* Whether a comment has this key and a number. */
bool wp_comment_has_key(const char *comment, const char *key);

/* Tells the user how long its scan for leaks paused the program, if it has one. */
void wp_comments_log_pause(const struct wp_profile *profile);

/* Says how the program ended, from the status that waitpid gives. */
void wp_comments_note_ending(struct wp_profile *profile, int wait_status);
