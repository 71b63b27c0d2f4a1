/* A program with a deadlock, leaked threads, a leak and a hot loop. It writes its pid to the file
 * `pid`, and runs until the file `stop` appears or a minute has passed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, used))

enum { FORGOTTEN = 30, LEAK = 1 << 20 };

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold, never;
static void *volatile leaked;

NAMED static void *transfer(void *first) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == &left ? &right : &left);
    return NULL;
}

NAMED static void *forgotten(void *unused) {
    pthread_barrier_wait(&never);
    return unused;
}

NAMED static void leak(void) {
    leaked = malloc(LEAK);
}

NAMED static void burn(void) {
    for (volatile int i = 0; i < 10000000; i++)
        ;
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_barrier_init(&never, NULL, FORGOTTEN + 1);
    pthread_create(&thread, NULL, transfer, &left);
    pthread_create(&thread, NULL, transfer, &right);
    for (int i = 0; i < FORGOTTEN; i++)
        pthread_create(&thread, NULL, forgotten, NULL);
    FILE *file = fopen("pid", "w");
    if (!file || fprintf(file, "%d", (int)getpid()) < 0 || fclose(file))
        return 1;
    for (time_t end = time(NULL) + 60; access("stop", F_OK) && time(NULL) < end; usleep(50000)) {
        leak();
        burn();
    }
    return 0;
}
