#include "pprof/cursor.h"

#include <stdlib.h>
#include <string.h>

void wp_ticket_release(struct wp_ticket *ticket) {
    if (ticket && !--ticket->holders)
        free(ticket);
}

static void release(struct wp_mark *mark) {
    free(mark->values.items);
    wp_ticket_release(mark->ticket);
}

struct wp_cursor *wp_cursor_open(void) {
    return calloc(1, sizeof(struct wp_cursor));
}

void wp_cursor_close(struct wp_cursor *cursor) {
    if (cursor) {
        release(&cursor->passed);
        release(&cursor->latest);
    }
    free(cursor);
}

const struct wp_mark *wp_cursor_passed(const struct wp_cursor *cursor) {
    static const struct wp_mark start;
    return cursor ? &cursor->passed : &start;
}

struct wp_mark *wp_cursor_mark(struct wp_cursor *cursor, const int64_t *values, size_t count,
                               int64_t time) {
    struct wp_mark *mark = &cursor->latest;
    mark->time = 0;
    wp_ticket_release(mark->ticket);
    mark->ticket = NULL;
    if (!wp_vec_extend_to(&mark->values, count))
        return NULL;
    if (count)
        memcpy(mark->values.items, values, count * sizeof *values);
    mark->time = time;
    return mark;
}

void wp_cursor_advance(struct wp_cursor *cursor) {
    if (cursor->latest.time) {
        release(&cursor->passed);
        *cursor = (struct wp_cursor){.passed = cursor->latest};
    }
}
