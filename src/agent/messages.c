#include "agent/messages.h"

#include <stdbool.h>
#include <stdio.h>

#include "base/futex.h"

enum { MOST_HELD = 16 };

struct message {
    enum wp_log_level level;
    char text[WP_LOG_LINE];
};

static struct message held[MOST_HELD];
static _Atomic uint32_t first, count, lock;
static wick_log_fn *log_callback;
static void *log_user;
static void (*_Atomic courier)(void);

void wp_messages_set_courier(void (*wake)(void)) {
    courier = wake;
}

void wp_messages_set_callback(wick_log_fn *callback, void *user) {
    wp_lock(&lock);
    log_callback = callback;
    log_user = user;
    wp_unlock(&lock);
}

void wp_messages_hold(enum wp_log_level level, const char *text) {
    wp_lock(&lock);
    bool wanted = count < MOST_HELD && (log_callback || level != WP_LOG_INFO);
    if (wanted) {
        struct message *message = &held[(first + count++) % MOST_HELD];
        message->level = level;
        snprintf(message->text, sizeof message->text, "%s", text);
    }
    wp_unlock(&lock);
    void (*wake)(void) = courier;
    if (wanted && wake)
        wake();
}

/* If stderr is a pipe with no reader, that is no reason for the host to die. */
void wp_messages_print(enum wp_log_level level, const char *text) {
    if (!wp_sandbox_allows_ordinary_code())
        return;
    wp_sigmask pipe_bit = WP_SIGNAL_BIT(SIGPIPE), pending = 0;
    wp_sigmask mask = wp_change_sigmask(SIG_BLOCK, pipe_bit);
    wp_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    wp_log_to_stderr(level, text);
    if (!(pending & pipe_bit))
        wp_syscall(SYS_rt_sigtimedwait, &pipe_bit, NULL, (long[2]){0}, sizeof pipe_bit);
    wp_change_sigmask(SIG_SETMASK, mask);
}

void wp_messages_deliver(void) {
    while (count) {
        struct message message = {.level = WP_LOG_INFO};
        wp_lock(&lock);
        if (count) {
            message = held[first++ % MOST_HELD];
            count--;
        }
        wick_log_fn *callback = log_callback;
        void *user = log_user;
        wp_unlock(&lock);
        if (callback && message.text[0])
            callback((enum wick_log_level)message.level, message.text, user);
        else if (message.level != WP_LOG_INFO)
            wp_messages_print(message.level, message.text);
    }
}

void wp_messages_forked(void) {
    lock = count = 0;
    courier = NULL;
}
