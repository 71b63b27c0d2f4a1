/* Brackets our own ordinary code on a host's thread: nothing in it is recorded, the thread cannot
 * be cancelled half-way, and errno is kept. */
#pragma once

#include "base/error.h"

struct wp_call {
    int saved_errno, cancel_state;
    struct wp_error error;
};

void wp_call_begin(struct wp_call *call);

/* Delivers messages that were held back and, if `result` is negative, keeps call->error for
 * wick_last_error. Returns `result`. */
int wp_call_end(struct wp_call *call, int result);

/* For calls too small for that: keeps a static text and returns -code. */
int wp_call_refuse(int code, const char *text);
