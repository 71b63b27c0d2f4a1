#include "reader/net/secret.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "options/withheld.h"

enum { MAX_SECRET_SIZE = 8192 };

/* What a file has held, the newest first. Entries are never changed or freed, so that any thread
 * and any forked child can use them. */
struct reading {
    const struct reading *older;
    char *name, *path; /* as given, and in full: the program may change folder */
    char *secret;
};

static const struct reading *_Atomic readings;

static const struct reading *last_reading(const char *name) {
    const struct reading *reading = readings;
    while (reading && strcmp(reading->name, name) != 0)
        reading = reading->older;
    return reading;
}

static void remember(const char *name, const char *path, const char *secret) {
    struct reading *reading =
        malloc(sizeof *reading + strlen(name) + strlen(path) + strlen(secret) + 3);
    if (!reading)
        return;
    reading->name = (char *)(reading + 1);
    reading->path = stpcpy(reading->name, name) + 1;
    reading->secret = stpcpy(reading->path, path) + 1;
    stpcpy(reading->secret, secret);
    reading->older = readings;
    while (!atomic_compare_exchange_weak(&readings, &reading->older, reading)) {
    }
}

static int check(const char *option, const struct wp_buffer *secret, struct wp_error *error) {
    if (secret->failed)
        return wp_fail(error, ENOMEM, "out of memory");
    if (!secret->size)
        return wp_fail(error, EINVAL, "%s: the value is empty", option);
    for (size_t i = 0; i < secret->size; i++)
        if ((unsigned char)secret->data[i] < ' ' || secret->data[i] == '\x7f')
            return wp_fail(error, EINVAL, "%s: the value must be one line of text", option);
    return 0;
}

static int read_file(const char *option, const char *path, struct wp_buffer *secret,
                     struct wp_error *error) {
    int result = wp_file_read(path, MAX_SECRET_SIZE, secret, NULL);
    if (result) /* not the path: it may be a secret that happens to start with @ */
        return wp_fail(error, -result, "%s: cannot read the file named after @: %s", option,
                       wp_error_text(-result));
    while (secret->size && strchr(" \t\r\n", secret->data[secret->size - 1]))
        secret->data[--secret->size] = '\0';
    return check(option, secret, error);
}

static int follow_file(const char *option, const char *name, struct wp_buffer *secret,
                       struct wp_error *error) {
    const struct reading *last = last_reading(name);
    char folder[PATH_MAX], path[PATH_MAX + WP_LIST_MAX];
    if (last || *name == '/' || !getcwd(folder, sizeof folder))
        snprintf(path, sizeof path, "%s", last ? last->path : name);
    else
        snprintf(path, sizeof path, "%s/%s", folder, name);
    /* A pipe gives its text once, and opening it again could wait for ever. */
    struct stat status;
    bool is_spent = last && (stat(path, &status) || !S_ISREG(status.st_mode));
    int result = is_spent ? -ENOENT : read_file(option, path, secret, error);
    if (!result && (!last || strcmp(last->secret, secret->data) != 0))
        remember(name, path, secret->data);
    if (!result || !last)
        return result;
    wp_buffer_clear(secret);
    wp_buffer_puts(secret, last->secret);
    return check(option, secret, error);
}

int wp_secret_read(const char *option, const char *value, struct wp_buffer *secret,
                   struct wp_error *error) {
    wp_buffer_clear(secret);
    if (!strcmp(value, WP_WITHHELD))
        return wp_fail(
            error, EACCES,
            "%s was withheld from this process's environment; give it again, or as @FILE", option);
    if (value[0] == '@')
        return follow_file(option, value + 1, secret, error);
    wp_buffer_puts(secret, value);
    return check(option, secret, error);
}

bool wp_secret_equals(const struct wp_buffer *secret, const char *offered) {
    size_t length = strlen(offered);
    volatile unsigned char difference = length != secret->size;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(offered[i] ^ secret->data[i % secret->size]);
    return !difference;
}

static bool holds(const char *text, const char *part, size_t length) {
    return length && memmem(text, strlen(text), part, length);
}

/* A program often takes just the password as an argument and builds the rest. */
static bool reveals(const char *text, const char *value) {
    if (value[0] == '@')
        return false;
    const char *scheme_end = strstr(value, "://");
    const char *colon = strchr(scheme_end ? scheme_end + 3 : value, ':');
    const char *end = scheme_end ? strrchr(value, '@') : strchr(value, '\0');
    const char *tail = colon ? colon + 1 + strspn(colon + 1, " ") : NULL;
    return holds(text, value, strlen(value)) ||
           (tail && end && tail < end && holds(text, tail, (size_t)(end - tail)));
}

bool wp_secret_appears_in(const struct wp_options *options, const char *text) {
    for (const struct reading *reading = readings; reading; reading = reading->older)
        if (reveals(text, reading->secret))
            return true;
    for (size_t i = 0; i < wp_option_count; i++) {
        const struct wp_option *option = &wp_option_table[i];
        const void *member = (const char *)options + option->offset;
        if (!(option->where & WP_SECRET))
            continue;
        if (option->kind == WP_OPTION_TEXT && reveals(text, member))
            return true;
        if (option->kind == WP_OPTION_LIST)
            WP_LIST_EACH (item, member) {
                if (reveals(text, item))
                    return true;
            }
    }
    return false;
}
