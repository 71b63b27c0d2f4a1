#include "reader/analysis/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "reader/text/text.h"

enum { LARGEST_FILE = 32 << 20, ALL_FILES = 256 << 20, LONGEST_LINE = 400, TAB = 8 };
enum { CONTEXT = 2, LONGEST_TAIL = 200 };

static const char suffixes[] =
    " c h cc cp cpp cxx c++ hh hp hpp hxx h++ tcc txx ipp tpp inl inc def ixx cppm i ii cu cuh cl "
    "ispc m mm s sx asm rs go zig d di nim odin v cr swift vala f for f77 f90 f95 f03 f08 adb ads "
    "pas pp ml hs jl l ll y yy rl re pyx pxd pxi py rb lua js mjs cjs ts java kt scala cs ";

static bool has_source_name(const char *path) {
    const char *dot = strrchr(wp_base_name(path), '.');
    if (!dot) /* as the C++ library's headers are named */
        return strstr(path, "/include/");
    char word[16];
    return snprintf(word, sizeof word, " %s ", dot + 1) < (int)sizeof word && !strchr(dot, ' ') &&
           strcasestr(suffixes, word);
}

static char *resolve_in(const char *folder, const char *rest) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, rest) < (int)sizeof path
               ? realpath(path, NULL)
               : NULL;
}

/* `rule` is FROM=FOLDER, or a folder in which ever shorter ends of the path are tried. */
static char *resolve_by(const char *rule, const char *path) {
    const char *equals = strchr(rule, '=');
    if (equals && access(rule, F_OK)) {
        size_t length = (size_t)(equals - rule);
        while (length && rule[length - 1] == '/')
            length--;
        bool applies = !strncmp(path, rule, length) && (!length || path[length] == '/');
        return applies ? resolve_in(equals[1] ? equals + 1 : ".", path + length) : NULL;
    }
    char *found = NULL;
    for (const char *rest = path; rest && !found; rest = strchr(rest + 1, '/'))
        found = resolve_in(rule, rest);
    return found;
}

static char *resolve(const struct wp_options *options, const char *path) {
    WP_LIST_EACH (rule, &options->source_path) {
        char *found = resolve_by(rule, path);
        if (found)
            return found;
    }
    return realpath(path, NULL);
}

static bool set_state(struct wp_source_file *source, const char *state, const char *problem) {
    source->state = state;
    source->problem = problem;
    return false;
}

static bool refuse_as_not_source(struct wp_source_file *source) {
    return set_state(source, "not_source", "does not look like source code, so it is not shown");
}

static bool refuse_as_unreadable(struct wp_source_file *source) {
    return set_state(source, "unreadable", "cannot be read: check its permissions");
}

static bool read_text(struct wp_source_file *source, size_t room, struct stat *status) {
    /* Merely opening a device can do harm. */
    if (!has_source_name(source->found) || stat(source->found, status) || !S_ISREG(status->st_mode))
        return refuse_as_not_source(source);
    if ((uint64_t)status->st_size > WP_MIN(room, (size_t)LARGEST_FILE))
        return set_state(source, "too_large",
                         "is not shown: the limits are 32 MiB for a file and 256 MiB for all");
    size_t size = (size_t)status->st_size;
    int fd = open(source->found, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return refuse_as_unreadable(source);
    char *text = wp_buffer_reserve(&source->text, size + 1);
    ssize_t got = text ? pread(fd, text, size, 0) : -1;
    close(fd);
    if (got < 0)
        return refuse_as_unreadable(source);
    wp_buffer_commit(&source->text, (size_t)got);
    return !memchr(text, 0, (size_t)got) || refuse_as_not_source(source);
}

/* Compilers end a line at LF, CRLF or CR. */
static void split_lines(struct wp_source_file *source) {
    char *text = source->text.data;
    for (char *at = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3); *at;) {
        if (!wp_vec_push(&source->starts, (uint32_t)(at - text))) {
            source->text.failed = true;
            return;
        }
        char *end = at + strcspn(at, "\r\n");
        at = end + (*end != '\0') + (*end == '\r' && end[1] == '\n');
        *end = '\0';
    }
    source->line_count = (int32_t)source->starts.count;
}

static double nanoseconds(struct timespec time) {
    return (double)time.tv_sec * WP_SECOND + (double)time.tv_nsec;
}

/* The binary may have been rebuilt since, or be elsewhere, so the profile's time counts too. */
static void judge_age(struct wp_source_file *source, const struct wp_profile *profile,
                      double changed) {
    struct stat binary;
    if (!stat(wp_profile_string(profile, source->binary), &binary) &&
        changed > nanoseconds(binary.st_mtim))
        set_state(source, "newer_than_binary",
                  "is newer than the binary, so its lines may have moved");
    else if (profile->time_nanos > 0 && changed > (double)profile->time_nanos)
        set_state(source, "newer_than_profile",
                  "is newer than the profile, so its lines may have moved");
    else
        set_state(source, "found", "");
}

static void load(struct wp_source_files *files, struct wp_source_file *source) {
    const struct wp_profile *profile = files->stacks->profile;
    struct stat status;
    source->path = wp_profile_string(profile, source->file);
    errno = 0;
    if (!*source->path || strlen(source->path) >= PATH_MAX ||
        !(source->found = resolve(files->options, source->path))) {
        if (errno == EACCES)
            refuse_as_unreadable(source);
        else
            set_state(source, "missing", "is missing: say where it is with --source-path");
        return;
    }
    source->path = source->found;
    if (read_text(source, ALL_FILES - WP_MIN(files->bytes, (size_t)ALL_FILES), &status)) {
        split_lines(source);
        judge_age(source, profile, nanoseconds(status.st_mtim));
    }
    files->bytes += source->text.size + source->starts.count * sizeof *source->starts.items;
    files->stacks->failed |= source->text.failed;
}

const struct wp_source_file *wp_source_file_of(struct wp_source_files *files, uint32_t name,
                                               uint32_t file) {
    static const struct wp_source_file none = {.path = "", .state = "missing", .problem = ""};
    uint32_t binary = files->stacks->names.items[name].binary;
    uint64_t hash = wp_hash_word(file, binary);
    struct wp_index_search search = wp_index_search(&files->index, hash);
    for (uint32_t id; (id = wp_index_next(&search));)
        if (files->list.items[id - 1]->file == file && files->list.items[id - 1]->binary == binary)
            return files->list.items[id - 1];
    struct wp_source_file *source = calloc(1, sizeof *source);
    if (!source || !wp_vec_push(&files->list, source)) {
        free(source);
        files->stacks->failed = true;
        return &none;
    }
    files->stacks->failed |= !wp_index_add(&files->index, hash, (uint32_t)files->list.count);
    source->file = file;
    source->binary = binary;
    load(files, source);
    return source;
}

void wp_source_files_free(struct wp_source_files *files) {
    for (size_t i = 0; i < files->list.count; i++) {
        struct wp_source_file *source = files->list.items[i];
        free(source->found);
        free(source->starts.items);
        wp_buffer_free(&source->text);
        free(source);
    }
    free(files->list.items);
    wp_index_free(&files->index);
}

static const char *text_of(const struct wp_source_file *source, int32_t line) {
    return line < 1 || line > source->line_count
               ? ""
               : source->text.data + source->starts.items[line - 1];
}

void wp_put_source_line(struct wp_buffer *out, const struct wp_source_file *source, int32_t line) {
    const char *text = text_of(source, line);
    int column = 0;
    for (struct wp_character c; *text && column < LONGEST_LINE; text += c.size) {
        c = wp_character_at(text);
        int width = *text == '\t' ? TAB - column % TAB : 1;
        if (*text == '\t' || *text == '\f')
            wp_buffer_printf(out, "%*s", width, "");
        else if (c.is_safe)
            wp_buffer_append(out, text, c.size);
        else
            wp_buffer_puts(out, WP_REPLACEMENT);
        column += width;
    }
    if (*text)
        wp_buffer_puts(out, "..");
}

static size_t indent_of(const char *text) {
    return strspn(text, " \t");
}

static bool is_blank(const char *text) {
    return !text[indent_of(text)];
}

/* Debug information does not say where a function ends. A closing brace that is no deeper than the
 * function's first line does, and so does the start of something else after a blank line. */
static int32_t end_of(const struct wp_source_file *source, int32_t first, int32_t last) {
    size_t depth = indent_of(text_of(source, first));
    for (int32_t line = last; line <= source->line_count && line - last < LONGEST_TAIL; line++) {
        const char *text = text_of(source, line);
        size_t indent = indent_of(text), length = strlen(text);
        if (indent >= length || indent > depth || text[indent] == '#' || text[length - 1] == ':')
            continue;
        if (line > last && text[indent] != '}' && is_blank(text_of(source, line - 1)))
            return WP_MAX(last, line - 2);
        if (text[indent] == '}' || text[length - 1] == '}')
            return line;
    }
    return last < source->line_count ? WP_MIN(last + CONTEXT, source->line_count) : last;
}

struct wp_line_range wp_function_range(const struct wp_source_files *files,
                                       const struct wp_source_file *source, uint32_t name,
                                       struct wp_line_range sampled) {
    const struct wp_name *function = &files->stacks->names.items[name];
    if (sampled.first < 1 || sampled.first > source->line_count)
        return sampled;
    if (function->file == source->file && function->start_line > 0 &&
        function->start_line <= sampled.first)
        return (struct wp_line_range){function->start_line,
                                      end_of(source, function->start_line, sampled.last)};
    return (struct wp_line_range){WP_MAX(sampled.first - CONTEXT, 1),
                                  sampled.last < source->line_count
                                      ? WP_MIN(sampled.last + CONTEXT, source->line_count)
                                      : sampled.last};
}
