/* POSTs to the `push` option's server, on libcurl. Ordinary code, for one thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "options/options.h"
#include "reader/net/task.h"

struct wp_client;

/* With files, it is sent as a form, and `body` is only room for one of them. */
struct wp_post {
    const char *path;
    struct wp_buffer query; /* each "name=value" is ended by a NUL, and is not escaped */
    const char *headers[2]; /* or NULL */
    struct wp_buffer body;
    struct wp_post_file {
        const char *name; /* NULL after the last */
        const struct wp_buffer *bytes;
    } files[2];
};

/* Checks the URL, credentials, headers and certificates, and connects to nothing. */
int wp_client_open(const struct wp_options *options, struct wp_client **client,
                   struct wp_error *error);
void wp_client_close(struct wp_client *client);

/* Returns the HTTP status, or a negative errno when there was none by the time limit or by the
 * task's deadline: -ECONNABORTED if the request may have arrived. Unless the status is a success,
 * `error` says what happened, with no secret. */
int wp_client_post(struct wp_client *client, const struct wp_post *post, struct wp_task *task,
                   struct wp_error *error);
