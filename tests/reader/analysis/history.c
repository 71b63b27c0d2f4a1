/* `report`, `diff` and `convert` on folders of dumps whose answers are known. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/output_file.h"
#include "pprof/codec.h"
#include "pprof/timeline.h"
#include "reader/view/fixture.h"

#define SECOND (1000 * MS)
#define NOON INT64_C(1773489600) /* 2026-03-14 12:00:00 UTC */
#define ON_THE_DAY "'2026-03-14 "
#define APP "program=app,pid=7"
#define TOTALS "[t['total'] for t in j['types']]"

enum { NO_RUN = 0, DAY = 86400 };

static void set_up(void) {
    enter_scratch();
    setenv("TZ", "UTC", 1);
    shell_ok("mkdir h");
}

TestSuite(history, .init = set_up, .fini = leave_scratch);

/* Its times are in seconds from noon. */
static struct wp_profile *dump(int run, int64_t start, int64_t end) {
    struct wp_profile *profile = profile_of("cpu,inuse_space");
    profile->time_nanos = (NOON + start) * SECOND;
    profile->duration_nanos = (end - start) * SECOND;
    wp_profile_add_comment(profile, "dropped_samples=0");
    if (run)
        wp_profile_add_comment(profile, "run=%d", run);
    return profile;
}

/* Those with no run stand for an older release's, which had no outline in their headers. */
static void store(struct wp_profile *profile, const char *folder, int number) {
    char path[64];
    struct wp_buffer bytes = {0};
    snprintf(path, sizeof path, "%s/%d.pb.gz", folder, number);
    cr_assert(!wp_profile_encode(profile, profile->comments.count > 1, &bytes, NULL) &&
              !wp_file_write(path, bytes.data, bytes.size, NULL));
    wp_buffer_free(&bytes);
    wp_profile_free(profile);
}

static void store_work(const char *folder, int number, struct wp_profile *profile, int seconds,
                       int heap) {
    add(profile, "main;work", APP, "cpu=%de9,inuse_space=%d", seconds, heap);
    store(profile, folder, number);
}

/* Four minutes from noon, which take 1, 2, 4 and 8 seconds and end with 100 to 400 bytes. */
static void store_minutes(const char *folder, int run, bool cumulative) {
    shell_ok("mkdir -p %s", folder);
    for (int i = 0; i < 4; i++)
        store_work(folder, 8 + i, dump(run, cumulative ? 0 : 60 * i, 60 * (i + 1)),
                   cumulative ? (2 << i) - 1 : 1 << i, 100 * (i + 1));
}

/* Each table's total, and the duration in seconds. */
static const char *totals(const char *arguments) {
    char command[256];
    snprintf(command, sizeof command, "wickprof report --json %s", arguments);
    return query(command, "*[t['total'] // (10**9 if t['type'] == 'cpu' else 1) for t in "
                          "j['types']], '/', j['duration_nanos'] // 10**9");
}

#define assert_totals(arguments, expected)                                                         \
    do {                                                                                           \
        const char *found = totals(arguments);                                                     \
        cr_assert_str_eq(found, expected, "%s gave %s", arguments, found);                         \
    } while (0)

static void assert_refused(const char *command, const char *message) {
    struct outcome outcome = shell("wickprof %s", command);
    cr_assert_neq(outcome.status, 0, "%s", command);
    assert_contains(outcome.err, message);
}

Test(history, every_kind_of_dump_gives_the_same_answers) {
    for (int kind = 0; kind < 4; kind++) {
        store_minutes("h", kind & 1, kind & 2);
        assert_totals("h", "15 400 / 240");
        assert_totals("h --from " ON_THE_DAY "12:01' --until 12:03", "6 300 / 120");
        assert_totals("h/* --from 3m", "8 400 / 60");
    }
}

Test(history, a_dump_belongs_to_the_range_that_has_its_middle) {
    store_minutes("h", 1, false);
    assert_totals("h --until " ON_THE_DAY "12:01:30'", "1 100 / 60");
    assert_totals("h --from " ON_THE_DAY "12:01:30'", "14 400 / 180");
    const char *text = shell_ok("wickprof report h --from 85s --until 95s").out;
    assert_line(text, "recorded", "recorded 2026-03-14 12:01:00 to 12:02:00 UTC");
    assert_contains(text, "50.0 s of this lies outside the range");
    assert_refused("report h --from 61s --until 62s", "have no times by which to cut one");
    assert_refused("report h --from 2026-03-15",
                   "since 2026-03-15 00:00:00 UTC; they span 2026-03-14 12:00:00 to 12:04:00 UTC");
    assert_refused("report h --from soon", "from cannot be 'soon'");
}

Test(history, a_heap_that_was_freed_is_pointed_out) {
    store_minutes("h", 1, false);
    store_work("h", 12, dump(1, 240, 241), 0, 0);
    assert_contains(shell_ok("wickprof convert h -o all.pb.gz").err,
                    "400 B at its largest: see that with --until '2026-03-14 12:04:00.000 UTC'");
    assert_totals("h --until " ON_THE_DAY "12:04:00.000 UTC'", "15 400 / 240");
    assert_lacks(shell_ok("wickprof report h -t cpu").out, "warning");
}

Test(history, a_heap_that_ended_before_the_last_delta_was_not_freed) {
    store_minutes("h", 1, false);
    struct wp_profile *ending = dump(1, 240, 250);
    add(ending, "main;work", APP ",ended=exit", "inuse_space=400");
    store(ending, "h", 12);
    store_work("h", 13, dump(1, 250, 251), 0, 0);
    assert_lacks(shell_ok("wickprof convert h -o all.pb.gz").err, "at its largest");
}

/* A thread waits all along, as main does in a join, and that ends with the second half. */
Test(history, a_wait_that_began_in_the_earlier_range_is_no_growth) {
    for (int began = 0; began <= 60; began += 60) {
        for (int i = 0; i < 2; i++) {
            struct wp_profile *profile = profile_of("block_duration");
            profile->time_nanos = (NOON + 60 * i) * SECOND;
            profile->duration_nanos = 60 * SECOND;
            profile->columns_with_errors = 1;
            wp_profile_add_comment(profile, "dropped_samples=0");
            wp_profile_add_comment(profile, "run=1");
            add(profile, "main;work", APP, "block_duration=10e9");
            wp_moment_add(
                profile, wp_sample_values(profile, 0),
                (struct wp_time_range){profile->time_nanos, profile->time_nanos + 60 * SECOND},
                10 * SECOND);
            if (i) {
                add(profile, "main;join", APP, "block_duration=%de9", 120 - began);
                wp_moment_add(
                    profile, wp_sample_values(profile, 1),
                    (struct wp_time_range){(NOON + began) * SECOND, (NOON + 120) * SECOND},
                    (120 - began) * SECOND);
            }
            store(profile, "h", i);
        }
        cr_assert_eq(shell("wickprof diff h --earlier 1m --fail-over 20").status, began ? 1 : 0);
    }
}

Test(history, overlapping_dumps_and_copies_count_once) {
    store_minutes("h", 1, false);
    store_minutes("c", 1, true);
    store_work("h", 20, dump(1, 70, 80), 1, 999);
    assert_totals("h c h/9.pb.gz", "15 400 / 240");
    store_work("h", 21, dump(1, 0, 230), 14, 999);
    assert_totals("h --from 2m --until 3m", "4 300 / 60");
    store_work("h", 22, dump(1, 235, 260), 1, 999);
    assert_contains(shell_ok("wickprof report h/?.* h/1?.* h/22.*").out, "20.0 s that only they");
}

Test(history, two_collectors_of_one_process_are_one_run) {
    store_work("h", 1, dump(1, 0, 10), 1, 100);
    store_work("h", 2, dump(2, 0, 20), 3, 200);
    assert_totals("h", "3 200 / 20");
}

Test(history, runs_side_by_side_add_up) {
    store_minutes("h", 1, true);
    store_work("h", 1, dump(2, 30, 270), 100, 5000);
    assert_totals("h", "115 5400 / 270");
}

Test(history, a_restart_keeps_each_heap_apart) {
    store_work("h", 1, dump(1, 0, 60), 1, 100);
    for (int run = 2; run <= 3; run++) {
        struct wp_profile *profile = dump(run, 100 * run, 100 * run + 60);
        add(profile, "main;work", APP ",ended=SIGKILL", "inuse_space=%d", 1000 * run);
        store(profile, "h", run);
    }
    store_work("h", 4, dump(4, 400, 460), 2, 40);
    cr_assert_str_eq(query("wickprof report h -t inuse_space --json",
                           "*[(t['total'], t['group']) for t in j['types']]"),
                     "(3000, 'app 7, at SIGKILL, after 2026-03-14 12:05:00.000 UTC') "
                     "(2000, 'app 7, at SIGKILL, after 2026-03-14 12:03:20.000 UTC') "
                     "(100, 'app 7, at its last dump') (40, '')");
    assert_totals("h -t cpu", "3 / 240");
}

Test(history, an_ended_heap_is_in_the_range_in_which_it_ended) {
    for (int cumulative = 0; cumulative < 2; cumulative++) {
        for (int i = 0; i < 3; i++) {
            struct wp_profile *profile = dump(1, cumulative ? 0 : 60 * i, 60 * (i + 1));
            if (i == 1 || (i == 2 && cumulative))
                add(profile, "main;child", "program=cc,pid=8,ended=exit", "inuse_space=900");
            store_work("h", i, profile, 0, 100);
        }
        assert_totals("h -t inuse_space", "900 100 / 180");
        assert_totals("h -t inuse_space --from 2m", "100 / 60");
    }
}

Test(history, older_files_are_told_apart_by_times_and_pids) {
    store_minutes("h", NO_RUN, false);
    shell_ok("rm h/9.pb.gz");
    assert_totals("h", "13 400 / 180");
    struct wp_profile *other = dump(NO_RUN, 0, 239);
    add(other, "main;work", "program=app,pid=8", "cpu=20e9,inuse_space=1");
    store(other, "h", 1);
    assert_totals("h", "33 401 / 240");
}

Test(history, a_merge_can_be_merged_again) {
    store_minutes("h", 1, false);
    store_work("h", 1, dump(2, -100, -40), 16, 0);
    shell_ok("wickprof convert h --until 220s -o first.pb.gz; wickprof convert h --from 220s -o "
             "second.pb.gz");
    assert_totals("first.pb.gz second.pb.gz", "31 400 / 300");
    shell_ok("wickprof convert h -o h/all.pb.gz");
    assert_totals("h", "31 400 / 300");
    assert_contains(shell_ok("wickprof report h").out, "Left out h/all.pb.gz");
    assert_line(shell_ok("wickprof report h/all.pb.gz").out, "recorded",
                "recorded 2026-03-14 11:58:20 to 12:04:00 UTC");
}

Test(history, parts_of_one_dump_make_the_whole) {
    struct wp_profile *profile = dump(1, 0, 60);
    add(profile, "main;rest", APP, "cpu=2e9");
    store_work("h", 1, profile, 1, 100);
    shell_ok("wickprof convert h -t cpu -o a.pb.gz && wickprof convert h -t heap -o b.pb.gz && "
             "wickprof convert h --focus work -o c.pb.gz && wickprof convert h --ignore work -o "
             "d.pb.gz");
    assert_totals("a.pb.gz b.pb.gz", "3 100 / 60");
    assert_totals("c.pb.gz d.pb.gz", "3 100 / 60");
}

Test(history, counts_are_subtracted_and_renamed_stacks_are_owned_up_to) {
    for (int i = 1; i <= 2; i++) {
        struct wp_profile *profile = dump(1, 0, 60 * i);
        wp_profile_add_comment(profile, "overflowed_samples=%d", 5 * i * i);
        add(profile, i == 1 ? "main;old" : "main;[pruned]", APP, "cpu=1e9");
        store_work("h", i, profile, 3 * i, 0);
    }
    const char *text = shell_ok("wickprof report h --from 1m").out;
    assert_contains(text, "CPU  3.00 s");
    assert_contains(text, "15 samples found the store full");
    assert_contains(text, "so 1.00 s of cpu shows as");
}

Test(history, timestamps_cut_within_dumps) {
    for (int i = 0; i < 2; i++) {
        struct wp_profile *profile = dump(1, 60 * i, 60 * (i + 1));
        for (int64_t second = 60 * i; second < 60 * (i + 1); second++) {
            char label[64];
            snprintf(label, sizeof label, "timestamp#%" PRId64, (NOON + second) * SECOND);
            add(profile, "main", label, "cpu=1e9");
        }
        store(profile, "h", i);
    }
    assert_totals("h -t cpu --from 20s --until 70s", "50 / 50");
    assert_totals("h -t cpu --from " ON_THE_DAY "12:00:01' --until 12:00:04", "3 / 3");
    assert_totals("h/1.pb.gz -t cpu --from " ON_THE_DAY "12:01:50'", "10 / 10");
}

Test(history, a_folder_may_hold_anything) {
    store_minutes("h", 1, true);
    shell_ok("cd h; echo 'meeting at 10' >notes; gzip <notes >log.gz; mkdir old; mkfifo pipe; "
             "ln -s gone link; ln -s 8.pb.gz first; cp /bin/sh program; "
             "head -c 150 9.pb.gz | tee .wickprof-1-2.tmp >copy.tmp");
    assert_lacks(shell_ok("wickprof report h").out, "Left out");
    shell_ok("truncate -s -20 h/11.pb.gz");
    assert_totals("h", "7 300 / 180");
    assert_totals("'h/*.pb.gz'", "7 300 / 180");
    assert_contains(shell_ok("wickprof report h").out, "Left out 1 unreadable file: h/11.pb.gz");
    /* Outside the range it is not even decompressed. */
    assert_lacks(shell_ok("wickprof report h --until 2m").out, "Left out");
    assert_refused("report h/*.pb.gz", "h/11.pb.gz: byte");
    assert_refused("report h/old", "h/old has no pprof file");
    assert_refused("report 'h/*.svg'", "no file matches h/*.svg");
}

Test(history, a_header_that_disagrees_with_its_file_yields_to_it) {
    store_minutes("h", 1, false);
    shell_ok("(head -c 88 h/11.pb.gz; tail -c +89 h/8.pb.gz) >new && mv new h/11.pb.gz");
    assert_totals("h", "7 300 / 180");
}

Test(history, this_hour_against_the_same_hour_yesterday) {
    store_work("h", 1, dump(1, -DAY - 60, -DAY), 99, 99);
    store_work("h", 2, dump(1, -DAY, 60 - DAY), 6, 1024);
    store_work("h", 3, dump(1, 60 - DAY, 120 - DAY), 99, 99);
    store_work("h", 4, dump(2, 0, 60), 9, 3072);
    const char *command = "wickprof diff h --from " ON_THE_DAY "12:00' --earlier 1d";
    const char *text = shell_ok("%s", command).out;
    assert_line(text, "before ", "before 2026-03-13 12:00:00 to 12:01:00 UTC, 60.0 s");
    assert_line(text, "after ", "after 2026-03-14 12:00:00 to 12:01:00 UTC, 60.0 s");
    assert_line(text, "CPU", "CPU 6.00 s -> 9.00 s +3.00 s (+50.0%)");
    assert_line(text, "Live", "Live heap 1.00 KiB -> 3.00 KiB +2.00 KiB (+200%)");
    assert_contains(shell_ok("%s --format svg", command).out, "Before is 2026-03-13 12:00:00 to");
    assert_line(shell_ok("wickprof diff h --earlier 1d").out, "before ",
                "before 2026-03-13 11:59:00 to 12:01:00 UTC, 120 s");
    assert_refused("diff h --from 2026-03-13 --earlier 1h", "would overlap");
    assert_refused("diff h --from 2026-03-14 --earlier 1w",
                   "no dump of h was recorded in 2026-03-07");
    assert_refused("diff h/1.pb.gz h/2.pb.gz h/3.pb.gz", "a pattern in quotes");
}

Test(history, unequal_stretches_compare_per_second_and_whole_runs_by_totals) {
    store_minutes("h", 1, false);
    shell_ok("mkdir new");
    store_work("new", 1, dump(2, 300, 330), 2, 800);
    store_work("new", 2, dump(2, 330, 360), 4, 800);
    const char *text = shell_ok("wickprof diff h 'new/*'").out;
    assert_contains(text, "compared per second");
    assert_line(text, "CPU", "CPU 62.5 ms/s -> 100 ms/s +37.5 ms/s (+60.0%)");
    assert_line(text, "work", "+37.5 ms/s +60.0% 62.5 ms/s 100 ms/s work server");
    assert_line(text, "Live", "Live heap 400 B -> 800 B +400 B (+100%)");
    cr_assert_str_eq(
        query("wickprof diff h new --json",
              "j['per_second'], *list(j['before'].values())[:3], j['types'][0]['total']['before'], "
              "[t['scaled'] for t in j['types']]"),
        "True 1773489600000000000 1773489840000000000 240000000000 3750000000 "
        "[True, False]");
    cr_assert_eq(shell("wickprof diff h new -t cpu --fail-over 59").status, 1);
    cr_assert_eq(shell("wickprof diff h new -t cpu --fail-over 0 --compare totals").status, 0);
    assert_contains(shell_ok("wickprof diff h/8.pb.gz new/1.pb.gz").out, "1.00 s -> 2.00 s");
    assert_contains(shell_ok("wickprof diff h/8.pb.gz new/1.pb.gz --compare rates").out,
                    "16.7 ms/s -> 66.7 ms/s");
    shell_ok("echo 'a 1' >stacks");
    assert_refused("diff stacks stacks --compare rates", "BEFORE does not say how long");
}

Test(history, no_command_overwrites_its_input) {
    store_minutes("h", 1, false);
    shell_ok("cp h/8.pb.gz wickprof.pb.gz; ln -s h/8.pb.gz soft.svg; ln h/8.pb.gz hard.txt; "
             "ln -s h alias; cksum h/* >sums");
    static const char *const commands[] = {"convert h/* -o h/9.pb.gz",
                                           "convert h --from 3m -o alias/8.pb.gz",
                                           "convert - -o h/8.pb.gz <h/8.pb.gz",
                                           "report -o ./wickprof.pb.gz",
                                           "report h/8.pb.gz -o new.svg -o soft.svg",
                                           "report h/8.pb.gz >>hard.txt",
                                           "diff h/9.pb.gz h/8.pb.gz -o hard.txt",
                                           "diff h --earlier 1m -o soft.svg"};
    for (size_t i = 0; i < WP_COUNT(commands); i++)
        assert_refused(commands[i], "would overwrite");
    shell_ok("cksum h/* | cmp - sums && test ! -e new.svg");
    shell_ok("wickprof report h -o h/page.html && wickprof report h -o h/page.html");
}

Test(history, real_dumps_add_up_to_the_whole_run) {
    static const char *const ways[] = {"", "--delta"};
    for (size_t i = 0; i < WP_COUNT(ways); i++) {
        shell_ok("rm -f h/*; wickprof run -q -t heap --heap-rate 1 --interval 50ms %s -o "
                 "'h/%%n.pb.gz' -- $BUILD/tests/programs/acts leak nap=300",
                 ways[i]);
        shell_ok("test $(ls h | wc -l) -gt 1");
        cr_assert_str_eq(query("wickprof report h -t alloc_objects,inuse_objects --focus '^leak' "
                               "--json",
                               TOTALS),
                         "[100, 100]");
    }
}
