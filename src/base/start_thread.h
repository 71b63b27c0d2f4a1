/* Ordinary code. */
#pragma once

#include <pthread.h>

/* pthread_create, with the stack that glibc gives. musl's 128 KiB is too little for the reader and
 * its libraries. */
static inline int wp_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
#ifndef __GLIBC__
    pthread_attr_setstacksize(&attributes, 8 << 20);
#endif
    int code = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return code;
}
