#include "reader/output/output_names.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/output_file.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"

bool wp_output_has(const char *pattern, char letter) {
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (pattern[1] == letter)
            return true;
    return false;
}

static bool is_stream(const char *path, bool was_relative) {
    return wp_file_descriptor_named(path) >= 0 ||
           (!was_relative && (!strncmp(path, "/proc/", 6) ||
                              (!strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9) != 0)));
}

/* Where ".pb.gz" or ".svg" begins, or the end. */
static const char *suffix_of(const char *pattern) {
    const char *end = pattern + strlen(pattern), *dot = strrchr(pattern, '.');
    if (!dot || strpbrk(dot, "/%"))
        return end;
    const struct wp_format *format;
    const char *both = wp_compressed_suffix(pattern, &format);
    return both && (!format->is_binary || !strcmp(both, ".pb.gz")) ? both : dot;
}

static bool put_field(struct wp_buffer *out, char letter, const struct wp_naming *naming,
                      unsigned number) {
    char text[32];
    struct tm utc;
    switch (letter) {
    case 'p':
        wp_buffer_printf(out, "%d", (int)naming->pid);
        return true;
    case 'n':
        wp_buffer_printf(out, "%u", number);
        return true;
    case 'e':
        for (const char *c = naming->program; *c; c++)
            wp_buffer_putc(out, *c == '/' ? '_' : *c);
        return true;
    case 't':
        strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &utc));
        wp_buffer_puts(out, text);
        return true;
    case '%':
        wp_buffer_putc(out, '%');
        return true;
    default:
        return false;
    }
}

int wp_output_name(const char *pattern, const struct wp_naming *naming, unsigned number,
                   char path[static PATH_MAX], struct wp_error *error) {
    struct wp_buffer out = {0};
    if (naming->directory && *pattern != '/' && strcmp(pattern, "-") != 0)
        wp_buffer_printf(&out, "%s/", naming->directory);
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", out.size ? out.data : "", pattern);
    const char *suffix =
        is_stream(out.size ? whole : pattern, out.size) ? NULL : suffix_of(pattern);
    int result = 0;
    for (const char *at = pattern; !result; at++) {
        if (at == suffix && naming->needs_pid && !wp_output_has(pattern, 'p'))
            wp_buffer_printf(&out, ".%d", (int)naming->pid);
        if (at == suffix && naming->needs_number && !wp_output_has(pattern, 'n'))
            wp_buffer_printf(&out, ".%u", number);
        if (at == suffix && naming->taken)
            wp_buffer_printf(&out, "-%u", naming->taken + 1);
        if (!*at)
            break;
        if (*at != '%')
            wp_buffer_putc(&out, *at);
        else if (!put_field(&out, *++at, naming, number))
            result = wp_fail(error, EINVAL, "output '%s' has a bad %%; choose from %s", pattern,
                             "%p (pid), %n (dump number), %e (program), %t (time), %%");
    }
    if (!result && (out.failed || !out.size || out.size >= PATH_MAX))
        result = wp_fail(error, out.failed ? ENOMEM : EINVAL, "output '%s' gives no usable name",
                         pattern);
    if (!result)
        snprintf(path, PATH_MAX, "%s", out.data);
    wp_buffer_free(&out);
    return result;
}

void wp_output_wildcard(const char *pattern, struct wp_buffer *out) {
    const char *suffix = suffix_of(pattern);
    for (const char *at = basename(pattern);; at++) {
        if (at == suffix)
            wp_buffer_putc(out, '*');
        if (!*at)
            return;
        if (*at == '%' && at[1] && *++at != '%')
            wp_buffer_puts(out, *at == 'e' ? "*" : "[0-9]*");
        else
            wp_buffer_printf(out, "\\%c", *at);
    }
}

unsigned wp_output_highest_number(const char *pattern, const struct wp_naming *naming) {
    enum { MOST_DIGITS = 9 };
    /* The number begins where the names for two numbers first differ. */
    char first[PATH_MAX], other[PATH_MAX];
    if (wp_output_name(pattern, naming, 1, first, NULL) ||
        wp_output_name(pattern, naming, 2, other, NULL))
        return 0;
    const char *name = basename(first);
    size_t before = 0;
    while (name[before] && name[before] == basename(other)[before])
        before++;
    int fd = name[before] ? wp_file_open_folder_of(naming->owner, first) : -1;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0)
            close(fd);
        return 0;
    }
    unsigned highest = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, name, before) != 0 ||
            strspn(entry->d_name + before, "0123456789") > MOST_DIGITS)
            continue;
        unsigned number = (unsigned)strtoul(entry->d_name + before, NULL, 10);
        if (number > highest && !wp_output_name(pattern, naming, number, other, NULL) &&
            !strcmp(basename(other), entry->d_name))
            highest = number;
    }
    closedir(folder);
    return highest;
}

const char *wp_output_next(const struct wp_options *options, const char *pattern) {
    if (options->output.size)
        return wp_list_next(&options->output, pattern);
    return pattern ? NULL : WP_DEFAULT_OUTPUT;
}

int wp_outputs_check(const struct wp_options *options, const struct wp_naming *naming,
                     struct wp_error *error) {
    int result = wp_filter_check(options, error);
    for (const char *pattern = NULL; !result && (pattern = wp_output_next(options, pattern));) {
        char path[PATH_MAX];
        const struct wp_format *format = NULL;
        result = wp_format_of(pattern, options, &format, error)
                     ?: wp_output_name(pattern, naming, 1, path, error)
                     ?: wp_file_check_writable(path, error);
    }
    return result;
}
