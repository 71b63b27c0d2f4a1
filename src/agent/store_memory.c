#include "agent/store_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/link.h"
#include "agent/state.h"
#include "base/clock.h"
#include "base/futex.h"
#include "base/pages.h"
#include "base/syscall.h"
#include "host/command.h"
#include "host/modules.h"
#include "host/process.h"
#include "host/signals/dispositions.h"
#include "host/tls.h"
#include "store/bequest.h"
#include "store/unfinished_call.h"

/* Less growth is not worth a wait at a process's exit, unless it is the one that `run` started. */
enum { LEAST_ACCOUNT = 8 << 20 };
enum { SPAN_EVENTS = 16384, SHARE_OF_ADDRESS_SPACE = 16 };

/* Outside the page that a fork zeroes, so that a child can let go of its parent's. */
static void *region;
static size_t region_size;
static bool is_withdrawn;

static uint64_t limit_on(int resource) {
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    wp_syscall(SYS_prlimit64, 0, resource, NULL, limits);
    return limits[0];
}

/* Returns the descriptor of a sealed memfd that is mapped at *pages, or a negative number. */
static int map_shared(size_t size, void **pages) {
    /* `wickprof dump` learns from the name which collector to ask. */
    char name[sizeof WP_STORE_NAME + WP_SOCKET_NAME_LENGTH + 1] = WP_STORE_NAME;
    if (wp_link.kind) {
        name[sizeof WP_STORE_NAME - 1] = ':';
        memcpy(name + sizeof WP_STORE_NAME, wp_link.address.name, WP_SOCKET_NAME_LENGTH);
    }
    int fd = (int)wp_syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fd;
    if (wp_syscall(SYS_ftruncate, fd, size) ||
        wp_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        !(*pages = wp_pages_map(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd))) {
        wp_syscall(SYS_close, fd);
        return -1;
    }
    return fd;
}

bool wp_store_memory_can_be_shared(void) {
    return limit_on(RLIMIT_FSIZE) >= WP_STORE_MIN_SIZE;
}

/* Moves the parent's store out of the way of the child's, to be copied from. NULL if it cannot. */
static void *set_aside(void) {
    void *aside = wp_pages_unlisted(region_size);
    if (!aside || wp_syscall(SYS_mremap, region, region_size, region_size,
                             MREMAP_MAYMOVE | MREMAP_FIXED, aside) == (long)aside)
        return aside;
    wp_pages_free(aside, region_size);
    return NULL;
}

/* Returns the parent's store, if the child has something to take from it. */
static void *release_inherited(void) {
    if (wp_link.kind && !wp_handover_is_allowed())
        wp_store_note(region, "some children are missing from this profile, because a seccomp "
                              "filter forbids memfd_create or unix sockets.");
    void *parent = wp_tls.bequest ? set_aside() : NULL;
    /* A sample may be half done, if the fork came from a signal handler that interrupted it. */
    if (wp_tls.sampling_at || wp_tls.inside)
        wp_pages_private(region, region_size);
    else
        wp_pages_free(region, region_size);
    region = NULL;
    return parent;
}

/* So that their files can be mapped now, before an upgrade replaces them. */
static int enter_module(struct dl_phdr_info *info, size_t size, void *lasting) {
    (void)size;
    char directory[PATH_MAX];
    wp_module_in_store(
        lasting,
        &(struct wp_module){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, info->dlpi_name},
        directory);
    return 0;
}

static void describe(struct wp_store *store) {
    struct wp_writing lasting = wp_store_lasting(store);
    store->pid = wp_getpid();
    store->parent = (int32_t)wp_syscall(SYS_getppid);
    store->start_time = wp_clock(CLOCK_REALTIME);
    store->call_finisher = wp_call_finisher();
    store->keeps_times = wp_agent.options.timestamps != 0;
    store->types_ever = wp_agent.ever;
    wp_process_note_beginning(store);
    store->is_from_start = wp_agent.is_from_start;
    store->account_above = store->parent == (int32_t)wp_link.address.pid ? 0 : LEAST_ACCOUNT;
    store->writes_own_files = wp_agent.has_own_files;
    wp_dispositions_publish();
    memcpy(store->program, wp_agent.program, sizeof store->program);
    struct wp_module executable;
    if (wp_module_of_link(wp_modules_first(), &executable))
        store->executable = wp_module_in_store(&lasting, &executable, NULL);
    wp_command_enter(store);
}

static bool is_being_written(const struct wp_store *store) {
    for (size_t i = 0; i < WP_SEGMENTS; i++)
        if (store->segments[i].state % WP_SEGMENT_CLOSED)
            return true;
    return false;
}

/* Moves `fresh` to where the present store is, in one step. A long wait holds on to both the
 * address and a handle, so the generations go on from those of the old one. */
static bool replace_store(struct wp_store *fresh) {
    enum { MOST_PAUSES = 1000 };
    const struct wp_store *old = region;
    wp_store_begin_after(fresh, old);
    /* In a child, which has no store yet, the writers are its parent's. */
    for (int pauses = 0; wp_process->store && is_being_written(old); pauses++) {
        if (pauses == MOST_PAUSES)
            return false;
        wp_pause(WP_MILLISECOND);
    }
    return wp_pages_move(fresh, region_size, region);
}

void wp_store_memory_withdraw(void) {
    void *empty = region && !is_withdrawn ? wp_pages_private(NULL, region_size) : NULL;
    if (empty) {
        wp_syscall(SYS_madvise, empty, region_size, MADV_DONTDUMP);
        uint32_t events = ((const struct wp_store *)region)->extents.ring_capacity;
        if (!replace_store(wp_store_format(empty, (uint32_t)region_size, events)))
            wp_pages_free(empty, region_size);
    }
    is_withdrawn = region;
}

bool wp_store_memory_is_withdrawn(void) {
    return is_withdrawn;
}

static bool create(bool is_new_program, const struct wp_store *parent) {
    const struct wp_options *options = &wp_agent.options;
    uint64_t size = WP_MIN(options->max_memory, limit_on(RLIMIT_AS) / SHARE_OF_ADDRESS_SPACE);
    size = WP_MAX(size, (uint64_t)WP_STORE_MIN_SIZE);
    /* A memfd is a file, and one over the limit on files raises SIGXFSZ. */
    uint64_t shared_size = WP_MIN(size, limit_on(RLIMIT_FSIZE));
    bool shares = shared_size == size || (wp_link.kind && shared_size >= WP_STORE_MIN_SIZE);
    void *pages = NULL;
    int fd = shares ? map_shared(shared_size, &pages) : -1;
    size = fd < 0 ? size : shared_size;
    if (fd < 0 && !(pages = wp_pages_private(NULL, size)))
        return false;
    wp_syscall(SYS_madvise, pages, size, MADV_DONTDUMP);
    wp_store_format(pages, (uint32_t)size, (uint32_t)options->timestamps ?: SPAN_EVENTS);
    if (is_withdrawn && size != region_size)
        wp_store_begin_after(pages, region);
    if (!is_withdrawn || size != region_size || !replace_store(pages))
        region = pages;
    region_size = size;
    is_withdrawn = false;
    struct wp_store *store = region;
    bool adopted = wp_process_adopt_store(store);
    if (adopted)
        describe(store);
    /* What a forked child begins with is in its parent's account. */
    if (adopted && !is_new_program && wp_link.kind == WP_LINK_RUN &&
        (wp_agent.running & WICK_RESIDENT_SPACE))
        store->account_above += wp_link_resident_size();
    if (adopted && parent)
        wp_bequest_enter(wp_tls.bequest, parent, store);
    struct wp_writing lasting = wp_store_lasting(store);
    if (adopted && is_new_program)
        dl_iterate_phdr(enter_module, &lasting);
    if (adopted && wp_link.kind)
        wp_link_hand_over(fd, is_new_program);
    if (fd >= 0)
        wp_syscall(SYS_close, fd);
    return adopted;
}

bool wp_store_memory_create(void) {
    if (!region || is_withdrawn)
        return create(true, NULL);
    size_t parent_size = region_size;
    void *parent = release_inherited();
    bool is_made = create(false, parent);
    if (!parent)
        return is_made;
    wp_pages_free(parent, parent_size);
    /* There may have been no address space for both. */
    return is_made || (!region && create(false, NULL));
}
