#include "agent/call.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wickprof.h>

#include "agent/messages.h"
#include "host/process.h"
#include "host/thread.h"

static __thread const char *last_error __attribute__((tls_model("initial-exec")));
static pthread_key_t error_key;
static bool has_error_key;

static void create_error_key(void) {
    has_error_key = wp_thread_key_create(&error_key, free);
}

static void keep_error(const struct wp_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_error_key);
    struct wp_error *kept = has_error_key ? pthread_getspecific(error_key) : NULL;
    if (!kept && has_error_key && (kept = malloc(sizeof *kept)) &&
        pthread_setspecific(error_key, kept)) {
        free(kept);
        kept = NULL;
    }
    if (kept)
        *kept = *error;
    last_error = kept ? NULL : "there is not enough memory";
}

const char *wick_last_error(void) {
    const struct wp_error *kept = has_error_key ? pthread_getspecific(error_key) : NULL;
    return last_error ?: kept ? kept->text : "";
}

int wp_call_refuse(int code, const char *text) {
    last_error = text;
    return -code;
}

void wp_call_begin(struct wp_call *call) {
    call->saved_errno = errno;
    call->error.text[0] = '\0';
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
    wp_host_init();
    wp_process_store();
    wp_tls.inside++;
}

int wp_call_end(struct wp_call *call, int result) {
    wp_messages_deliver();
    if (result < 0) {
        if (!call->error.text[0])
            wp_fail(&call->error, 0, "%s", wp_error_text(-result));
        keep_error(&call->error);
    }
    wp_tls.inside--;
    pthread_setcancelstate(call->cancel_state, NULL);
    errno = call->saved_errno;
    return result;
}
