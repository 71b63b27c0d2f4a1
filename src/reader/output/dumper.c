#include "reader/output/dumper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/output_file.h"
#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"
#include "reader/output/history.h"
#include "reader/output/placing.h"

enum {
    HIGH_DESCRIPTOR = 900, /* above those that a host expects to get, below the usual limit */
    MOST_RESCUES = 16,     /* of children, who could otherwise fill /tmp once a disk is full */
    TRIM_SLACK = 256,      /* a long history may grow by one part in this between two trims */
};

struct output {
    struct wp_cursor *cursor;
    struct wp_destination destination;
    bool is_in_place; /* the latest dump went to the pattern's folder */
    int kept;         /* 0 for none */
    struct stat kept_identity;
};

struct wp_dumper {
    struct wp_source *source;
    const struct wp_options *options;
    struct wp_naming naming;
    unsigned dumps;
    struct wp_dump_tree *tree, own_tree;
    struct wp_destination beside;          /* a checkpoint that has a name of its own */
    const struct wp_cursor *beside_cursor; /* if that is a delta, of this cursor */
    WP_VEC(struct output) outputs; /* the first serves patterns that are not in the options */
};

struct wp_dumper *wp_dumper_new(struct wp_source *source, const struct wp_options *options,
                                const struct wp_naming *naming, struct wp_dump_tree *tree) {
    struct wp_dumper *dumper = calloc(1, sizeof *dumper);
    if (dumper)
        *dumper = (struct wp_dumper){
            .source = source,
            .options = options,
            .naming = *naming,
            .tree = tree ?: &dumper->own_tree,
            .own_tree = {.first_program = naming->program, .began = wp_clock(CLOCK_REALTIME)}};
    return dumper;
}

/* The host may have closed the descriptor, and the number may be a file of its own by now. */
static bool is_still_kept(const struct output *output) {
    struct stat now;
    return output->kept && !fstat(output->kept, &now) &&
           now.st_dev == output->kept_identity.st_dev && now.st_ino == output->kept_identity.st_ino;
}

void wp_dumper_drop_files(struct wp_dumper *dumper) {
    for (size_t i = 0; i < dumper->outputs.count; i++) {
        if (is_still_kept(&dumper->outputs.items[i]))
            close(dumper->outputs.items[i].kept);
        dumper->outputs.items[i].kept = 0;
    }
}

void wp_dumper_free(struct wp_dumper *dumper) {
    if (!dumper)
        return;
    wp_dumper_drop_files(dumper);
    for (size_t i = 0; i < dumper->outputs.count; i++)
        wp_cursor_close(dumper->outputs.items[i].cursor);
    free(dumper->outputs.items);
    free(dumper);
}

size_t wp_dumper_keep_files(struct wp_dumper *dumper) {
    size_t count = 0;
    for (size_t i = 1; i < dumper->outputs.count && !dumper->options->delta; i++) {
        struct output *output = &dumper->outputs.items[i];
        int fd = open(output->destination.path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (fd >= 0) {
            if (is_still_kept(output))
                close(output->kept);
            bool is_file =
                !fstat(fd, &output->kept_identity) && S_ISREG(output->kept_identity.st_mode);
            int high = is_file ? fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR) : -1;
            output->kept = WP_MAX(high, 0);
            close(fd);
        }
        count += output->kept != 0;
    }
    return count;
}

static bool overwrite_kept(struct output *output, const struct wp_buffer *bytes) {
    if (!is_still_kept(output) || lseek(output->kept, 0, SEEK_SET) ||
        wp_write_all(output->kept, bytes->data, bytes->size) ||
        ftruncate(output->kept, (off_t)bytes->size))
        return false;
    if (!fstat(output->kept, &output->kept_identity))
        wp_own_files_add(&output->destination.own, &output->kept_identity);
    return true;
}

static int read_profile(struct wp_dumper *dumper, struct output *output, uint32_t types,
                        struct wp_profile **profile, struct wp_error *error) {
    struct wp_source *source = dumper->source;
    bool delta = dumper->options->delta;
    if (*profile && !delta) /* cumulative outputs share one */
        return 0;
    wp_profile_free(*profile);
    *profile = NULL;
    if (delta && !output->cursor && !(output->cursor = wp_cursor_open()))
        return wp_fail(error, ENOMEM, "there is not enough memory to make the profile");
    types |= delta ? WP_READ_ENDED : 0; /* no later delta would be the right one for them */
    int result = source->read(source, delta ? output->cursor : NULL, types, profile, error)
                     ?: wp_filter_apply(profile, dumper->options, error);
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}

/* One dump, on its way to each output. */
struct dump {
    const char *pattern; /* or NULL for those of the options */
    uint32_t types;
    bool is_last;
    struct wp_profile *profile;
};

/* The pattern of the output at `index`, or NULL if the dump does not go there. */
static const char *pattern_at(const struct wp_dumper *dumper, const struct dump *dump,
                              size_t index) {
    if (dump->pattern)
        return index ? NULL : dump->pattern;
    const char *pattern = wp_output_next(dumper->options, NULL);
    while (pattern && --index)
        pattern = wp_output_next(dumper->options, pattern);
    return pattern;
}

static struct wp_placing placing_of(struct wp_dumper *dumper, const struct dump *dump,
                                    const char *pattern) {
    struct wp_placing placing = {.pattern = pattern,
                                 .naming = dumper->naming,
                                 .first_program = dumper->tree->first_program,
                                 .number = &dumper->dumps};
    if (dump->pattern) { /* the caller named the file, now */
        placing.naming =
            (struct wp_naming){.pid = dumper->naming.pid, .program = dumper->naming.program};
        return placing;
    }
    placing.naming.needs_number = dumper->options->delta && !wp_output_has(pattern, 't');
    placing.is_default = !dumper->options->output.size;
    placing.began = dumper->tree->began;
    return placing;
}

static bool rescue(struct wp_dumper *dumper, const struct wp_placing *placing,
                   struct output *output, const struct wp_format *format,
                   const struct wp_buffer *bytes, struct wp_error *error) {
    return (!placing->naming.needs_pid || dumper->tree->rescues++ < MOST_RESCUES) &&
           wp_placing_rescue(placing, &output->destination, format->suffixes + 1, bytes, error);
}

static void remove_checkpoint(struct wp_dumper *dumper) {
    char *path = dumper->beside.path;
    int folder = *path ? wp_file_open_folder_of(dumper->naming.owner, path) : -1;
    if (folder >= 0) {
        unlinkat(folder, basename(path), 0);
        close(folder);
    }
    *path = '\0';
}

static int write_output(struct wp_dumper *dumper, struct dump *dump, struct output *output,
                        const char *pattern, struct wp_error *error) {
    const struct wp_options *options = dumper->options;
    struct wp_placing placing = placing_of(dumper, dump, pattern);
    const struct wp_format *format = NULL;
    struct wp_buffer bytes = {0};
    int result = wp_format_of(pattern, options, &format, error)
                     ?: read_profile(dumper, output, dump->types, &dump->profile, error)
                     ?: format->write(dump->profile, options, &bytes, error) ?: wp_compress_for(pattern, format, &bytes, error);
    bool is_made = !result;
    output->is_in_place =
        is_made && !(result = wp_placing_write(&placing, &output->destination, &bytes, error));
    if (is_made && result && overwrite_kept(output, &bytes))
        result = 0;
    /* Whoever closed a pipe has had enough. */
    bool is_saved = !result || (is_made && dump->is_last && result != -EPIPE &&
                                rescue(dumper, &placing, output, format, &bytes, error));
    wp_buffer_free(&bytes);
    if (is_saved && options->delta)
        wp_cursor_advance(output->cursor);
    /* Whatever becomes of other outputs, this history must not hold the same samples twice. */
    if (is_saved && output->cursor && output->cursor == dumper->beside_cursor)
        remove_checkpoint(dumper);
    if (!result && strcmp(output->destination.path, "-") != 0)
        wp_log(WP_LOG_INFO, "wrote %s", output->destination.path);
    return result;
}

static void trim_history(struct wp_dumper *dumper, const struct dump *dump) {
    struct wp_dump_tree *tree = dumper->tree;
    struct wp_age_and_size limits = dumper->options->keep;
    if (!limits.age && !limits.size)
        return;
    if (tree->dumps_until_trim) {
        tree->dumps_until_trim--;
        return;
    }
    struct wp_past_dumps history = {0};
    const char *pattern;
    for (size_t index = !dump->pattern; (pattern = pattern_at(dumper, dump, index)); index++) {
        const struct output *output = &dumper->outputs.items[index];
        struct wp_placing placing = placing_of(dumper, dump, pattern);
        char path[PATH_MAX];
        /* After a failure too, since the disk may be full of what is due to go. */
        if (output->is_in_place ||
            !wp_output_name(pattern, &placing.naming, dumper->dumps, path, NULL))
            wp_past_dumps_add(&history, pattern, tree->first_program,
                              output->is_in_place ? output->destination.path : path,
                              output->is_in_place && wp_placing_is_serial(&placing),
                              placing.naming.owner);
    }
    tree->dumps_until_trim = wp_past_dumps_trim(&history, limits) / TRIM_SLACK;
    if (history.failure.text[0] && !tree->has_warned_of_keep)
        wp_log(WP_LOG_WARNING, "%s", history.failure.text);
    tree->has_warned_of_keep |= history.failure.text[0] != '\0';
}

static int write_dump(struct wp_dumper *dumper, struct dump *dump, struct wp_error *error) {
    const char *pattern;
    dumper->dumps++;
    /* For all outputs first, so that they get the same number. */
    for (size_t index = !dump->pattern; (pattern = pattern_at(dumper, dump, index)); index++) {
        if (!wp_vec_extend_to(&dumper->outputs, index + 1))
            return wp_fail(error, ENOMEM, "there is not enough memory to write %s", pattern);
        struct wp_placing placing = placing_of(dumper, dump, pattern);
        wp_placing_continue(&placing, &dumper->outputs.items[index].destination);
    }
    struct wp_error later;
    int first_result = 0;
    for (size_t index = !dump->pattern; (pattern = pattern_at(dumper, dump, index)); index++) {
        int result = write_output(dumper, dump, &dumper->outputs.items[index], pattern,
                                  first_result ? &later : error);
        if (result && first_result)
            wp_log(WP_LOG_ERROR, "%s", later.text);
        first_result = first_result ?: result;
    }
    if (dump->profile)
        wp_comments_log_pause(dump->profile);
    wp_profile_free(dump->profile);
    if (!first_result && !dump->pattern)
        remove_checkpoint(dumper);
    trim_history(dumper, dump);
    return first_result;
}

int wp_dumper_write(struct wp_dumper *dumper, const char *pattern, uint32_t types,
                    struct wp_error *error) {
    return write_dump(dumper, &(struct dump){.pattern = pattern, .types = types}, error);
}

int wp_dumper_write_last(struct wp_dumper *dumper, uint32_t types, struct wp_error *error) {
    return write_dump(dumper, &(struct dump){.types = types, .is_last = true}, error);
}

static bool is_for_a_file(const struct wp_placing *placing) {
    char path[PATH_MAX];
    struct stat file;
    return !wp_output_name(placing->pattern, &placing->naming, 0, path, NULL) &&
           wp_file_descriptor_named(path) < 0 && (stat(path, &file) || S_ISREG(file.st_mode));
}

void wp_dumper_checkpoint(struct wp_dumper *dumper, uint32_t types) {
    const struct wp_options *options = dumper->options;
    struct dump dump = {.types = types | WP_READ_ENDED};
    struct wp_placing placing;
    size_t index = 0;
    do {
        const char *pattern = pattern_at(dumper, &dump, ++index);
        if (!pattern)
            return;
        placing = placing_of(dumper, &dump, pattern);
    } while (!is_for_a_file(&placing));
    if ((!options->output.size && options->push[0]) ||
        !wp_vec_extend_to(&dumper->outputs, index + 1))
        return;
    struct output *output = &dumper->outputs.items[index];
    struct wp_destination *destination = &output->destination;
    char beside[PATH_MAX];
    const struct wp_format *format = NULL;
    /* A dump stays as it was until the next: somebody may be about to copy it. */
    if (wp_placing_is_for_one_dump(&placing) || output->is_in_place) {
        snprintf(beside, sizeof beside, "%.*swickprof-growing.%%p.pb.gz",
                 (int)(basename(placing.pattern) - placing.pattern), placing.pattern);
        placing = (struct wp_placing){
            .pattern = beside, .naming = dumper->naming, .number = &dumper->dumps};
        destination = &dumper->beside;
        wp_format_named("pb.gz", &format, NULL);
    }
    struct wp_buffer bytes = {0};
    if ((format || !wp_format_of(placing.pattern, options, &format, NULL)) &&
        !read_profile(dumper, output, dump.types, &dump.profile, NULL)) {
        dumper->beside_cursor = output->cursor;
        wp_profile_add_comment(
            dump.profile, WP_COMMENT_WARNING
            "This was saved as the program grew, and no later profile followed. "
            "If it has ended, wickprof was killed with it, as when a cgroup runs "
            "out of memory, and it may have grown for a moment longer.");
        if (!format->write(dump.profile, options, &bytes, NULL) &&
            !wp_compress_for(placing.pattern, format, &bytes, NULL))
            wp_placing_write(&placing, destination, &bytes, NULL);
    }
    wp_buffer_free(&bytes);
    wp_profile_free(dump.profile);
}
