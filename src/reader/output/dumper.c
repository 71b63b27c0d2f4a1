#include "reader/output/dumper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/output_file.h"
#include "reader/analysis/filter.h"
#include "reader/output/formats.h"

enum { HIGH_DESCRIPTOR = 900 }; /* above those that a host expects to get, below the usual limit */

struct output {
    struct wp_cursor *cursor;
    char path[PATH_MAX]; /* written last */
    int kept;            /* 0 for none */
    struct stat kept_identity;
};

struct wp_dumper {
    struct wp_source *source;
    const struct wp_options *options;
    struct wp_naming naming;
    unsigned dumps;
    uint64_t yields_since;         /* 0, or a time since the epoch */
    WP_VEC(struct output) outputs; /* the first serves patterns that are not in the options */
};

struct wp_dumper *wp_dumper_new(struct wp_source *source, const struct wp_options *options,
                                const struct wp_naming *naming) {
    struct wp_dumper *dumper = calloc(1, sizeof *dumper);
    if (dumper)
        *dumper = (struct wp_dumper){.source = source, .options = options, .naming = *naming};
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
        int fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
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

static bool overwrite_kept(const struct output *output, const struct wp_buffer *bytes) {
    return is_still_kept(output) && !lseek(output->kept, 0, SEEK_SET) &&
           !wp_write_all(output->kept, bytes->data, bytes->size) &&
           !ftruncate(output->kept, (off_t)bytes->size);
}

void wp_dumper_yield(struct wp_dumper *dumper, uint64_t since) {
    dumper->yields_since = since;
}

static bool is_newer(const char *path, uint64_t time) {
    struct stat status;
    return time && !stat(path, &status) && S_ISREG(status.st_mode) &&
           wp_nanoseconds(status.st_mtim) > time;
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
    int result = source->read(source, delta ? output->cursor : NULL, types, profile, error)
                     ?: wp_filter_apply(profile, dumper->options, error);
    if (result) {
        wp_profile_free(*profile);
        *profile = NULL;
    }
    return result;
}

static int write_output(struct wp_dumper *dumper, struct output *output, const char *pattern,
                        uint32_t types, struct wp_profile **profile, struct wp_error *error) {
    const struct wp_options *options = dumper->options;
    struct wp_naming naming = dumper->naming;
    if (output == dumper->outputs.items) /* the caller named the file, now */
        naming = (struct wp_naming){.pid = naming.pid, .program = naming.program};
    else
        naming.needs_number = options->delta && !strstr(pattern, "%t");
    struct wp_file_owner owner;
    if (naming.owner) {
        owner = *naming.owner;
        naming.owner = &owner;
    }
    char path[PATH_MAX];
    const struct wp_format *format = NULL;
    struct wp_buffer bytes = {0};
    int result = wp_format_of(pattern, options, &format, error)
                     ?: wp_output_name(pattern, &naming, dumper->dumps, path, error);
    if (!result && options->delta && output != dumper->outputs.items &&
        !strcmp(path, output->path)) { /* two in one second */
        naming.needs_number = true;
        result = wp_output_name(pattern, &naming, dumper->dumps, path, error);
    }
    owner.chose_name = !result && strstr(pattern, "%e") && strcmp(path, output->path) != 0;
    if (!result && is_newer(path, dumper->yields_since))
        return 0;
    result = result ?: read_profile(dumper, output, types, profile, error)
                    ?: format->write(*profile, options, &bytes, error);
    if (!result && !(result = wp_file_write_for(naming.owner, path, bytes.data, bytes.size, error)))
        memcpy(output->path, path, sizeof path);
    else if (bytes.size && !bytes.failed && overwrite_kept(output, &bytes))
        result = 0;
    wp_buffer_free(&bytes);
    if (!result && options->delta)
        wp_cursor_advance(output->cursor);
    if (!result && strcmp(output->path, "-") != 0)
        wp_log(WP_LOG_INFO, "wrote %s", output->path);
    return result;
}

int wp_dumper_write(struct wp_dumper *dumper, const char *pattern, uint32_t types,
                    struct wp_error *error) {
    struct wp_profile *profile = NULL;
    struct wp_error later;
    int first_result = 0;
    dumper->dumps++;
    size_t index = pattern ? 0 : 1;
    for (const char *next = pattern ?: wp_output_next(dumper->options, NULL); next;
         next = pattern ? NULL : wp_output_next(dumper->options, next), index++) {
        struct wp_error *cause = first_result ? &later : error;
        int result =
            wp_vec_extend_to(&dumper->outputs, index + 1)
                ? write_output(dumper, &dumper->outputs.items[index], next, types, &profile, cause)
                : wp_fail(cause, ENOMEM, "there is not enough memory to write %s", next);
        if (result && first_result)
            wp_log(WP_LOG_ERROR, "%s", later.text);
        first_result = first_result ?: result;
    }
    wp_profile_free(profile);
    return first_result;
}
