/* What a recorded profile holds besides its sums: columns, labels, times and mappings. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "support/recording.h"

TestSuite(contents, .init = enter_with_programs, .fini = leave_scratch);

#define EVERYTHING "acts leak burn=100 contend"
#define FIRST_COLUMNS                                                                              \
    "cpu,alloc_objects,alloc_space,inuse_objects,inuse_space,mutex_count,mutex_duration,block_"    \
    "count,block_duration"
#define LAST_COLUMNS ",wake_count,wake_duration,open_waits"
#define DEFAULT_COLUMNS FIRST_COLUMNS ",wall,resident_space,peak_space" LAST_COLUMNS

static const struct {
    const char *name, *unit, *site;
} types[] = {
    {"cpu", "nanoseconds", "hot_loop"},
    {"alloc_objects", "count", "leak"},
    {"alloc_space", "bytes", "leak"},
    {"inuse_objects", "count", "leak"},
    {"inuse_space", "bytes", "leak"},
    {"mutex_count", "count", "hold"},
    {"mutex_duration", "nanoseconds", "hold"},
    {"block_count", "count", "kept_out"},
    {"block_duration", "nanoseconds", "kept_out"},
};

Test(contents, each_type_alone_yields_just_its_column) {
    EACH_WAY(way) {
        for (size_t i = 0; i < WP_COUNT(types); i++) {
            char options[64];
            snprintf(options, sizeof options, "heap_rate=1 types=%s", types[i].name);
            struct wp_profile *profile = RECORD(EVERYTHING, .way = way, .options = options).profile;
            cr_assert_str_eq(column_names(profile), types[i].name);
            cr_assert_str_eq(wp_profile_string(profile, profile->columns[0].unit), types[i].unit);
            cr_assert_str_eq(wp_profile_string(profile, profile->default_column), types[i].name);
            assert_some(profile, types[i].name, .function = types[i].site);
        }
    }
}

Test(contents, groups_stand_for_their_types) {
    cr_assert_str_eq(column_names(RECORD("acts", .options = "types=alloc_space,mutex").profile),
                     "alloc_space,mutex_count,mutex_duration,open_waits");
    cr_assert_str_eq(column_names(RECORD("acts", .options = "types=all").profile), FIRST_COLUMNS
                     ",wall,threads,resident_space,peak_space,temporary_objects" LAST_COLUMNS);
}

Test(contents, samples_of_every_type_name_their_thread_process_and_program) {
    EACH_WAY(way) {
        struct recording run = RECORD(EVERYTHING " mark=pid", .way = way, .options = "heap_rate=1");
        cr_assert_str_eq(column_names(run.profile), DEFAULT_COLUMNS);
        char pid[32], tid[32];
        long number = figure(shell_ok("cat pid").out, "pid");
        snprintf(pid, sizeof pid, "pid=%ld", number);
        snprintf(tid, sizeof tid, "tid=%ld", number);
        for (size_t i = 0; i < WP_COUNT(types); i++) {
            const char *type = types[i].name;
            const char *gap = "[unsampled]"; /* which is no thread's */
            double all = (double)SUM(run.profile, type, .without = gap);
            assert_sum(run.profile, type, all, all, .without = gap, .label = pid,
                       .and_label = "program=acts");
            assert_sum(run.profile, type, all, all, .without = gap, .label = "tid=*",
                       .and_label = "thread=acts");
        }
        assert_some(run.profile, "cpu", .function = "hot_loop", .label = tid);
        assert_none(run.profile, "block_count", .function = "kept_out", .label = tid);
    }
}

Test(contents, a_profile_has_its_time_duration_period_mappings_and_build_ids) {
    need_program("readelf");
    char *id = shell_ok("readelf -n $(command -v acts) | awk '/Build ID/ { printf $3 }'").out;
    EACH_WAY(way) {
        int64_t before = time(NULL);
        struct wp_profile *profile = RECORD("acts burn=100 nap=200", .way = way).profile;
        int64_t after = time(NULL) + 1, second = 1000000000;
        cr_assert(profile->time_nanos >= before * second);
        cr_assert(profile->time_nanos + profile->duration_nanos <= (after + 1) * second);
        cr_assert_geq(profile->duration_nanos, 300000000);
        cr_assert_eq(profile->period, 10000000);
        cr_assert_str_eq(wp_profile_string(profile, profile->period_type.type), "cpu");

        const struct wp_mapping *program = &profile->mappings.items[1];
        cr_assert_str_eq(basename(wp_profile_string(profile, program->file)), "acts");
        cr_assert_str_eq(wp_profile_string(profile, program->build_id), id);
        for (size_t i = 1; i < profile->locations.count; i++) {
            const struct wp_location *location = &profile->locations.items[i];
            const struct wp_mapping *mapping = &profile->mappings.items[location->mapping];
            cr_assert(!location->address ||
                      (location->address >= mapping->start && location->address < mapping->limit));
        }
    }
}

Test(contents, symbols_gives_addresses_names_or_lines) {
    EACH_WAY(way) {
        struct wp_profile *bare =
            RECORD("acts burn=100", .way = way, .options = "symbols=none").profile;
        assert_some(bare, "cpu", .module = "acts");
        assert_none(bare, "cpu", .function = "hot_loop");
#ifdef HAVE_LIBDW
        struct wp_profile *full =
            RECORD("acts burn=100", .way = way, .options = "symbols=full").profile;
        assert_some(full, "cpu", .leaf = "spin", .function = "hot_loop");
#endif
    }
}

Test(contents, timestamps_are_bounded_and_keep_the_totals) {
    struct wp_profile *plain = RECORD("acts burn=100").profile;
    assert_none(plain, "cpu", .label = "timestamp=*");

    struct wp_profile *timed =
        RECORD("acts burn=600", .options = "types=cpu timestamps=20").profile;
    assert_sum(timed, "cpu", 550e6, 650e6, .function = "hot_loop");
    uint32_t key = wp_profile_find_string(timed, "timestamp");
    size_t count = 0;
    for (size_t i = 0; i < timed->samples.count; i++) {
        const struct wp_label *label = wp_sample_label(timed, i, key);
        if (label) {
            int64_t offset = label->number - timed->time_nanos;
            cr_assert(offset > 200000000 && offset <= timed->duration_nanos, "at %ld",
                      (long)offset);
            count++;
        }
    }
    cr_assert(count >= 15 && count <= 32, "%zu samples have a time", count);
    cr_assert_gt(figure(comments_of(timed), "lost_timestamps"), 0);
}

static void assert_cut_in_the_nap(const char *options) {
    shell_ok("%s acts leak nap=1000 stacks=7", PROFILED(.options = options));
    /* The nap is in the middle of all but the time to start and to end. */
    long middle = load_profile("out.pb.gz")->duration_nanos / 2;
    shell_ok("wickprof convert out.pb.gz --until %ldns -o early.pb.gz && wickprof convert "
             "out.pb.gz --from %ldns -o late.pb.gz",
             middle, middle);
    assert_sum(load_profile("early.pb.gz"), "alloc_objects", 100, 100, .function = "main");
    assert_sum(load_profile("late.pb.gz"), "alloc_objects", 7, 7, .function = "main");
}

Test(contents, a_time_range_cuts_a_real_recording) {
    assert_cut_in_the_nap("heap_rate=1 timestamps=1000");
}

Test(contents, a_time_range_counts_samples_that_lost_their_timestamps_once) {
    assert_cut_in_the_nap("heap_rate=1 timestamps=20");
    assert_cut_in_the_nap("heap_rate=1 timestamps=4");
}

Test(contents, one_stack_keeps_its_times_when_some_of_them_have_timestamps) {
    shell_ok("%s sh -c 'acts stacks=1; exec acts leak nap=1000 leak'",
             PROFILED(.options = "heap_rate=1 timestamps=70"));
    long middle = load_profile("out.pb.gz")->duration_nanos - 600000000;
    shell_ok("wickprof convert out.pb.gz --until %ldns -o early.pb.gz && wickprof convert "
             "out.pb.gz --from %ldns -o late.pb.gz",
             middle, middle);
    assert_sum(load_profile("early.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
    assert_sum(load_profile("late.pb.gz"), "alloc_objects", 100, 100, .function = "leak");
}

Test(contents, go_tool_pprof_reads_every_type) {
    need_program("go");
    EACH_WAY(way) {
        shell_ok("cp $(command -v acts) gone && %s ./gone leak burn=100 contend && rm gone",
                 PROFILED(.way = way, .options = "heap_rate=1"));
        for (size_t i = 0; i < WP_COUNT(types); i++) {
            struct outcome top = shell_ok(
                "go tool pprof -top -symbolize=none -sample_index=%s out.pb.gz", types[i].name);
            assert_contains(top.out, types[i].site);
            assert_contains(top.out, "File: gone");
        }
        char *top =
            shell_ok(
                "go tool pprof -top -unit=B -sample_index=inuse_space out.pb.gz | grep ' leak$'")
                .out;
        assert_contains(top, "100000B");
        assert_contains(
            shell_ok("go tool pprof -tags -sample_index=mutex_count out.pb.gz 2>&1").out,
            "account+0x28");
    }
}
