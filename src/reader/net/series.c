#include "reader/net/series.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "pprof/vocabulary.h"
#include "reader/net/task.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define KEY_CHARACTERS LETTERS DIGITS "_"
#define SERVICE_CHARACTERS KEY_CHARACTERS "./-"
/* A service is often named after its systemd unit. */
#define UNIT_CHARACTERS SERVICE_CHARACTERS ":@\\"

enum {
    MAX_SERIES_LABELS = 30 - 4, /* less the name, the service, __delta__ and the spy's name */
    MAX_KEY_SIZE = 128,
    MAX_VALUE_SIZE = 2048 / 3, /* a byte that is not UTF-8 is sent as three */
    MAX_SERIES = 1000,         /* of the 5000 that a tenant has */
    SERIES_LIFE_SECONDS = 3600,
};

static void replace_others(char *text, const char *allowed) {
    while (*(text += strspn(text, allowed)))
        *text = '_';
}

static bool is_utf8(const char *text) {
    for (struct wp_character c; *text; text += c.size)
        if (!(c = wp_character_at(text)).is_valid)
            return false;
    return true;
}

static bool is_taken(const struct wp_series *series, const char *key) {
    for (size_t i = 0; i < series->label_count; i++)
        if (!strcmp(series->labels[i].key, key))
            return true;
    return !strncmp(key, "__", 2) || !strcmp(key, "service_name");
}

static int add_static_label(struct wp_series *series, char *key, enum wp_push_api api,
                            struct wp_error *error) {
    size_t length = strspn(key, KEY_CHARACTERS);
    if (!length || length > MAX_KEY_SIZE || key[length] != '=' || strchr(DIGITS, key[0]))
        return wp_fail(error, EINVAL,
                       "push_label: '%s' is not KEY=VALUE with a key of letters, digits and _",
                       key);
    char *value = key + length + 1;
    size_t size = strlen(value);
    key[length] = '\0';
    if (is_taken(series, key))
        return wp_fail(error, EINVAL, "push_label: %s is reserved or given twice", key);
    if (!size || size > 2048 || !is_utf8(value))
        return wp_fail(error, EINVAL, "push_label: %s needs 1 to 2048 bytes of UTF-8", key);
    if (api == WP_API_INGEST &&
        (strpbrk(value, ",{}=") || value[0] == ' ' || value[size - 1] == ' '))
        return wp_fail(error, EINVAL,
                       "push_label: ingest cannot carry , { } = or outer spaces, which %s has",
                       key);
    if (series->label_count == WP_MAX_STATIC_LABELS)
        return wp_fail(error, EINVAL, "push_label: the limit is %d labels", WP_MAX_STATIC_LABELS);
    series->labels[series->label_count++] = (struct wp_static_label){key, value};
    return 0;
}

void wp_series_name_service(struct wp_series *series, const struct wp_options *options,
                            const char *program) {
    const char *service = options->service;
    if (!service[0])
        service = program && program[0] ? program : "unknown_service";
    snprintf(series->service, sizeof series->service, "%.*s", (int)sizeof series->service - 1,
             service);
    for (char *at = series->service; (at = strstr(at, "\\x2d"));) { /* systemd's way to write - */
        *at++ = '-';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
    replace_others(series->service, SERVICE_CHARACTERS);
}

int wp_series_init(struct wp_series *series, const struct wp_options *options, const char *program,
                   struct wp_error *error) {
    const char *service = options->service;
    if (service[strspn(service, UNIT_CHARACTERS)] || strlen(service) >= sizeof series->service)
        return wp_fail(error, EINVAL, "service: use up to %zu letters, digits and _ . / -",
                       sizeof series->service - 1);
    wp_series_name_service(series, options, program);

    series->text = options->push_label;
    WP_LIST_EACH (item, &options->push_label) {
        char *own = series->text.bytes + (item - options->push_label.bytes);
        int result = add_static_label(series, own, options->push_api, error);
        if (result)
            return result;
    }
    return 0;
}

void wp_series_free(struct wp_series *series) {
    wp_index_free(&series->seen);
}

/* Rewrites a label as older servers need it. False when it cannot be sent at all. */
static bool tidy(const struct wp_series *series, struct wp_profile *profile,
                 struct wp_label *label) {
    if (!label->text)
        return false;
    const char *old = wp_profile_string(profile, label->key);
    char key[MAX_KEY_SIZE + 1];
    snprintf(key, sizeof key, "%s%s", strchr(DIGITS, old[0]) ? "_" : "", old);
    replace_others(key, KEY_CHARACTERS);
    if (strcmp(key, old) != 0)
        label->key = wp_profile_add_string(profile, key);
    const char *value = wp_profile_string(profile, label->text);
    if (strlen(value) > MAX_VALUE_SIZE)
        label->text = wp_profile_add_bytes(profile, value, MAX_VALUE_SIZE);
    return !is_taken(series, key);
}

static bool makes_series(const char *key) {
    return strcmp(key, WP_LABEL_SPAN) != 0;
}

static bool has_room_for(struct wp_series *series, uint64_t hash, bool *failed) {
    int64_t now = (int64_t)wp_clock(CLOCK_MONOTONIC_COARSE);
    if (now - series->seen_since > SERIES_LIFE_SECONDS * WP_SECOND || !series->seen_since) {
        wp_index_free(&series->seen);
        series->seen = (struct wp_index){0};
        series->seen_since = now;
    }
    struct wp_index_search search = wp_index_search(&series->seen, hash);
    if (wp_index_next(&search))
        return true;
    if (series->seen.count >= MAX_SERIES)
        return false;
    *failed |= !wp_index_add(&series->seen, hash, 1);
    if (series->seen.count == MAX_SERIES)
        wp_log(WP_LOG_WARNING,
               "push: labels have made %d series; for up to an hour, samples that "
               "would make another are sent without labels",
               MAX_SERIES);
    return true;
}

void wp_series_admit(struct wp_series *series, const struct wp_go_profile *shape,
                     struct wp_copy *copy) {
    struct wp_label *labels = copy->labels.items;
    uint64_t hash = wp_hash_word(0, shape->types);
    size_t kept = 0, in_series = 0;
    for (size_t i = 0; i < copy->labels.count; i++) {
        bool usable = tidy(series, copy->to, &labels[i]);
        for (size_t earlier = 0; earlier < kept; earlier++)
            usable &= labels[earlier].key != labels[i].key;
        const char *key = wp_profile_string(copy->to, labels[i].key);
        const char *value = wp_profile_string(copy->to, labels[i].text);
        if (usable && makes_series(key)) {
            if (series->label_count + in_series == MAX_SERIES_LABELS)
                continue;
            in_series++;
            hash = wp_hash_bytes(wp_hash_bytes(hash, key, strlen(key)), value, strlen(value));
        }
        if (usable)
            labels[kept++] = labels[i];
    }
    copy->labels.count = kept;
    if (!in_series || has_room_for(series, hash, &copy->to->failed))
        return;
    copy->labels.count = 0;
    for (size_t i = 0; i < kept; i++)
        if (!makes_series(wp_profile_string(copy->to, labels[i].key)))
            labels[copy->labels.count++] = labels[i];
}
