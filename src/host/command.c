#include "host/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/syscall.h"

static char command[4096];
static size_t command_size;
static const char *first_title;
static size_t title_room;
static const volatile char *title; /* what ps shows: the memory of the first argument */

void wp_command_init(void) {
    long folder = wp_syscall(SYS_getcwd, command, sizeof command / 2);
    command_size = (size_t)WP_MAX(folder, 1);
    first_title = command + command_size;
    long fd = wp_syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    long size = wp_syscall(SYS_read, fd, first_title, sizeof command - command_size - 1);
    if (fd >= 0)
        wp_syscall(SYS_close, fd);
    command_size += (size_t)WP_MAX(size, 0);
    /* The kernel puts the arguments between these two, and they stay for good. */
    uintptr_t name = (uintptr_t)program_invocation_name, end = getauxval(AT_EXECFN);
    if (size > 0 && name > getauxval(AT_RANDOM) && name < end) {
        title = program_invocation_name;
        title_room = WP_MIN(end - name, (uintptr_t)WP_TITLE_SIZE - 1);
    }
}

void wp_command_enter(struct wp_store *store) {
    struct wp_writing lasting = wp_store_lasting(store);
    size_t size = WP_MIN(command_size, (size_t)store->extents.lasting_end / 16);
    store->command = wp_store_add(&lasting, WP_ENTRY_TEXT, &WP_KEY(command, size), NULL, 0);
}

void wp_command_copy_title(struct wp_store *store) {
    size_t same = 0;
    while (same < title_room && first_title[same] && title[same] == first_title[same])
        same++;
    if (same == title_room || title[same] == first_title[same])
        return;
    for (size_t i = 0; i < title_room; i++) {
        char now = title[i];
        if (atomic_load_explicit(&store->title[i], memory_order_relaxed) != now)
            atomic_store_explicit(&store->title[i], now, memory_order_relaxed);
        if (!now)
            break;
    }
}
