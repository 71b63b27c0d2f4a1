/* A program with three faults for a profiler to find: a hot loop, a leak and a contended lock.
 *
 *     cc -O2 -g -pthread demo.c -o demo && wickprof run -- ./demo [REQUESTS FOR EACH WORKER] */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 3, BODY_SIZE = 64 * 1024 };

#define KEEP_APART __attribute__((noinline))

static long requests = 400;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char *volatile _Atomic last_session;
static _Atomic uint64_t all_checksums;

/* The hot loop: a bit at a time. */
KEEP_APART static uint32_t checksum(const char *bytes, size_t size) {
    uint32_t sum = 0;
    for (int pass = 0; pass < 4; pass++) {
        for (size_t i = 0; i < size; i++) {
            sum ^= (unsigned char)bytes[i];
            for (int bit = 0; bit < 8; bit++)
                sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
        }
    }
    return sum;
}

/* The leak: the previous session is never freed. */
KEEP_APART static void remember_session(const char *body) {
    char *session = malloc(BODY_SIZE / 2);
    if (session)
        last_session = memcpy(session, body, BODY_SIZE / 2);
}

/* The contended lock: it is held across a slow write. */
KEEP_APART static void write_log(uint32_t sum) {
    pthread_mutex_lock(&log_lock);
    usleep(1500);
    pthread_mutex_unlock(&log_lock);
    all_checksums += sum;
}

KEEP_APART static void handle_request(int number) {
    char *body = malloc(BODY_SIZE);
    if (!body)
        return;
    memset(body, number, BODY_SIZE);
    remember_session(body);
    write_log(checksum(body, BODY_SIZE));
    free(body);
}

static void *serve(void *unused) {
    for (int number = 0; number < requests; number++)
        handle_request(number);
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1)
        requests = strtol(argv[1], NULL, 10);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, serve, NULL))
            return 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("served %ld requests\n", WORKERS * requests);
    return 0;
}
