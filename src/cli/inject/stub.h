/* The machine code that is put into a host, in the unused rest of a page of its code. A thread that
 * is sent there puts everything back by itself, so we may be killed at any moment. Ordinary code.
 */
#pragma once

#include "base/error.h"
#include "cli/inject/process_image.h"
#include "store/handover.h"
#include "store/unfinished_call.h"

#if defined(WP_FINISHES_CALLS) && defined(__GLIBC__) && defined(HAVE_LIBDW)
#define WP_CAN_INJECT 1
#else
#define WP_CAN_INJECT 0
#endif

enum { WP_STUB_TOKEN_LENGTH = 16 };

/* What the new thread is sent when it calls at the door, along with the library's file. */
struct wp_stub_greeting {
    char token[WP_STUB_TOKEN_LENGTH]; /* once we are gone, anyone could open a door of that name */
    char library[32], entry[32];
};

/* Where the new thread calls. */
struct wp_stub_door {
    char name[WP_SOCKET_NAME_LENGTH], token[WP_STUB_TOKEN_LENGTH];
};

/* The start of the stub, which differs from host to host. */
struct wp_stub_data {
    uint64_t mark;
    uint64_t gate; /* 12 bytes of the host's that nothing else uses */
    uint64_t errno_location, pthread_create, pthread_detach, register_atfork, dlopen, dlsym,
        dlerror, pthread_self;
    char token[WP_STUB_TOKEN_LENGTH];
    char door[32]; /* a sockaddr_un */
};

struct wp_stub {
    uint64_t address, size;
    struct wp_stub_data data;
    uint64_t start_thread; /* where a thread may be sent */
    uint64_t finisher;     /* as in store/unfinished_call.h */
};

/* What such a thread has at its stack pointer. The processor's way back follows. */
struct wp_stub_errand {
    uint64_t mask, mask_meanwhile;
    uint64_t wakers;       /* signals whose handlers end the call that it was in, with EINTR */
    uint64_t unless_flags; /* unless they have one of these flags */
    uint64_t patience[2];  /* a timespec: how long it waits for the tracer. Then it is scratch */
    uint64_t scratch[2];
};

/* Finds room for it and the functions that it calls, and changes nothing. */
int wp_stub_plan(struct wp_stub *stub, const struct wp_process_image *image, pid_t pid,
                 struct wp_error *error);

int wp_stub_write(struct wp_stub *stub, const struct wp_process_image *image,
                  const struct wp_stub_door *door, struct wp_error *error);
