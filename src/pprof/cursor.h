/* One consumer's place in a source whose values only grow. Ordinary code, for one thread at a time.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/vec.h"

enum { WP_MOST_FIGURES = 40 };

/* For a source that keeps a mark's values itself. Either may let go first, from any thread. */
struct wp_ticket {
    _Atomic unsigned holders;
    size_t position; /* the source's own */
};

/* Takes NULL too. */
void wp_ticket_release(struct wp_ticket *ticket);

/* How the source stood at some moment. Zeroed, it is the start. */
struct wp_mark {
    WP_VEC(int64_t) values;
    struct wp_ticket *ticket;
    int64_t time;                                       /* since the epoch */
    uint64_t figures[WP_MOST_FIGURES], events, remains; /* for the source's own use */
};

struct wp_cursor {
    struct wp_mark passed, latest; /* the second has no time until there has been a read */
};

/* At the start of recording, or NULL for lack of memory. Closing takes NULL too. */
struct wp_cursor *wp_cursor_open(void);
void wp_cursor_close(struct wp_cursor *cursor);

/* For a source: what a read begins from. `cursor` may be NULL. */
const struct wp_mark *wp_cursor_passed(const struct wp_cursor *cursor);
/* And where it has ended. NULL for lack of memory. */
struct wp_mark *wp_cursor_mark(struct wp_cursor *cursor, const int64_t *values, size_t count,
                               int64_t time);

/* Moves the cursor to its latest read. Until then the next read holds the same counts. */
void wp_cursor_advance(struct wp_cursor *cursor);
