/* Readers and callbacks. */
#include <stdatomic.h>

#include "api.h"

TestSuite(api_readers, .init = enter_with_programs, .fini = leave_scratch);

static struct wick_reader *open_reader(uint32_t types, uint32_t flags) {
    struct wick_reader *reader;
    assert_ok(wick_reader_open(&reader, types, flags));
    return reader;
}

Test(api_readers, each_has_its_own_baseline_and_types) {
    start_exactly(WICK_DEFAULT);
    struct wick_reader *often = open_reader(WICK_HEAP, WICK_READER_DELTA);
    struct wick_reader *seldom = open_reader(WICK_ALLOC_OBJECTS | WICK_WALL, WICK_READER_DELTA);
    leak(3);
    assert_sum(read_from(often), "alloc_objects", 3, 3, .function = "leak");
    leak(4);
    assert_sum(dumped(), "alloc_objects", 7, 7, .function = "leak");
    struct wp_profile *second = read_from(often), *both = read_from(seldom);
    assert_sum(second, "alloc_objects", 4, 4, .function = "leak");
    assert_sum(second, "inuse_objects", 7, 7, .function = "leak");
    assert_sum(both, "alloc_objects", 7, 7, .function = "leak");
    cr_assert_str_eq(column_names(both), "alloc_objects");
    wick_reader_close(often);
    wick_reader_close(seldom);
}

static atomic_bool done;

static void *keep_busy(void *unused) {
    while (!done) {
        for (size_t size = 1; size < 9000; size += 37)
            free(used(malloc(size)));
        hot_loop(5);
        contend(NULL);
    }
    return unused;
}

Test(api_readers, deltas_taken_under_load_add_up_to_the_cumulative_profile_exactly) {
    const char *types[] = {"cpu",           "alloc_objects",  "alloc_space",
                           "mutex_count",   "mutex_duration", "block_count",
                           "block_duration"};
    int64_t sums[COUNT(types)] = {0}, end_of_last = 0;
    assert_ok(wick_set("heap_rate", "4096"));
    assert_ok(wick_start(WICK_DEFAULT));
    struct wick_reader *reader = open_reader(WICK_ALL, WICK_READER_DELTA);
    pthread_t thread = start_thread(keep_busy, NULL);
    for (int round = 30; round >= 0; round--) {
        nap(10 * MS);
        if (!round) {
            done = true;
            join_thread(thread);
            assert_ok(wick_stop(WICK_ALL));
        }
        struct wp_profile *delta = read_from(reader);
        for (size_t i = 0; i < COUNT(types); i++)
            sums[i] += sum_all(delta, types[i]);
        cr_assert(!end_of_last || llabs(delta->time_nanos - end_of_last) < MS, "windows must abut");
        end_of_last = delta->time_nanos + delta->duration_nanos;
    }
    struct wp_profile *whole = dumped();
    for (size_t i = 0; i < COUNT(types); i++) {
        cr_assert_gt(sums[i], 0, "%s", types[i]);
        cr_assert_eq(sum_all(whole, types[i]), sums[i], "%s", types[i]);
    }
}

Test(api_readers, the_format_is_a_suffix) {
    assert_ok(wick_start(WICK_CPU));
    hot_loop(50);
    struct wick_reader *reader = open_reader(WICK_CPU, 0);
    void *bytes;
    size_t size;
    assert_ok(wick_reader_read(reader, "svg", &bytes, &size));
    cr_assert(memmem(bytes, size, "<svg", 4) && memmem(bytes, size, "hot_loop", 8));
    wick_free(bytes);
    cr_assert_eq(wick_reader_read(reader, "bmp", &bytes, &size), -EINVAL);
    assert_contains(wick_last_error(), "svg");
}

struct tally {
    int64_t objects, bytes, unnamed;
    int result;
};

static int add_up(const struct wick_sample *sample, void *data) {
    struct tally *tally = data;
    const struct wick_frame *leaf = sample->frames;
    bool labelled = false;
    for (size_t i = 0; i < sample->label_count; i++)
        labelled |= !strcmp(sample->labels[i].key, "job") && !strcmp(sample->labels[i].text, "7");
    if (!labelled)
        return 0;
    CHECK(sample->frame_count > 2 && strstr(leaf->module, "api") && leaf->file);
    CHECK(leaf->address - (uintptr_t)leak < 256);
    *(sample->type == WICK_ALLOC_OBJECTS ? &tally->objects : &tally->bytes) += sample->value;
    tally->unnamed += strcmp(leaf->function, "leak") != 0;
    return tally->result;
}

static struct tally walk(struct wick_reader *reader, int result) {
    struct tally tally = {.result = result};
    cr_assert_eq(wick_reader_walk(reader, add_up, &tally), result);
    return tally;
}

Test(api_readers, a_walk_gives_each_value_with_its_frames_and_labels) {
    start_exactly(WICK_ALLOC_OBJECTS | WICK_ALLOC_SPACE);
    struct wick_reader *named = open_reader(WICK_ALL, WICK_READER_DELTA);
    {
        WICK_LABEL_SCOPE("job", "7");
        leak(6);
    }
    walk(named, 5); /* ended early, so the baseline stays */
    struct tally tally = walk(named, 0);
    cr_assert(tally.objects == 6 && tally.bytes == 6000 && !tally.unnamed);
    cr_assert_eq(walk(named, 0).objects, 0);
    tally = walk(open_reader(WICK_ALL, WICK_READER_ADDRESSES), 0);
    cr_assert(tally.objects == 6 && tally.unnamed == 2);
}

static const char *rename_or_drop(const struct wick_frame *frame, void *name) {
    return !strcmp(frame->function, "leak")       ? name
           : !strcmp(frame->function, "hot_loop") ? NULL
                                                  : frame->function;
}

Test(api_readers, the_frame_callback_renames_and_drops_without_losing_samples) {
    start_exactly(WICK_CPU | WICK_HEAP);
    leak(3);
    hot_loop(100);
    assert_ok(wick_stop(WICK_ALL));
    assert_ok(wick_set_frame_callback(rename_or_drop, "renamed"));
    struct wp_profile *edited = dumped();
    assert_ok(wick_set_frame_callback(NULL, NULL));
    struct wp_profile *plain = dumped();
    assert_sum(edited, "alloc_objects", 3, 3, .leaf = "renamed");
    assert_none(edited, "cpu", .function = "hot_loop");
    assert_some(plain, "cpu", .function = "hot_loop");
    cr_assert_eq(sum_all(edited, "cpu"), sum_all(plain, "cpu"));
}

static void note_message(enum wick_log_level level, const char *message, void *seen) {
    if (level != WICK_LOG_INFO && strstr(message, "vanishing"))
        *(atomic_bool *)seen = true;
}

Test(api_readers, the_log_callback_gets_errors_that_no_call_can_return) {
    static atomic_bool seen;
    shell_ok("mkdir vanishing");
    assert_ok(wick_set_log_callback(note_message, &seen));
    assert_ok(wick_set("output", "vanishing/out.pb.gz"));
    assert_ok(wick_set("interval", "20ms"));
    assert_ok(wick_start(WICK_CPU));
    wait_until("test -e vanishing/out.pb.gz && mv vanishing gone");
    for (int64_t end = now() + 30000 * MS; !seen; nap(MS))
        cr_assert_lt(now(), end, "no error was logged");
    /* Or the dump at exit goes to /tmp. */
    assert_ok(wick_set("interval", "0"));
    assert_ok(wick_set("output", ""));
}
