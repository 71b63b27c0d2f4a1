/* Four ways to be slow without being busy: waits disk, deadlock, convoy or spikes. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static pthread_mutex_t savings = PTHREAD_MUTEX_INITIALIZER, checking = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static volatile long jobs, work;

/* A slow pipe stands in for the disk. */
NAMED static void load_config(void) {
    char text[64];
    work = read(STDIN_FILENO, text, sizeof text);
}

NAMED static void *transfer(void *from) {
    pthread_mutex_lock(from);
    usleep(100000);
    pthread_mutex_lock(from == &savings ? &checking : &savings);
    work++;
    return NULL;
}

NAMED static void *take_job(void *unused) {
    pthread_mutex_lock(&queue_lock);
    while (!jobs)
        pthread_cond_wait(&filled, &queue_lock);
    pthread_mutex_unlock(&queue_lock);
    work++;
    return unused;
}

NAMED static void add_jobs(void) {
    pthread_mutex_lock(&queue_lock);
    jobs = 4;
    pthread_cond_broadcast(&filled);
    usleep(300000); /* such as a line for the log, with the lock still held */
    pthread_mutex_unlock(&queue_lock);
    work++;
}

NAMED static void rebuild_index(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            work++;
}

static void run_pair(void *(*run)(void *), void *first, void *second, void (*meanwhile)(void)) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, run, first);
    pthread_create(&threads[1], NULL, run, second);
    usleep(100000);
    if (meanwhile)
        meanwhile();
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

int main(int argc, char **argv) {
    const char *way = argc == 2 ? argv[1] : "";
    if (!strcmp(way, "disk")) {
        load_config();
    } else if (!strcmp(way, "deadlock")) {
        run_pair(transfer, &savings, &checking, NULL);
    } else if (!strcmp(way, "convoy")) {
        run_pair(take_job, NULL, NULL, add_jobs);
    } else if (!strcmp(way, "spikes")) {
        for (int request = 1; request <= 250; request++) {
            usleep(10000);
            if (request % 100 == 0)
                rebuild_index();
        }
    } else {
        fputs("usage: waits disk|deadlock|convoy|spikes\n", stderr);
        return 2;
    }
    return 0;
}
