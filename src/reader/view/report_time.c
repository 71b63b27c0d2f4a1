/* The lines about time as a whole: where it went, and the stretch that stands out. */
#include <stdio.h>
#include <string.h>

#include "pprof/comments.h"
#include "pprof/vocabulary.h"
#include "reader/analysis/elapsed.h"
#include "reader/analysis/spells.h"
#include "reader/view/json.h"
#include "reader/view/sections.h"

static struct wp_figure time_of(int64_t nanoseconds) {
    return wp_amount((double)nanoseconds, WP_NANOSECONDS);
}

/* Goes on to another line rather than cut a figure. */
static void put_lead(struct wp_page *page, enum wp_style style, const char *lead, size_t length) {
    bool fits = page->column + strlen(lead) + length <= page->screen.width;
    if (!fits)
        wp_page_line(page, 1);
    wp_page_put(page, style, "%s", fits ? lead : "      ");
}

static void put_part(struct wp_page *page, const char *lead, int64_t time, int64_t most,
                     const char *what) {
    put_lead(page, WP_PLAIN, lead, strlen(time_of(time).text) + 1 + strlen(what));
    wp_page_put(page, time == most ? WP_BOLD : WP_PLAIN, "%s %s", time_of(time).text, what);
}

static void put_count(struct wp_page *page, int64_t count, struct wp_unit unit, const char *what) {
    struct wp_figure figure = wp_amount((double)count, unit);
    put_lead(page, WP_DIM, "; ", strlen(figure.text) + 1 + strlen(what));
    wp_page_put(page, WP_DIM, "%s %s", figure.text, what);
}

/* A profile that is cut has no gauges, but the axis still knows the size. */
static void put_size_in_range(struct wp_page *page, const struct wp_profile *profile) {
    int64_t highest = 0;
    const struct wp_level *levels = profile->levels.items;
    if (!profile->levels.count || !wp_comments_id(profile, WP_COMMENT_CUT) ||
        wp_profile_find_column(profile, wp_type_info[WP_RESIDENT_SPACE].name) < 0)
        return;
    for (size_t i = 0; i < profile->levels.count; i++)
        highest = WP_MAX(highest, levels[i].bytes);
    wp_page_line(page, 1);
    wp_page_put(page, WP_TITLE, "Resident");
    wp_page_put(page, WP_PLAIN, "  from %s to %s, at most %s",
                wp_amount((double)levels->bytes, WP_BYTES).text,
                wp_amount((double)levels[profile->levels.count - 1].bytes, WP_BYTES).text,
                wp_amount((double)highest, WP_BYTES).text);
}

void wp_put_elapsed(struct wp_page *page, const struct wp_profile *profile) {
    enum { FAULT_NANOSECONDS = 1000, LEAST_MAJOR_FAULTS = 100, LEAST_TRAFFIC = 1 << 20 };
    struct wp_elapsed used;
    put_size_in_range(page, profile);
    if (!wp_elapsed_find(profile, &used))
        return;
    int64_t most = WP_MAX(WP_MAX(used.user, used.kernel), WP_MAX(used.core_wait, used.asleep));
    most = WP_MAX(most, used.unsplit);
    wp_page_line(page, page->screen.live);
    wp_page_put(page, WP_TITLE, "Time");
    put_part(page, "  ", used.user, most, "user");
    put_part(page, ", ", used.kernel, most, "kernel");
    if (used.unsplit)
        put_part(page, ", ", used.unsplit, most, "in other programs");
    if (used.knows_core_wait)
        put_part(page, ", ", used.core_wait, most, "waiting for a core");
    if (used.overlaps) {
        put_lead(page, WP_DIM, ", ", strlen("over all threads"));
        wp_page_put(page, WP_DIM, "over all threads");
    } else {
        put_part(page, ", ", used.asleep, most,
                 used.knows_core_wait ? "asleep" : "asleep or waiting for a core");
    }
    if (used.kernel > most / 10 && used.minor_faults > used.kernel / 10 / FAULT_NANOSECONDS)
        put_count(page, used.minor_faults, WP_COUNTS, "page faults");
    if (used.major_faults >= LEAST_MAJOR_FAULTS)
        put_count(page, used.major_faults, WP_COUNTS, "faults from disk");
    if (used.read_bytes >= LEAST_TRAFFIC)
        put_count(page, used.read_bytes, WP_BYTES, "read from disk");
    if (used.written_bytes >= LEAST_TRAFFIC)
        put_count(page, used.written_bytes, WP_BYTES, "written");
}

/* In seconds, with as many digits as it takes. */
static struct wp_figure offset_of(const struct wp_profile *profile, int64_t time) {
    struct wp_figure figure = wp_decimal((double)(time - profile->time_nanos) / 1e9, 2);
    size_t length = strlen(figure.text);
    while (figure.text[length - 1] == '0')
        length--;
    length -= figure.text[length - 1] == '.';
    snprintf(figure.text + length, sizeof figure.text - length, "s");
    return figure;
}

static bool is_plain_word(const char *text) {
    return *text != '-' && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                              "0123456789._-/+,:@")];
}

static const char *cause_of(const struct wp_spell *spell) {
    return spell->measure.topic == WP_TOPIC_CPU       ? "of CPU in"
           : spell->measure.topic == WP_TOPIC_WALL    ? "asleep in"
           : spell->measure.topic == WP_TOPIC_HOLDING ? "waiting for a lock held by"
                                                      : "allocated in";
}

void wp_put_spell(struct wp_page *page, struct wp_stacks *stacks) {
    const struct wp_profile *profile = stacks->profile;
    const char *subject = page->screen.subject ?: "FILE";
    struct wp_spell spell;
    if (page->screen.live || wp_comments_id(profile, WP_COMMENT_CUT) ||
        !wp_worst_spell(stacks, &spell))
        return;
    bool is_stall = spell.measure.topic >= WP_TOPIC_HOLDING;
    wp_page_line(page, 1);
    wp_page_put(page, WP_TITLE, "%s", is_stall ? "Stall" : "Burst");
    wp_page_put(page, WP_BOLD, "  %s", wp_amount((double)spell.amount, spell.measure.unit).text);
    wp_page_put(page, WP_PLAIN, " %s ", cause_of(&spell));
    wp_page_name(page, WP_BOLD, wp_site_name(stacks, spell.site)->text, page->screen.width / 3);
    if (spell.range.from > profile->time_nanos)
        wp_page_put(page, WP_PLAIN, ", after %s",
                    time_of(spell.range.from - profile->time_nanos).text);
    else
        wp_page_put(page, WP_PLAIN, ", at the start");
    if (spell.alike > 1)
        wp_page_put(page, WP_PLAIN, "; the worst of %zu", spell.alike);
    subject = is_plain_word(subject) && strlen(subject) < page->screen.width / 3 ? subject : "FILE";
    wp_page_line(page, 1);
    wp_page_put(page, WP_DIM, "       wickprof report %s%s--from %s --until %s", subject,
                *subject ? " " : "", offset_of(profile, spell.range.from).text,
                offset_of(profile, spell.range.until).text);
}

void wp_json_time(struct wp_buffer *out, struct wp_stacks *stacks) {
    struct wp_elapsed used;
    struct wp_spell spell;
    if (wp_elapsed_find(stacks->profile, &used)) {
        wp_json_key(out, "elapsed");
        wp_buffer_putc(out, '{');
        wp_json_integer(out, "user_nanos", used.user);
        wp_json_integer(out, "kernel_nanos", used.kernel);
        wp_json_integer(out, "other_programs_nanos", used.unsplit);
        if (used.knows_core_wait)
            wp_json_integer(out, "core_wait_nanos", used.core_wait);
        wp_json_integer(out, "asleep_nanos", used.asleep);
        wp_json_integer(out, "minor_faults", used.minor_faults);
        wp_json_integer(out, "major_faults", used.major_faults);
        wp_json_integer(out, "read_bytes", used.read_bytes);
        wp_json_integer(out, "written_bytes", used.written_bytes);
        wp_buffer_putc(out, '}');
    }
    if (wp_worst_spell(stacks, &spell)) {
        wp_json_key(out, "worst_spell");
        wp_buffer_putc(out, '{');
        wp_json_text(out, "type", spell.measure.name);
        wp_json_integer(out, "from_nanos", spell.range.from - stacks->profile->time_nanos);
        wp_json_integer(out, "until_nanos", spell.range.until - stacks->profile->time_nanos);
        wp_json_integer(out, "total", spell.amount);
        wp_json_integer(out, "alike", (int64_t)spell.alike);
        wp_json_site(out, stacks, spell.site);
        wp_buffer_putc(out, '}');
    }
}
