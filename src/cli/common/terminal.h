/* The terminal as a full-screen program uses it: put back as it was at the end, at ^Z and at a
 * signal that ends the program. Ordinary code, for one thread. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/clock.h"

/* What wp_terminal_wait gives, besides characters and the WP_KEY_ codes of reader/view/top.h. */
enum { WP_TERMINAL_TIMEOUT = -1, WP_TERMINAL_REDRAW = -2, WP_TERMINAL_QUIT = -3 };

/* Takes the screen and returns true, if standard input and output are a capable terminal. */
bool wp_terminal_open(void);
void wp_terminal_close(void);

/* The screen's size, or false. */
bool wp_terminal_size(size_t *columns, size_t *rows);

/* Replaces the screen with as many of these lines as fit. */
int wp_terminal_show(const struct wp_buffer *lines);

/* Waits for a key or a signal, until a time from wp_now. */
int wp_terminal_wait(uint64_t deadline);
