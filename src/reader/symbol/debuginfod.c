#include "reader/symbol/debuginfod.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/futex.h"
#include "base/library.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/start_thread.h"
#include "reader/symbol/elf_file.h"

enum { MOST_AT_ONCE = 8 };

/* Declared here, so that building needs no package for five stable functions. */
struct client;
typedef int find_fn(struct client *client, const unsigned char *build_id, int size, char **path);
typedef int progress_fn(struct client *client, long done, long total);
static struct {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    void (*set_progressfn)(struct client *client, progress_fn *report);
    find_fn *find_executable, *find_debuginfo;
} library;

struct download {
    struct download *next;
    enum wp_fetch what;
    char build_id[WP_BUILD_ID_TEXT];
    enum { WAITING, RUNNING, ENDED } state;
    bool was_missed; /* a caller went on without it */
    char *path;
};

/* Under the lock. Downloads are never freed: they are the memory of what failed. */
static _Atomic uint32_t lock;
static struct download *downloads;
static pid_t owner; /* a forked child has none of the threads */
static unsigned running;
static uint32_t news;

static _Atomic uint32_t endings;
static _Atomic uint64_t last_progress;
static _Atomic bool has_warned;
static bool is_loaded;

static void load(void) {
    static const char *const names[] = {"debuginfod_begin",          "debuginfod_end",
                                        "debuginfod_set_progressfn", "debuginfod_find_executable",
                                        "debuginfod_find_debuginfo", NULL};
    struct wp_error error;
    is_loaded = !wp_library_load("libdebuginfod.so.1", "libdebuginfod1", names, &library, &error);
    if (!is_loaded)
        wp_log(WP_LOG_WARNING, "cannot use DEBUGINFOD_URLS: %s", error.text);
}

bool wp_debuginfod_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *urls = secure_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")] && !pthread_once(&once, load) && is_loaded;
}

/* It never cancels: older clients would note in the user's cache that there is no such file. */
static int note_progress(struct client *client, long done, long total) {
    static _Thread_local long done_before;
    (void)client;
    if (total > 0 && done != done_before)
        last_progress = wp_now();
    done_before = done;
    return 0;
}

static char *download_file(const struct download *download) {
    struct client *client = library.begin();
    char *path = NULL;
    if (!client)
        return NULL;
    library.set_progressfn(client, note_progress);
    find_fn *find =
        download->what == WP_FETCH_DEBUG ? library.find_debuginfo : library.find_executable;
    int fd = find(client, (const unsigned char *)download->build_id, 0, &path); /* 0 means hex */
    library.end(client);
    if (fd >= 0)
        close(fd);
    return fd >= 0 ? path : NULL;
}

static void *download_all(void *unused) {
    wp_lock(&lock);
    for (struct download *download = downloads; download;) {
        if (download->state != WAITING) {
            download = download->next;
            continue;
        }
        download->state = RUNNING;
        wp_unlock(&lock);
        uint64_t start = wp_now();
        char *path = download_file(download);
        if (path || wp_now() - start < WP_SECOND) /* a quick no is an answer; a slow one is not */
            last_progress = wp_now();
        wp_lock(&lock);
        download->path = path;
        download->state = ENDED;
        news += path && download->was_missed;
        endings++;
        wp_futex_wake(&endings);
        download = downloads;
    }
    running--;
    wp_unlock(&lock);
    return unused;
}

static void add_thread(void) {
    pthread_t thread;
    sigset_t all, old;
    sigfillset(&all);
    if (!running)
        last_progress = wp_now();
    pthread_sigmask(SIG_SETMASK, &all, &old);
    if (running < MOST_AT_ONCE && !wp_start_thread(&thread, download_all, NULL)) {
        pthread_detach(thread);
        running++;
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void enter(void) {
    if (owner != getpid()) {
        owner = getpid();
        lock = running = 0;
        downloads = NULL;
    }
    wp_lock(&lock);
}

static struct download *ask_for(enum wp_fetch what, const char *build_id) {
    struct download *download = downloads;
    while (download && (download->what != what || strcmp(download->build_id, build_id) != 0))
        download = download->next;
    if (download && download->path && access(download->path, F_OK)) { /* the cache was cleaned */
        *download->build_id = '\0';
        download = NULL;
    }
    if (download || !(download = malloc(sizeof *download)))
        return download;
    *download = (struct download){.next = downloads, .what = what};
    snprintf(download->build_id, sizeof download->build_id, "%s", build_id);
    downloads = download;
    add_thread();
    return download;
}

/* Waits, under the lock, for one download or with NULL for all. The patience runs from the last
 * sign of life, so a server that has stalled is waited for once, not once for each file. */
static void wait_for(const struct download *download, uint64_t patience) {
    uint64_t start = wp_now();
    while (patience && running && (!download || download->state != ENDED)) {
        uint64_t last = last_progress, now = wp_now();
        if (now - last >= patience || now - start >= wp_patience) {
            if (!atomic_exchange(&has_warned, true))
                wp_log(WP_LOG_WARNING, "stopped waiting for debuginfod, so some lines or names are "
                                       "missing; `wickprof symbolize` can add them later");
            return;
        }
        uint32_t seen = endings;
        wp_unlock(&lock);
        wp_futex_wait(&endings, seen, 20 * WP_MILLISECOND);
        wp_lock(&lock);
    }
}

bool wp_debuginfod_fetch(enum wp_fetch what, const char *build_id, const char *name,
                         uint64_t patience, struct wp_buffer *path) {
    /* The id may come from a stranger's profile, and it becomes part of a URL and a path. */
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (!digits || build_id[digits] || digits >= WP_BUILD_ID_TEXT || !wp_debuginfod_load())
        return false;
    if (patience && !has_warned)
        wp_log(WP_LOG_INFO, "asking debuginfod for %s%s",
               what == WP_FETCH_DEBUG ? "the symbols of " : "", name);
    enter();
    struct download *download = ask_for(what, build_id);
    if (download) {
        wait_for(download, patience);
        download->was_missed |= download->state != ENDED;
    }
    const char *found = download ? download->path : NULL;
    wp_unlock(&lock);
    if (found)
        wp_buffer_puts(path, found);
    return found && !path->failed;
}

uint32_t wp_debuginfod_settle(uint64_t patience) {
    enter();
    wait_for(NULL, patience);
    uint32_t count = news;
    wp_unlock(&lock);
    return count;
}
