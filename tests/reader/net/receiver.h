/* Runs pyroscope.py, the strict receiver, in the test's folder and reads what it stored. */
#pragma once

#include <stdint.h>

#define PYTHON "python3 -B $SOURCE/tests/reader/net/"

/* enter_scratch, with no proxy between a client and this machine. */
void enter_loopback_scratch(void);

/* A loopback port that nothing listens on. It is held until the test ends, though a server that
 * sets SO_REUSEADDR can take it. */
int reserve_port(void);

/* Returns its port. */
int start_receiver(const char *flags);

/* Makes server.pem, a key and a certificate for `name` such as "IP:127.0.0.1", and ca.pem. */
void make_certificate(const char *name);

/* The sum for a type such as "mutex:delay", over lines of `stored` that contain `text`. It fails
 * the test if the receiver has found any problem. */
int64_t stored(const char *type, const char *text);
