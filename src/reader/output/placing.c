#include "reader/output/placing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/log.h"
#include "reader/output/history.h"

enum { MOST_TAKEN = 100000 };

/* A name with a time is new anyway. */
static bool counts_on(const struct wp_placing *placing) {
    return (placing->naming.needs_number || wp_output_has(placing->pattern, 'n')) &&
           !wp_output_has(placing->pattern, 't');
}

bool wp_placing_is_for_one_dump(const struct wp_placing *placing) {
    return counts_on(placing) || wp_output_has(placing->pattern, 't');
}

bool wp_placing_is_serial(const struct wp_placing *placing) {
    return wp_placing_is_for_one_dump(placing) || placing->naming.needs_pid ||
           wp_output_has(placing->pattern, 'p');
}

/* Returns whether the number has changed. */
static bool pass_highest(const struct wp_placing *placing) {
    unsigned highest =
        counts_on(placing) ? wp_output_highest_number(placing->pattern, &placing->naming) : 0;
    if (highest < *placing->number)
        return false;
    *placing->number = highest + 1;
    return true;
}

void wp_placing_continue(const struct wp_placing *placing, struct wp_destination *destination) {
    char name[PATH_MAX];
    /* Children are many and their pids seldom come again, so they look only if a name is taken. */
    if (!counts_on(placing) || placing->naming.needs_pid ||
        wp_output_name(placing->pattern, &placing->naming, 0, name, NULL))
        return;
    uint64_t hash = wp_hash_bytes(0, name, strlen(name));
    if (destination->numbered != hash)
        pass_highest(placing);
    destination->numbered = hash;
}

static int write_to(const struct wp_placing *placing, struct wp_destination *destination,
                    const char *path, struct wp_file_terms terms, const struct wp_buffer *bytes,
                    struct wp_error *error) {
    struct wp_file_owner owner;
    if (placing->naming.owner) {
        owner = *placing->naming.owner;
        owner.chose_name =
            wp_output_has(placing->pattern, 'e') && strcmp(path, destination->path) != 0;
        terms.owner = &owner;
    }
    terms.own = wp_placing_is_for_one_dump(placing) ? NULL : &destination->own;
    int result = wp_file_write_on(&terms, path, bytes->data, bytes->size, error);
    if (!result)
        snprintf(destination->path, sizeof destination->path, "%s", path);
    return result;
}

static int write_serial(const struct wp_placing *placing, struct wp_destination *destination,
                        const struct wp_buffer *bytes, struct wp_error *error) {
    struct wp_naming naming = placing->naming;
    struct wp_file_terms terms = {.spares_all = true};
    for (;;) {
        char path[PATH_MAX];
        int result = wp_output_name(placing->pattern, &naming, *placing->number, path, error);
        if (result)
            return result;
        if (placing->first_program)
            terms.modified =
                wp_history_mark(placing->pattern, placing->first_program, path, bytes->size);
        result = write_to(placing, destination, path, terms, bytes, error);
        if (result != -EEXIST || (!pass_highest(placing) && ++naming.taken == MOST_TAKEN))
            return result;
    }
}

int wp_placing_write(const struct wp_placing *placing, struct wp_destination *destination,
                     const struct wp_buffer *bytes, struct wp_error *error) {
    if (wp_placing_is_serial(placing))
        return write_serial(placing, destination, bytes, error);
    char path[PATH_MAX];
    int result = wp_output_name(placing->pattern, &placing->naming, *placing->number, path, error);
    if (result)
        return result;
    struct wp_file_terms terms = {.spares_since = placing->began,
                                  .moves_aside = placing->is_default};
    if ((result = write_to(placing, destination, path, terms, bytes, error)) != -EEXIST)
        return result;

    char before[PATH_MAX];
    memcpy(before, destination->path, sizeof before);
    struct wp_placing diverted = *placing;
    diverted.naming.needs_pid = true;
    result = write_serial(&diverted, destination, bytes, error);
    if (!result && strcmp(before, destination->path) != 0)
        wp_log(WP_LOG_WARNING, "%s holds another run's profile, so this one is in %s", path,
               destination->path);
    return result;
}

bool wp_placing_rescue(const struct wp_placing *placing, struct wp_destination *destination,
                       const char *suffix, const struct wp_buffer *bytes, struct wp_error *error) {
    const char *folders[] = {placing->naming.directory, secure_getenv("TMPDIR") ?: "", "/tmp"};
    char pattern[64], path[PATH_MAX];
    snprintf(pattern, sizeof pattern, "wickprof-saved.%%p.%.*s", (int)strcspn(suffix, " "), suffix);
    struct wp_file_terms terms = {.spares_all = true, .is_private = true};
    for (size_t i = 0; i < WP_COUNT(folders); i++) {
        struct wp_naming naming = {.pid = placing->naming.pid, .directory = folders[i]};
        int result = folders[i] && !*folders[i] ? -ENOENT : -EEXIST;
        for (; result == -EEXIST && naming.taken < MOST_TAKEN; naming.taken++)
            result = wp_output_name(pattern, &naming, 0, path, NULL)
                         ?: write_to(placing, destination, path, terms, bytes, NULL);
        if (!result && error)
            wp_fail(error, 0, "%s; the profile is in %s instead", error->text, path);
        if (!result)
            return true;
    }
    return false;
}
