/* The processes of one collector: it takes their stores, makes room in them, sees them end, and
 * hears `wickprof dump`. Ordinary code. */
#pragma once

#include "base/output_file.h"
#include "base/vec.h"
#include "cli/common/shared_store.h"
#include "cli/run/ancestry.h"
#include "cli/run/doors.h"
#include "cli/run/viewers.h"
#include "reader/collect/collector.h"

struct wp_member {
    pid_t pid;
    struct wp_file_owner user;
    int watch; /* -1 when there are too many processes for the limit on descriptors */
    struct wp_shared_store store;
    struct wp_store_reader *reader;
    uint32_t dumps_wanted;
    bool is_exiting;
    int wait_status;                /* -1 until it is known how the process ends */
    struct wp_process_files *files; /* the owner's; it stays through an exec */
};

/* What the owner of a tree hears. All but `wants_dump` may be NULL. */
struct wp_process_tree_events {
    /* A process has joined, or has become another program. */
    void (*began)(void *owner, struct wp_member *member, int executable);
    void (*loaded)(struct wp_member *member, struct wp_loaded_library library);
    /* Its store is about to go. `how` is for the `ended` label, or NULL. */
    void (*ending)(void *owner, struct wp_member *member, const char *how, bool goes_on);
    /* Part of its store is about to be wiped. False if that has to wait. */
    bool (*catch_up)(void *member);
    /* It is the last dump if the member is exiting. */
    int (*wants_dump)(void *owner, struct wp_member *member, struct wp_error *error);
};

struct wp_process_tree {
    /* For the owner to fill in. */
    struct wp_collector *collector; /* for all of the processes together */
    const struct wp_process_tree_events *tells;
    void *owner;
    pid_t root; /* the first process */
    /* The root is our own child, whose end wp_process_tree_end_root reports. Without that link, any
     * process of our own user may join with the token. */
    bool is_parent;
    bool came_late; /* so the CPU time of a process that is waited for may be from before */

    struct wp_doors doors;
    int events;                       /* an epoll: readable when wp_process_tree_serve has work */
    WP_VEC(struct wp_member) members; /* those that are alive */
    WP_VEC(int) callers;              /* connections whose message has not come yet */
    WP_VEC(struct wp_viewer) viewers;
    struct wp_ancestry ancestry;
    uint64_t began;
    uint64_t reaped_before; /* by the root, before it took the library */
    size_t joined;          /* programs */
    int64_t expected; /* the children that ended programs had started, less those that joined */
};

int wp_process_tree_open(struct wp_process_tree *tree, struct wp_error *error);
/* Takes callers from one more listening socket, until the caller closes that. */
void wp_process_tree_listen(struct wp_process_tree *tree, int listener);
/* Stops listening, unless a process turns out to have joined at the last moment. */
bool wp_process_tree_close_if_empty(struct wp_process_tree *tree);
void wp_process_tree_close(struct wp_process_tree *tree);

struct wp_member *wp_process_tree_member(struct wp_process_tree *tree, pid_t pid);

/* Handles everything that is waiting, and does not block. True if it has left some for later. */
bool wp_process_tree_serve(struct wp_process_tree *tree);

/* Maps new libraries, makes room in stores, and looks for what no descriptor reports. Returns when
 * to do so again: in a second, or sooner while the program is young and may soon be gone. */
uint64_t wp_process_tree_tend(struct wp_process_tree *tree);

void wp_process_tree_end_root(struct wp_process_tree *tree, int status);

/* Whether a process of the tree is running that has not handed over a store, or not yet. */
bool wp_process_tree_has_strangers(struct wp_process_tree *tree);
