#include "cli/detached/process_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/common/processes.h"
#include "cli/run/watching.h"

struct wp_process_files {
    struct wp_collector *collector;
    struct wp_store_reader *reader;
    struct wp_dumper *dumper;
    struct wp_watching watching;
    char program[64];
    struct wp_file_owner owner;
    bool is_worth_a_file; /* it is the first process, or has a sample */
};

static void release(struct wp_member *member) {
    if (member->files) {
        wp_dumper_free(member->files->dumper);
        wp_collector_free(member->files->collector);
    }
    free(member->files);
    member->files = NULL;
}

static void note_umask(struct wp_member *member) {
    int mask = wp_process_umask(member->pid);
    if (mask >= 0)
        member->files->owner.umask = mask;
}

static bool create(const struct wp_file_settings *settings, struct wp_member *member) {
    struct wp_process_files *files = member->files = calloc(1, sizeof *files);
    if (!files ||
        !(files->collector = wp_collector_new_with(settings->options, settings->symbolizer)))
        return false;
    files->is_worth_a_file = member->pid == settings->first;
    struct wp_naming naming = {.pid = member->pid,
                               .program = files->program,
                               .directory = settings->directory,
                               .needs_pid = member->pid != settings->first,
                               .owner = &files->owner};
    files->dumper = wp_dumper_new(wp_collector_source(files->collector), settings->options, &naming,
                                  settings->tree);
    return files->dumper;
}

int wp_process_files_begin(const struct wp_file_settings *settings, struct wp_member *member,
                           int executable, struct wp_error *error) {
    if (!member->files && !create(settings, member)) {
        release(member);
        return wp_fail(error, ENOMEM, "there is not enough memory to profile process %d",
                       (int)member->pid);
    }
    struct wp_process_files *files = member->files;
    files->owner = member->user;
    note_umask(member);
    memcpy(files->program, member->store.header->program, sizeof files->program - 1);
    /* %e must not lead out of its folder. */
    if (!files->program[strspn(files->program, ".")])
        strcpy(files->program, "_");
    return wp_collector_add_shared(files->collector, member->store.header, member->store.size,
                                   member->pid, executable, &files->reader, error);
}

void wp_process_files_hold(struct wp_member *member, struct wp_loaded_library library) {
    if (member->files && member->files->reader)
        wp_collector_hold(member->files->collector, member->files->reader, library);
}

bool wp_process_files_catch_up(void *member) {
    struct wp_process_files *files = ((struct wp_member *)member)->files;
    return !files || !files->reader || wp_collector_catch_up(files->collector, files->reader);
}

void wp_process_files_tend(const struct wp_file_settings *settings, struct wp_member *member,
                           size_t members) {
    if (member->files) {
        wp_collector_share_memory(member->files->collector, settings->options, members);
        wp_collector_tend(member->files->collector);
        note_umask(member);
    }
}

uint64_t wp_process_files_watch(struct wp_member *member, size_t members) {
    struct wp_process_files *files = member->files;
    if (!files || !files->reader || member->store.header->writes_own_files)
        return UINT64_MAX;
    return wp_watching_step(&files->watching, files->collector, files->dumper, members, members);
}

static int write_dump(struct wp_member *member, bool is_last, uint32_t flags,
                      struct wp_error *error) {
    struct wp_process_files *files = member->files;
    if (!files || member->store.header->writes_own_files)
        return 0;
    if (is_last && files->reader)
        wp_collector_scan_last(files->collector, files->reader);
    if (is_last && member->wait_status >= 0)
        wp_collector_note_ending(files->collector, member->wait_status);
    return is_last ? wp_dumper_write_last(files->dumper, WP_EVERY_TYPE | WP_READ_ENDED, error)
                   : wp_dumper_write(files->dumper, NULL, WP_EVERY_TYPE | flags, error);
}

int wp_process_files_write(struct wp_member *member, bool is_requested, struct wp_error *error) {
    note_umask(member);
    int result = write_dump(member, member->is_exiting, is_requested ? WP_READ_SCAN : 0, error);
    if (member->is_exiting) /* its files are free to be unmounted as soon as it has returned */
        release(member);
    return result;
}

void wp_process_files_end(struct wp_member *member, const char *how, bool goes_on, bool writes) {
    struct wp_process_files *files = member->files;
    if (!files)
        return;
    for (size_t group = 0; group < WP_GROUPS; group++)
        files->is_worth_a_file |=
            group != WP_GROUP_RESIDENT && member->store.header->samples[group];
    if (files->reader && (goes_on || !member->is_exiting))
        wp_collector_end(files->collector, files->reader, how);
    files->reader = NULL;
    struct wp_error error;
    if (writes && !goes_on && !member->is_exiting && files->is_worth_a_file &&
        write_dump(member, true, 0, &error))
        wp_log(WP_LOG_ERROR, "%s", error.text);
    if (!goes_on)
        release(member);
}
