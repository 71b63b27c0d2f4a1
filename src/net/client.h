/* POSTs to the `push` option's server, on libcurl. Ordinary code, for one thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "net/task.h"

struct wp_client;

struct wp_post {
    struct wp_buffer path, body;
    const char *headers[2]; /* or NULL */
    char header_text[96];   /* room for one that is not static text */
};

/* Checks the URL, credentials, headers and certificates, and connects to nothing. */
int wp_client_open(const struct wp_options *options, struct wp_client **client,
                   struct wp_error *error);
void wp_client_close(struct wp_client *client);

/* Returns the HTTP status, or a negative errno when there was none by the time limit or by the
 * task's deadline. Unless the status is a success, `error` says what happened, with no secret. */
int wp_client_post(struct wp_client *client, const struct wp_post *post, struct wp_task *task,
                   struct wp_error *error);
