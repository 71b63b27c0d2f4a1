#include "reader/formats/perf_header.h"

static bool is_number(struct wp_scan word) {
    int64_t number;
    wp_scan_take(&word, "-");
    return wp_scan_decimal(&word, &number) && wp_scan_done(word);
}

static bool consists_of(struct wp_scan word, const char *letters) {
    for (const char *at = word.at; at < word.end; at++)
        if (!strchr(letters, *at))
            return false;
    return !wp_scan_done(word);
}

/* How many digits a time has after its point; 0 if the word is none. */
static size_t decimals_of_time(struct wp_scan word) {
    return wp_scan_take_last(&word, ":") && is_number(wp_scan_until(&word, '.')) && is_number(word)
               ? wp_scan_size(word)
               : 0;
}

static bool is_cpu(struct wp_scan word) {
    return wp_scan_take(&word, "[") && wp_scan_take_last(&word, "]") && is_number(word);
}

static bool take_ids(struct wp_scan word, struct wp_perf_header *header) {
    struct wp_scan pid = {word.at, word.at};
    if ((wp_scan_find(word, "/") && !is_number(pid = wp_scan_until(&word, '/'))) ||
        !is_number(word))
        return false;
    header->pid = pid;
    header->tid = word;
    return true;
}

/* From the right, since a command may hold anything. */
static void parse_before_time(struct wp_scan text, struct wp_perf_header *header) {
    struct wp_scan rest = text, word = wp_scan_last_word(&rest);
    if (consists_of(word, "0123456789:.") && wp_scan_find(word, ":") &&
        consists_of(wp_scan_last_word(&rest), "0123456789-"))
        text = rest; /* -F tod */
    rest = text;
    if (consists_of(wp_scan_last_word(&rest), "KUHGgMESp")) { /* -F misc */
        struct wp_scan before = rest;
        word = wp_scan_last_word(&before);
        text = is_cpu(word) || take_ids(word, header) ? rest : text;
    }
    rest = text;
    if (is_cpu(wp_scan_last_word(&rest)))
        text = rest;
    rest = text;
    if (take_ids(wp_scan_last_word(&rest), header))
        text = rest;
    header->command = wp_scan_trim(text);
}

static bool starts_with_address(struct wp_scan text) {
    uint64_t address;
    return wp_scan_hex(&text, &address) && (wp_scan_done(text) || wp_scan_is_blank(*text.at));
}

/* Returns whether it has an event. */
static bool parse_after_time(struct wp_scan text, struct wp_perf_header *header) {
    struct wp_scan rest = text, word = wp_scan_word(&rest);
    header->period = -1;
    header->more = text;
    if (is_number(word) && wp_scan_decimal(&word, &header->period)) {
        header->more = rest;
        word = wp_scan_word(&rest);
    }
    if (!decimals_of_time(word) && wp_scan_take_last(&word, ":")) {
        header->event = word;
        header->more = rest;
        return true;
    }
    if (!wp_scan_done(word) && !starts_with_address(word)) { /* the number was a frame's address */
        header->period = -1;
        header->more = text;
    }
    header->more = wp_scan_trim(header->more);
    return false;
}

/* A command may hold spaces and numbers, so each word is tried as its last. */
static bool parse_untimed(struct wp_scan line, struct wp_perf_header *header) {
    for (struct wp_scan rest = line; !wp_scan_done(wp_scan_word(&rest));) {
        struct wp_scan after = rest;
        header->command = (struct wp_scan){line.at, rest.at};
        if (!take_ids(wp_scan_word(&after), header))
            continue;
        struct wp_scan after_cpu = after;
        if (parse_after_time(is_cpu(wp_scan_word(&after_cpu)) ? after_cpu : after, header)) {
            header->is_ambiguous = consists_of(header->command, "0123456789/[] ");
            return true;
        }
    }
    return false;
}

bool wp_perf_header_parse(struct wp_scan line, struct wp_perf_header *header) {
    enum { PERFS_DECIMALS = 6 }; /* a time with fewer may be part of the command */
    line = wp_scan_trim(line);
    struct wp_scan none = {line.at, line.at}, time = none, word;
    *header = (struct wp_perf_header){none, none, none, none, none, -1, false};
    for (struct wp_scan rest = line;
         decimals_of_time(time) < PERFS_DECIMALS && !wp_scan_done(word = wp_scan_word(&rest));)
        if (decimals_of_time(word) > decimals_of_time(time))
            time = word;
    bool is_comment = wp_scan_starts(line, "#"); /* or a thread with such a name */
    if (wp_scan_done(time))
        return !is_comment && parse_untimed(line, header);
    parse_before_time((struct wp_scan){line.at, time.at}, header);
    parse_after_time((struct wp_scan){time.end, line.end}, header);
    return !wp_scan_done(header->tid) || decimals_of_time(time) >= PERFS_DECIMALS;
}

struct wp_scan wp_perf_event_of_any_core(struct wp_scan event) {
    struct wp_scan rest = event, unit = wp_scan_until(&rest, '/');
    bool is_core = wp_scan_starts(unit, "cpu_") || wp_scan_starts(unit, "armv") ||
                   wp_scan_starts(unit, "apple_");
    return is_core && !wp_scan_done(rest) ? rest : event;
}

bool wp_perf_event_is(struct wp_scan event, const char *name) {
    return wp_scan_take(&event, name) &&
           (wp_scan_done(event) || event.at[-1] == '/' || strchr(":/,", *event.at));
}
