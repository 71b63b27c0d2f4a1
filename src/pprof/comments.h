/* The "key=number" comments that vocabulary.h lists. Ordinary code. */
#pragma once

#include "pprof/profile.h"

/* The length of the key if the comment has that form, else 0. */
size_t wp_comment_parse(const char *comment, int64_t *number);

/* A count is summed, since a merged profile may have several. Of a setting, the first that is not 0
 * holds. Both give -1 when there is none. */
int64_t wp_comments_count(const struct wp_profile *profile, const char *key);
int64_t wp_comments_setting(const struct wp_profile *profile, const char *key);
