/* The processes under `wickprof run`: it takes their stores, sees them end, and lends a store to
 * `wickprof dump`. Ordinary code. */
#pragma once

#include "base/vec.h"
#include "collect/collector.h"
#include "store/handover.h"

struct wp_member {
    pid_t pid;
    int watch, store; /* descriptors; `watch` is -1 on kernels without pidfds */
    void *region;
    size_t size;
    struct wp_feed *feed;
};

struct wp_tree {
    struct wp_collector *collector;
    struct wp_collector_address address;
    int events; /* an epoll: readable when wp_tree_serve has work */
    int listener;
    pid_t root; /* our own child, whose end wp_tree_end_root reports; 0 after that */
    WP_VEC(struct wp_member) members; /* those that are alive */
    size_t joined;
    bool dump_requested;
};

int wp_tree_open(struct wp_tree *tree, struct wp_collector *collector, struct wp_error *error);

/* "WICKPROF__COLLECTOR=...", for the program's environment. */
void wp_tree_variable(const struct wp_tree *tree, char text[static 128]);

/* Handles everything that is waiting, and does not block. */
void wp_tree_serve(struct wp_tree *tree);

/* For every second or so: maps new libraries, and looks for ends that no pidfd reports. */
void wp_tree_tend(struct wp_tree *tree);

void wp_tree_end_root(struct wp_tree *tree, int status);

/* Whether a process of the tree is running that has not handed over a store, or not yet. */
bool wp_tree_has_strangers(struct wp_tree *tree);
