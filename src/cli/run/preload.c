#include "cli/run/preload.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sandbox.h"
#include "cli/common/programs.h"

static void end_variable(struct wp_buffer *out) {
    wp_buffer_putc(out, '\0');
}

static void put_option(struct wp_buffer *out, const struct wp_options *options,
                       const struct wp_option *option) {
    const void *value = (const char *)options + option->offset;
    wp_buffer_puts(out, "WICKPROF_");
    for (const char *letter = option->name; *letter; letter++)
        wp_buffer_putc(out, (char)toupper(*letter));
    wp_buffer_putc(out, '=');
    if (option->kind == WP_OPTION_TEXT) {
        wp_buffer_puts(out, value);
    } else if (option->kind == WP_OPTION_SIGNAL) {
        wp_buffer_printf(out, "%d", *(const int *)value);
    } else if (option->kind == WP_OPTION_CHOICE) {
        const char *word = option->argument;
        for (unsigned i = 0; i < *(const unsigned *)value; i++)
            word = strchr(word, '|') + 1;
        wp_buffer_append(out, word, strcspn(word, "|"));
    } else {
        wp_buffer_printf(out, "%" PRIu64 "%s", *(const uint64_t *)value,
                         option->kind == WP_OPTION_DURATION ? "ns" : "");
    }
    end_variable(out);
}

void wp_preload_settings(const struct wp_options *options, struct wp_buffer *out) {
    for (size_t i = 0; i < wp_option_count; i++)
        if (wp_option_table[i].where & WP_FOR_RECORDER)
            put_option(out, options, &wp_option_table[i]);
}

/* Puts `first` before what the variable holds. */
static void put_list(struct wp_buffer *out, const char *name, const char *first, size_t length) {
    const char *rest = getenv(name) ?: "";
    wp_buffer_printf(out, "%s=%.*s%s%s", name, (int)length, first, *rest ? ":" : "", rest);
    end_variable(out);
}

static bool is_replaced(const char *variable, const struct wp_buffer *ours) {
    size_t length = strcspn(variable, "=") + 1;
    for (size_t at = 0; at < ours->size; at += strlen(ours->data + at) + 1)
        if (!strncmp(ours->data + at, variable, length))
            return true;
    return !strncmp(variable, "WICKPROF_", strlen("WICKPROF_"));
}

static int put_library(struct wp_buffer *out, struct wp_error *error) {
    char path[PATH_MAX];
    int result = wp_find_our_library(path, error);
    if (result)
        return result;
    if (strpbrk(path, ":;$"))
        return wp_fail(error, EINVAL,
                       "the loader cannot preload %s; install it in a path without ':', ';' or '$'",
                       path);
    wp_find_either_library(path);
    bool has_space = strchr(path, ' '); /* which separates files in LD_PRELOAD, but not folders */
    if (has_space)
        put_list(out, "LD_LIBRARY_PATH", path, strlen(path) - strlen("/" WP_LIBRARY_FILE));
    /* Or a program built with AddressSanitizer would refuse to start behind us. */
    static const char any_order[] = "verify_asan_link_order=0";
    put_list(out, "ASAN_OPTIONS", any_order, strlen(any_order));
    put_list(out, "LD_PRELOAD", has_space ? WP_LIBRARY_FILE : path,
             strlen(has_space ? WP_LIBRARY_FILE : path));
    return 0;
}

int wp_preload_environment(const struct wp_options *options, const char *collector,
                           char ***environment, struct wp_error *error) {
    static struct wp_buffer ours;
    static WP_VEC(char *) variables;
    int result = put_library(&ours, error);
    if (result)
        return result;
    wp_buffer_puts(&ours, collector);
    end_variable(&ours);
    if (wp_sandbox_size) {
        static char filters[WP_SANDBOX_TEXT_MAX];
        wp_sandbox_write(filters);
        wp_buffer_printf(&ours, WP_FILTERS_VARIABLE "=%s%c", filters, '\0');
    }
    wp_preload_settings(options, &ours);

    bool ok = !ours.failed;
    for (char **variable = environ; ok && *variable; variable++)
        ok = is_replaced(*variable, &ours) || wp_vec_push(&variables, *variable);
    for (size_t at = 0; ok && at < ours.size; at += strlen(ours.data + at) + 1)
        ok = wp_vec_push(&variables, ours.data + at);
    if (!ok || !wp_vec_push(&variables, NULL))
        return wp_fail(error, ENOMEM, "there is not enough memory to start the program");
    *environment = variables.items;
    return 0;
}
