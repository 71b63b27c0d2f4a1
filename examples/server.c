/* A threaded HTTP server whose samples say which route and customer they were for, and which
 * serves its own profiles.
 *
 *     cc -O2 -g -pthread server.c $(pkg-config --cflags --libs wickprof) -o server
 *     ./server 8080 &
 *     curl 'http://127.0.0.1:8080/hash/alice' 'http://127.0.0.1:8080/remember/bob'
 *     go tool pprof -tags http://127.0.0.1:8080/debug/pprof/heap
 */
#include <inttypes.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wickprof.h>

enum { WORKERS = 4, CACHE_SLOTS = 16, CACHE_ENTRY_SIZE = 8 << 20 };

static int listener;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static char *cache[CACHE_SLOTS];

__attribute__((noinline)) static uint64_t hash_slowly(const char *text) {
    uint64_t hash = 0;
    for (int round = 0; round < 20000000; round++)
        for (const char *at = text; *at; at++)
            hash = hash * 31 + (unsigned char)*at;
    return hash;
}

/* It fills the entry while it holds the lock, which the mutex profile will point out. */
__attribute__((noinline)) static uint64_t remember(const char *text) {
    static uint64_t count;
    pthread_mutex_lock(&cache_lock);
    uint64_t slot = count++ % CACHE_SLOTS;
    free(cache[slot]);
    if ((cache[slot] = malloc(CACHE_ENTRY_SIZE)))
        memset(cache[slot], text[0], CACHE_ENTRY_SIZE);
    pthread_mutex_unlock(&cache_lock);
    return slot;
}

static void reply(FILE *client, int status, const char *type, const void *body, size_t size) {
    fprintf(client, "HTTP/1.0 %d \r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n", status, type,
            size);
    if (size)
        fwrite(body, 1, size, client);
}

static void handle(FILE *client, const char *target) {
    struct wick_response profile;
    char route[16], customer[16], text[32];
    if (!strncmp(target, "/debug/pprof/", 13) && !wick_http_get(target, &profile)) {
        reply(client, profile.status, profile.content_type, profile.body, profile.size);
        wick_free(profile.body);
    } else if (sscanf(target, "/%15[a-z]/%15[a-z]", route, customer) == 2 &&
               (!strcmp(route, "hash") || !strcmp(route, "remember"))) {
        /* Until this block ends, every kind of sample from this thread carries both labels. */
        WICK_LABEL_SCOPE("route", route);
        WICK_LABEL_SCOPE("customer", customer);
        uint64_t result = strcmp(route, "hash") ? remember(customer) : hash_slowly(customer);
        snprintf(text, sizeof text, "%" PRIu64 "\n", result);
        reply(client, 200, "text/plain", text, strlen(text));
    } else {
        reply(client, 404, "text/plain", NULL, 0);
    }
}

static void *work(void *unused) {
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
        char request[4096] = "", target[256];
        FILE *client = fdopen(fd, "w");
        if (client && read(fd, request, sizeof request - 1) > 0 &&
            sscanf(request, "GET %255s", target) == 1)
            handle(client, target);
        client ? fclose(client) : close(fd);
    }
    return unused;
}

int main(int argc, char **argv) {
    if (!wick_running() && wick_start(WICK_DEFAULT)) {
        fprintf(stderr, "server: %s\n", wick_last_error());
        return 1;
    }
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(argc > 1 ? (uint16_t)strtoul(argv[1], NULL, 10) : 8080),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 64)) {
        perror("server");
        return 1;
    }
    signal(SIGPIPE, SIG_IGN);
    pthread_t thread;
    for (int i = 1; i < WORKERS; i++)
        pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    return 0;
}
