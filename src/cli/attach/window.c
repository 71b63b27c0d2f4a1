#include "cli/attach/window.h"

#include <errno.h>
#include <pthread.h>

static void give_types(struct wp_source *source, uint32_t *ever, uint32_t *running) {
    struct wp_source *whole = ((struct wp_window *)source)->whole;
    whole->types(whole, ever, running);
}

static bool name_address(struct wp_source *source, uint64_t address, struct wp_buffer *name) {
    struct wp_source *whole = ((struct wp_window *)source)->whole;
    return whole->name_address(whole, address, name);
}

static int read_profile(struct wp_source *source, struct wp_cursor *cursor, uint32_t types,
                        struct wp_profile **profile, struct wp_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* a cursor is for one thread */
    struct wp_window *window = (struct wp_window *)source;
    pthread_mutex_lock(&lock);
    int result = window->whole->read(window->whole, cursor ?: window->start, types, profile, error);
    pthread_mutex_unlock(&lock);
    if (!result && window->end)
        (*profile)->duration_nanos = WP_MAX(window->end - (*profile)->time_nanos, (int64_t)0);
    return result;
}

void wp_window_open(struct wp_window *window, struct wp_source *whole) {
    window->source = (struct wp_source){give_types, read_profile, name_address};
    window->whole = whole;
}

int wp_window_begin_now(struct wp_window *window, struct wp_error *error) {
    struct wp_profile *profile = NULL;
    if (!(window->start = wp_cursor_open()))
        return wp_fail(error, ENOMEM, "there is not enough memory");
    int result = read_profile(&window->source, NULL, WP_READ_ADDRESSES, &profile, error);
    wp_profile_free(profile);
    wp_cursor_advance(window->start);
    return result;
}
