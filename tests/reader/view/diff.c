/* `wickprof diff`. */
#include "fixture.h"

static void save_builds(void) {
    enter_scratch();
    struct wp_profile *before = profile_of("cpu"), *after = profile_of("cpu,alloc_space");
    add(before, "main;parse.isra.0@old.c:1", "", "cpu=4e9");
    add(before, "main;app::draw::h0123456789abcdef", "", "cpu=3e9");
    add(before, "main;gone", "", "cpu=3e9");
    add(after, "main;parse@new.c:8", "", "cpu=8e9");
    add(after, "main;app::draw::hfedcba9876543210", "", "cpu=3e9");
    add(after, "main;fresh", "", "cpu=1e9");
    save(before, "a.pb");
    save(after, "b.pb");
}

TestSuite(diff, .init = save_builds, .fini = leave_scratch);

Test(diff, matches_functions_by_name_across_builds) {
    const char *text = shell_ok("wickprof diff a.pb b.pb").out;
    assert_line(text, "CPU", "CPU 10.0 s -> 12.0 s +2.00 s (+20.0%)");
    assert_line(text, "parse", "+4.00 s +40.0% 4.00 s 8.00 s parse new.c:8");
    assert_line(text, "gone", "-3.00 s -30.0% 3.00 s 0 gone server");
    assert_before(text, "gone", "fresh");
    assert_lacks(text, "draw");
    assert_contains(text, "The sampling error is unknown");
    assert_contains(text, "Not compared, as the other has none: alloc_space");
    assert_line(shell_ok("wickprof diff a.pb a.pb").out, "CPU", "CPU 10.0 s -> 10.0 s no change");
    cr_assert_str_eq(
        query("wickprof diff a.pb b.pb --json", "j['types'][0]['functions'][0]['self']"),
        "{'before': 4000000000, 'after': 8000000000, 'change': 4000000000, 'error': None, "
        "'changed': True}");
}

Test(diff, normalizing_compares_shares) {
    const char *text = shell_ok("wickprof diff a.pb b.pb --normalize").out;
    assert_line(text, "CPU", "CPU 10.0 s -> 12.0 s, before scaled by 1.200");
    assert_line(text, "parse", "+3.20 s +26.7% 4.80 s 8.00 s parse new.c:8");
}

Test(diff, fail_over_judges_the_total_and_each_function) {
    struct outcome outcome = shell("wickprof diff a.pb b.pb --fail-over 39.9");
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "cpu grew by 4.00 s (40.0% of the total before");
    assert_contains(outcome.err, "in parse");
    cr_assert_eq(shell("wickprof diff a.pb b.pb --fail-over 40").status, 0);
    cr_assert_eq(shell("wickprof diff a.pb b.pb --fail-over 30 --normalize").status, 0);
    cr_assert_eq(shell("wickprof diff a.pb a.pb --fail-over 0").status, 0);
    shell_ok("printf 'a 100\\nb 100\\n' >x; printf 'a 115\\nb 115\\n' >y");
    cr_assert_eq(shell("wickprof diff x y --fail-over 10").status, 1);
    cr_assert_eq(shell("wickprof diff y x --fail-over 0").status, 0);
}

Test(diff, trouble_is_not_a_finding) {
    save(profile_of("wall"), "c.pb");
    struct outcome outcome = shell("wickprof diff a.pb c.pb --fail-over 1");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "the first has cpu/nanoseconds; the second has wall/nanoseconds");
    cr_assert_eq(shell("wickprof diff a.pb missing").status, 2);
    assert_contains(shell("wickprof diff a.pb b.pb -o d.pb.gz").err,
                    "choose from .folded, .svg, .html, .txt, .json");
}

Test(diff, two_heap_dumps_show_what_grew) {
    for (int dump = 1; dump <= 2; dump++) {
        struct wp_profile *p = profile_of("inuse_space");
        add(p, "main;leak@a.c:4;operator new(unsigned long)", "program=app,pid=1", "inuse_space=%d",
            dump * 2048);
        add(p, "main;steady", "program=app,pid=1", "inuse_space=8192");
        add(p, "main;child", "program=sh,pid=2,ended=exit", "inuse_space=%d",
            dump == 1 ? 99999 : 9);
        save(p, dump == 1 ? "1.pb" : "2.pb");
    }
    const char *text = shell_ok("wickprof diff 1.pb 2.pb").out;
    assert_line(text, "Live heap", "Live heap 10.0 KiB -> 12.0 KiB +2.00 KiB (+20.0%)");
    assert_line(text, "leak", "+2.00 KiB +20.0% 2.00 KiB 4.00 KiB leak a.c:4");
    assert_lacks(text, "steady");
    assert_contains(text, "Of 2 processes");
}

Test(diff, groups_are_compared_with_their_namesakes) {
    struct wp_profile *after = server_profile();
    add(after, "main;compress@zip.c:4", "thread=helper,tid=77", "cpu=1.5e9");
    save(server_profile(), "a.pb");
    save(after, "b.pb");
    const char *text = shell_ok("wickprof diff a.pb b.pb -t cpu --group-by thread_name").out;
    assert_line(text, "(helper)", "CPU 1.50 s -> 3.00 s +1.50 s (+100%) (helper)");
    assert_line(text, "(worker)", "CPU 7.00 s -> 7.00 s (worker) no change");
}

Test(diff, the_flame_graph_is_red_for_growth_and_shows_what_is_gone) {
    const char *svg = shell_ok("wickprof diff a.pb b.pb -q -o d.svg && cat d.svg").out;
    assert_contains(line_with(svg, "+4.00 s, from 4.00 s to 8.00 s"), "fill=\"#f0");
    assert_contains(line_with(svg, "-3.00 s, from 3.00 s to 0"), "f2\"/>");
    assert_contains(line_with(svg, "0, from 3.00 s to 3.00 s"), "fill=\"#ebebeb\"");
}

Test(diff, folded_output_joins_the_two_sides_as_infernos_does) {
    need_program("go");
    shell_ok("export LC_ALL=C; for side in before after; do wickprof convert -t alloc_objects "
             "$DATA/pprof/go-heap-$side.pb -o $side.folded && "
             "sed -E 's/ ([0-9]+)$/|\\1/' $side.folded | sort -t '|' -k 1,1 >$side || exit; done; "
             "join -t '|' -a 1 -a 2 -e 0 -o auto before after | tr '|' ' ' | sort >joined && "
             "grep -q ' 0 [1-9]' joined && "
             "wickprof diff before.folded after.folded --format folded | sort | diff - joined");
    if (!use_public_data())
        return;
    const char *diff = "wickprof diff $DATA/text/diff-before.folded $DATA/text/diff-after.folded";
    shell_ok("%s --format folded | sort >ours; sort $DATA/text/diff-default.expected | diff - ours",
             diff);
    shell_ok("%s --format folded --normalize | sort >ours; "
             "sort $DATA/text/diff-normalize.expected | diff - ours",
             diff);
}
