#include "agent/ending.h"

#include <stdlib.h>

#include "agent/background.h"
#include "agent/call.h"
#include "agent/dump_thread.h"
#include "agent/link.h"
#include "agent/messages.h"
#include "agent/net_thread.h"
#include "agent/recorders.h"
#include "agent/state.h"
#include "base/syscall.h"
#include "host/process.h"
#include "host/tls.h"

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);

static struct wp_store *note_exit(void) {
    struct wp_store *store = wp_process_borrowed() ? NULL : wp_process_store();
    wp_process_note_ending(store, WP_EXITING);
    return store;
}

static bool is_to_be_scanned(void) {
    return (wp_agent.running & WICK_UNREACHABLE_SPACE) &&
           (wp_link.kind == WP_LINK_RUN ||
            (wp_link.writes_files && wp_background_leave_files_to_collector()));
}

/* A script reads the file, or uses the port again, as soon as the program has returned. */
static void await_collector(int status) {
    static _Atomic int32_t awaited_by;
    bool writes = wp_link.writes_files && wp_background_leave_files_to_collector();
    if (!(writes || is_to_be_scanned() ||
          ((wp_link.serves || wp_link.pushes) && !wp_agent.is_child)) ||
        !note_exit() || atomic_exchange(&awaited_by, wp_getpid()) == wp_getpid())
        return;
    struct wp_error error = {""}; /* what earlier calls left there could hide a leak */
    wp_link.exit_status = status;
    wp_recorders_refresh();
    int result = wp_link_await_files(WP_MESSAGE_LAST_DUMP, &error);
    if (error.text[0])
        wp_messages_print(WP_LOG_ERROR, error.text);
    else if (result == -ECONNREFUSED && writes && !wp_agent.is_child)
        wp_messages_print(WP_LOG_ERROR,
                          "the last profile was not written, because the collector was killed");
}

/* In no module's name, so that it comes after every destructor and what that frees. */
#ifdef __GLIBC__
#pragma weak on_exit /* a child that uses musl must be able to load us */

static void await_at_exit(int status, void *unused) {
    (void)unused;
    await_collector(status & 0xff);
}

void wp_ending_prepare(void) {
    on_exit(await_at_exit, NULL);
}
#else
static void await_at_exit(void *unused) {
    (void)unused;
    await_collector(-1);
}

void wp_ending_prepare(void) {
    __cxa_atexit(await_at_exit, NULL, NULL);
}
#endif

/* Only the collector of `wickprof run` would not otherwise see the process before it has gone. */
static void await_account(void) {
    const struct wp_store *store = wp_link.kind == WP_LINK_RUN ? note_exit() : NULL;
    if (store && (store->types_running & WICK_RESIDENT_SPACE))
        wp_link_await_account(store);
}

/* A child that calls _exit is in a hurry. Its file is there by the time the first process ends. */
void wp_ending_at_once(int status) {
    if ((wp_link.kind == WP_LINK_DETACHED && !wp_agent.is_child) || is_to_be_scanned())
        await_collector(status & 0xff);
    await_account();
}

static void finish(void *unused) {
    if (wp_dump_thread_finish(false))
        return (void)unused;
    /* The worker has gone with the host's last thread, or could not be started. */
    struct wp_call call;
    wp_call_begin(&call);
    if (wp_agent.ever)
        wp_dump_thread_finish_here();
    wp_call_end(&call, 0);
}

__attribute__((destructor)) static void exiting(void) {
    await_account();
    if (!note_exit() || wp_tls.inside || !wp_sandbox_allows_ordinary_code() ||
        !(wp_background_write_files() || wp_net_thread_is_on() || wp_recorders_need_copying()))
        return;
#ifdef __GLIBC__
    /* Other libraries' destructors are still to come, and free what would look leaked. A handler
     * that is added now runs just after them. */
    if (!__cxa_atexit(finish, NULL, NULL))
        return;
#endif
    finish(NULL);
}
