/* The keep option removes our oldest dumps, and nothing else. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "options/options.h"
#include "reader/output/history.h"
#include "support/recording.h"

TestSuite(history, .init = enter_with_programs, .fini = leave_scratch);

#define DAY (86400 * WP_SECOND)

/* As an earlier run of `program` would have left it. */
static void leave_dump(const char *pattern, const char *program, const char *path, size_t size,
                       int days_ago) {
    static const char bytes[1 << 20];
    struct wp_file_terms terms = {.modified = wp_history_mark(pattern, program, path, size) -
                                              days_ago * DAY};
    cr_assert(!wp_file_write_on(&terms, path, bytes, size, NULL));
}

static void assert_files(const char *names) {
    cr_assert_str_eq(shell_ok("LC_ALL=C ls -A | xargs; rm -r *").out, names);
}

Test(history, an_age_removes_older_dumps_and_no_other_file) {
    const char *pattern = "%e.%n.txt";
    EACH_WAY(way) {
        leave_dump(pattern, "true", "true.1.txt", 10, 8);
        leave_dump(pattern, "true", "true.2.txt", 10, 6);
        leave_dump(pattern, "other", "other.1.txt", 10, 9);
        leave_dump("%e.%p.txt", "true", "true.3.txt", 10, 9);
        leave_dump(pattern, "true", "true.4.txt", 10, 9);
        leave_dump(pattern, "true", "true.9.txt", 10, 9);
        shell_ok("mv true.9.txt true.5.txt; touch -d '9 days ago' true.6.txt; cp -p true.4.txt "
                 "kept; echo note >>true.4.txt; touch -r kept true.4.txt; ln -s kept true.7.txt");
        shell_ok("%s true", PROFILED(.way = way, .options = "keep=7d", .output = pattern));
        assert_files("kept other.1.txt true.2.txt true.3.txt true.4.txt true.5.txt true.6.txt "
                     "true.7.txt true.8.txt\n");
    }
}

Test(history, a_size_holds_for_all_outputs_together) {
    leave_dump("a.%n.txt", "", "a.1.txt", 400 << 10, 4);
    leave_dump("b.%n.txt", "", "b.1.txt", 400 << 10, 3);
    leave_dump("a.%n.txt", "", "a.2.txt", 400 << 10, 2);
    leave_dump("b.%n.txt", "", "b.2.txt", 400 << 10, 1);
    shell_ok("wickprof run -q --keep 30d,1M -o a.%%n.txt -o b.%%n.txt true");
    assert_files("a.2.txt a.3.txt b.2.txt b.3.txt\n");
}

Test(history, earlier_runs_go_and_the_latest_dump_always_stays) {
    EACH_WAY(way) {
        shell_ok("%s true", PROFILED(.way = way, .options = "delta=1"));
        struct outcome outcome =
            shell_ok("%s true", PROFILED(.way = way, .options = "delta=1 keep=1B"));
        assert_lacks(outcome.err, "keep");
        assert_files("out.2.pb.gz\n");
    }
}

Test(history, a_limit_needs_a_unit_that_leaves_no_doubt) {
    static struct wp_options options;
    struct wp_error error;
    cr_assert(!wp_options_set(&options, "keep", "500M,1.5d", WP_IN_RUN, &error));
    cr_assert(options.keep.size == 500 << 20 && options.keep.age == DAY * 3 / 2);
    cr_assert(!wp_options_set(&options, "keep", "30min", WP_IN_RUN, &error));
    cr_assert(!options.keep.size && options.keep.age == 1800 * WP_SECOND);
    const char *bad[] = {"7", "500m", "0d", "1G,2G", "7d,,1G", "1week", "-1d"};
    for (size_t i = 0; i < WP_COUNT(bad); i++) {
        cr_assert(wp_options_set(&options, "keep", bad[i], WP_IN_RUN, &error), "%s", bad[i]);
        assert_contains(error.text, "give an age such as");
    }
    assert_contains(shell("wickprof run --keep 1G -o p.pb.gz true").err, "nothing to remove");
}
