/* Profiles one region of a benchmark, or one Criterion test, into a file named after it.
 *
 *     void bench_parse(void) {
 *         WICK_REGION("parse");                    // parse.pb.gz, when the block ends
 *         ...
 *     }
 *
 *     #include <criterion/criterion.h>             // first
 *     #include <wickprof_region.h>
 *     Test(json, parse, WICK_PROFILED) { ... }     // json.parse.pb.gz, pass or fail
 *
 * The file is in the current folder, and holds what every thread did during the region; the live
 * heap is all that was live at its end. Regions may nest and overlap. If nothing is being recorded,
 * the first region starts the types that the `types` option names, and leaves them running.
 *
 * SPDX-License-Identifier: MIT */
#ifndef WICKPROF_REGION_H
#define WICKPROF_REGION_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <wickprof.h>

/* The file's suffix, and so its format. Define it as "svg", "html" or "txt" to read it directly. */
#ifndef WICK_REGION_FORMAT
#define WICK_REGION_FORMAT "pb.gz"
#endif

struct wick_region {
    struct wick_reader *reader; /* NULL unless it has begun */
    char file[256];
};

static inline int wick_region_skip_(const struct wick_sample *sample, void *user) {
    (void)sample;
    (void)user;
    return 0;
}

/* Returns 0 or a negative errno. In the file's name, anything but letters, digits and . _ - becomes
 * _, and so does a leading dot or dash. */
static inline int wick_region_begin(struct wick_region *region, const char *name) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    region->reader = NULL;
    int length = snprintf(region->file, sizeof region->file, "%s." WICK_REGION_FORMAT, name);
    if (!name[0] || length < 0 || length >= (int)sizeof region->file)
        return name[0] ? -ENAMETOOLONG : -EINVAL;
    for (char *at = region->file; *at; at++)
        if (!strchr(plain, *at) || (at == region->file && (*at == '.' || *at == '-')))
            *at = '_';

    int result = wick_running() ? 0 : wick_start(0);
    if (!result || result == -EALREADY)
        result = wick_reader_open(&region->reader, WICK_ALL, WICK_READER_DELTA);
    if (!result && (result = wick_reader_walk(region->reader, wick_region_skip_, NULL)))
        wick_reader_close(region->reader);
    if (result)
        region->reader = NULL;
    return result;
}

/* Writes the file. Returns 0 or a negative errno; -EINVAL when the region is not open. */
static inline int wick_region_end(struct wick_region *region) {
    if (!region->reader)
        return -EINVAL;
    void *bytes;
    size_t size;
    int result = wick_reader_read(region->reader, WICK_REGION_FORMAT, &bytes, &size);
    wick_reader_close(region->reader);
    region->reader = NULL;
    if (result)
        return result;
    int saved_errno = errno;
    FILE *file = fopen(region->file, "wbe");
    if (!file || fwrite(bytes, 1, size, file) != size)
        result = -errno;
    if (file && fclose(file) && !result)
        result = -errno;
    wick_free(bytes);
    errno = saved_errno;
    return result;
}

/* The forms below have nobody to return a failure to, so they print it. */
static inline void wick_region_check_(const struct wick_region *region, int result) {
    if (result)
        fprintf(stderr, "wickprof: cannot make %s: %s\n", region->file, strerror(-result));
}

static inline struct wick_region wick_region_enter_(const char *name) {
    struct wick_region region;
    wick_region_check_(&region, wick_region_begin(&region, name));
    return region;
}

static inline void wick_region_leave_(struct wick_region *region) {
    if (region->reader)
        wick_region_check_(region, wick_region_end(region));
}

/* A region from here to the end of the enclosing block. */
#define WICK_REGION(name) WICK_REGION_(name, __COUNTER__)
#define WICK_REGION_(name, n) WICK_REGION__(name, n)
#define WICK_REGION__(name, n)                                                                     \
    __attribute__((cleanup(wick_region_leave_), unused)) struct wick_region wick_region_##n =      \
        wick_region_enter_(name)

#ifdef CRITERION_H_
/* For a Test or a whole TestSuite. One with fixtures of its own calls these two from them. */
#define WICK_PROFILED .init = wick_test_begin, .fini = wick_test_end

__attribute__((unused)) static struct wick_region wick_test_region_;

static inline void wick_test_begin(void) {
    char name[sizeof wick_test_region_.file];
    snprintf(name, sizeof name, "%s.%s", criterion_current_test->category,
             criterion_current_test->name);
    wick_test_region_ = wick_region_enter_(name);
}

static inline void wick_test_end(void) {
    wick_region_leave_(&wick_test_region_);
}
#endif

#endif
