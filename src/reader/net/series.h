/* The labels of what is pushed, kept within Pyroscope's rules. Ordinary code. */
#pragma once

#include "base/error.h"
#include "base/index.h"
#include "options/options.h"
#include "reader/net/go_profile.h"

enum { WP_MAX_STATIC_LABELS = 16, WP_SERVICE_SIZE = 256 };

/* The words of the `push_api` option. */
enum wp_push_api { WP_API_PUSH, WP_API_INGEST };

struct wp_series {
    char service[WP_SERVICE_SIZE];
    struct wp_static_label {
        char *key, *value; /* in `text` */
    } labels[WP_MAX_STATIC_LABELS];
    size_t label_count;
    struct wp_list text;

    /* The label sets that samples have had lately. */
    struct wp_index seen;
    int64_t seen_since;
};

/* Checks and takes in `service` and `push_label`. `series` starts zeroed. */
int wp_series_init(struct wp_series *series, const struct wp_options *options, const char *program,
                   struct wp_error *error);
/* Again, for a program that may have become another. */
void wp_series_name_service(struct wp_series *series, const struct wp_options *options,
                            const char *program);
void wp_series_free(struct wp_series *series);

/* Leaves in copy->labels what the server accepts for a sample of this shape. */
void wp_series_admit(struct wp_series *series, const struct wp_go_profile *shape,
                     struct wp_copy *copy);
