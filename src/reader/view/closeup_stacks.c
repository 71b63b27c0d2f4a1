/* `report --stacks`: the heaviest whole stacks, each from its leaf outwards. */
#include <stdlib.h>
#include <string.h>

#include "reader/analysis/heavy_stacks.h"
#include "reader/view/closeup.h"
#include "reader/view/json.h"
#include "reader/view/report.h"

enum { INDENT = WP_AMOUNT_CELL + WP_SHARE_CELL + 2, MOST_FRAMES = 12, MOST_WRAPPERS = 3 };

static void put_note(struct wp_page *page, size_t count, const char *what) {
    wp_page_line(page, 0);
    wp_page_put(page, WP_DIM, "%*s... %zu %s", INDENT, "", count, what);
}

/* The C library's frames under every program and thread. */
static bool is_start_up(const char *name) {
    static const char *const names[] = {"_start",
                                        "__libc_start_main",
                                        "__libc_start_main_impl",
                                        "__libc_start_call_main",
                                        "start_thread",
                                        "clone",
                                        "__clone",
                                        "clone3",
                                        "__clone3",
                                        "thread_start"};
    for (size_t i = 0; i < WP_COUNT(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

/* Unless the user asks for rows, a standard library's layers and the far end give way. */
static void put_frames(struct wp_page *page, const struct wp_closeup_subject *subject,
                       uint32_t sample) {
    struct wp_stacks *stacks = subject->stacks;
    struct wp_frame_range range = wp_heavy_stack_load(stacks, sample);
    size_t owner = wp_stacks_skip(stacks, range.end, subject->measure->wrapper);
    while (!page->fixed_rows && range.end > owner + 1 &&
           is_start_up(wp_site_name(stacks, stacks->stack[range.end - 1])->plain))
        range.end--;
    for (size_t at = range.first, shown = 0; at < range.end; shown++) {
        if (!page->fixed_rows && shown >= MOST_FRAMES && at + 1 < range.end) {
            put_note(page, range.end - at, "more callers; see -n");
            return;
        }
        if (shown) {
            wp_page_line(page, 0);
            wp_page_put(page, WP_PLAIN, "%*s", INDENT, "");
        }
        wp_page_site(page, stacks, stacks->stack[at]);
        size_t next = at + 1;
        while (next < range.end && stacks->stack[next] == stacks->stack[at])
            next++;
        if (!page->fixed_rows && owner > next + MOST_WRAPPERS)
            put_note(page, (next = owner) - at - 1, "more wrappers");
        else if (next > at + 2)
            put_note(page, next - at - 1, "more times");
        else
            next = at + 1;
        at = next;
    }
}

static void put_text(struct wp_page *page, const struct wp_closeup_subject *subject,
                     size_t height) {
    wp_heavy_stacks list;
    wp_heavy_stacks_find(&list, subject->stacks, subject->measure, subject->part);
    wp_page_put(page, WP_PLAIN, " in %zu stack%s", list.count, list.count == 1 ? "" : "s");
    double whole = subject->part->magnitude, rest = 0;
    size_t shown = 0, top = page->lines.count;
    for (; shown < list.count; shown++) {
        double value = (double)list.items[shown].value;
        size_t start = page->lines.count;
        if (wp_page_omits(page, shown, value, whole))
            break;
        wp_page_line(page, 0);
        wp_page_cell(page, WP_BOLD, WP_AMOUNT_CELL, wp_amount(value, subject->measure->unit).text);
        wp_page_cell(page, wp_share_style(value, whole), WP_SHARE_CELL,
                     wp_percent(value, whole).text);
        wp_page_put(page, WP_PLAIN, "  ");
        put_frames(page, subject, list.items[shown].sample);
        if (shown && !page->fixed_rows && page->lines.count - top >= height) {
            wp_page_take_back(page, start);
            break;
        }
    }
    for (size_t i = shown; i < list.count; i++)
        rest += (double)list.items[i].value;
    if (shown < list.count) {
        wp_page_line(page, 0);
        wp_page_cell(page, WP_DIM, WP_AMOUNT_CELL, wp_amount(rest, subject->measure->unit).text);
        wp_page_cell(page, WP_DIM, WP_SHARE_CELL, wp_percent(rest, whole).text);
        wp_page_put(page, WP_DIM, "  in %zu more; see -n", list.count - shown);
    }
    free(list.items);
}

static void put_json(struct wp_buffer *out, const struct wp_closeup_subject *subject, size_t rows) {
    wp_heavy_stacks list;
    wp_heavy_stacks_find(&list, subject->stacks, subject->measure, subject->part);
    wp_json_integer(out, "stack_count", (int64_t)list.count);
    wp_json_array(out, "stacks");
    for (size_t i = 0; i < WP_MIN(list.count, rows); i++) {
        struct wp_frame_range range = wp_heavy_stack_load(subject->stacks, list.items[i].sample);
        wp_json_element(out);
        wp_json_integer(out, "value", list.items[i].value);
        wp_json_array(out, "frames");
        for (size_t at = range.first; at < range.end; at++) {
            wp_json_element(out);
            wp_json_site(out, subject->stacks, subject->stacks->stack[at]);
            wp_buffer_putc(out, '}');
        }
        wp_buffer_puts(out, "]}");
    }
    wp_buffer_putc(out, ']');
    free(list.items);
}

const struct wp_closeup wp_stacks_closeup = {"heaviest", put_text, put_json};
