#include "reader/formats/reading.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "reader/formats/folded.h"
#include "reader/formats/input.h"

struct wp_options reading_options;
const char *const sample_names[] = {"perf.txt",      "dtrace.txt",      "bpftrace.txt",
                                    "stacks.folded", "py-spy.raw",      "rbspy.raw",
                                    "jemalloc.heap", "gperftools.heap", NULL};

static WP_VEC(char *) texts;
static WP_VEC(struct wp_profile *) profiles;

void forget_all(void) {
    while (texts.count)
        free(texts.items[--texts.count]);
    while (profiles.count)
        wp_profile_free(profiles.items[--profiles.count]);
}

static const char *keep(char *text) {
    cr_assert(wp_vec_push(&texts, text));
    return text ? text : "";
}

const char *sample(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, SOURCE_DIR "/tests/reader/formats/samples/%s", name);
    struct wp_buffer text = {0};
    struct wp_error error;
    cr_assert(!wp_file_read(path, 1 << 20, &text, &error), "%s", error.text);
    return keep(text.data);
}

struct wp_profile *parsed_bytes(const void *bytes, size_t size) {
    struct wp_profile *profile;
    struct wp_error error;
    cr_assert(!wp_input_parse(bytes, size, &reading_options, &profile, &error), "%s", error.text);
    cr_assert(wp_vec_push(&profiles, profile));
    return profile;
}

struct wp_profile *parsed(const char *text) {
    return parsed_bytes(text, strlen(text));
}

const char *folded(const struct wp_profile *profile) {
    struct wp_buffer text = {0};
    cr_assert(!wp_folded_write(profile, profile->column_count - 1, &text, NULL));
    return keep(text.data);
}

const char *refusal_of_bytes(const void *bytes, size_t size) {
    struct wp_profile *profile;
    struct wp_error error;
    cr_assert(wp_input_parse(bytes, size, &reading_options, &profile, &error) < 0, "accepted: %.*s",
              (int)WP_MIN(size, (size_t)2000), (const char *)bytes);
    cr_assert_null(profile);
    return keep(strdup(error.text));
}

const char *refusal(const char *text) {
    return refusal_of_bytes(text, strlen(text));
}

void write_gperftools_cpu(struct wp_buffer *out, size_t width, bool big_endian) {
    static const uint64_t words[] = {0, 3, 0,        10000,    0,        5, 2, 0x401100, 0x401011,
                                     2, 3, 0x401200, 0x401200, 0x401011, 0, 1, 0};
    for (size_t i = 0; i < WP_COUNT(words); i++)
        for (size_t byte = 0; byte < width; byte++)
            wp_buffer_putc(out, (char)(words[i] >> 8 * (big_endian ? width - 1 - byte : byte)));
    wp_buffer_puts(out, "build=/absent\n00401000-00402000 r-xp 00001000 08:01 11 $build/app\n");
}
