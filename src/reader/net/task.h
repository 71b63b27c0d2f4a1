/* A background thread that takes no signals and can be asked to stop. Ordinary code. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"

/* Times are CLOCK_MONOTONIC nanoseconds. A zeroed task has not started. */
struct wp_task {
    pthread_t thread;
    bool started;
    int stop_fd; /* readable once it is asked to stop */
    int wake_fd;
    _Atomic int64_t deadline; /* 0 until then; after that, when it must have ended */
};

int wp_task_start(struct wp_task *task, const char *name, void *(*run)(void *), void *argument,
                  struct wp_error *error);

/* Gives the task `grace` nanoseconds to end, and waits for it. */
void wp_task_stop(struct wp_task *task, int64_t grace);

/* Ends its present or its next sleep. */
void wp_task_wake(struct wp_task *task);

/* For the task itself: sleeps until `time`, or until the request to stop arrives. Once it has
 * arrived, sleeps no later than the deadline. */
void wp_task_sleep_until(struct wp_task *task, int64_t time);

/* A timeout for poll: rounded up, never negative. */
int wp_milliseconds_until(int64_t time);
