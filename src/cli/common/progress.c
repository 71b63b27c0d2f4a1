#include "cli/common/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "reader/text/text.h"

enum { PATH_WIDTH = 40 };

static struct {
    pthread_t thread;
    sem_t done;
    bool running;
    struct wp_buffer text;
} progress;

static void *tick(void *unused) {
    struct timespec next;
    unsigned seconds = 0;
    clock_gettime(CLOCK_REALTIME, &next);
    /* Spaces, not an escape sequence, erase the line: the terminal may be a dumb one. */
    int width = 0;
    while (next.tv_sec++, sem_timedwait(&progress.done, &next))
        width = fprintf(stderr, "\rwickprof: %s, %u s", progress.text.data, ++seconds);
    if (width > 0)
        fprintf(stderr, "\r%*s\r", width, "");
    return unused;
}

void wp_progress_begin(const struct wp_options *options, const char *verb, const char *path) {
    /* In the background, a write to the terminal would disturb another program or stop this one. */
    if (options->quiet || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    wp_buffer_printf(&progress.text, "%s ", verb);
    wp_put_fitted(&progress.text, path, PATH_WIDTH);
    progress.running = !progress.text.failed && !sem_init(&progress.done, 0, 0) &&
                       !pthread_create(&progress.thread, NULL, tick, NULL);
}

void wp_progress_end(void) {
    if (progress.running) {
        sem_post(&progress.done);
        pthread_join(progress.thread, NULL);
        sem_destroy(&progress.done);
    }
    progress.running = false;
    wp_buffer_free(&progress.text);
}
