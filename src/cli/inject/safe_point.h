/* Whether a stopped thread is at a place where it can call pthread_create: not inside the loader,
 * the allocator or a callback of the C library's, nor in a signal handler that may have interrupted
 * one. Ordinary code. */
#pragma once

#include "base/error.h"
#include "cli/inject/process_image.h"

struct wp_registers;
struct wp_safe_points;

enum wp_safety {
    WP_SAFE,
    WP_UNSAFE,
    WP_NEEDS_TABLES, /* let the thread go, and call wp_safe_points_catch_up */
};

/* Loads libdw. */
int wp_safe_points_load(struct wp_error *error);

/* NULL for lack of memory. The image must stay where it is. */
struct wp_safe_points *wp_safe_points_new(const struct wp_process_image *image, pid_t pid);
void wp_safe_points_free(struct wp_safe_points *points);

/* `sleeps` says that our stop has interrupted a system call. */
enum wp_safety wp_safe_points_judge(struct wp_safe_points *points, pid_t tid,
                                    const struct wp_registers *registers, bool sleeps);
void wp_safe_points_catch_up(struct wp_safe_points *points);
