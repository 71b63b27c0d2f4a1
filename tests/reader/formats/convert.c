/* The command, on public samples and on what the real tools write. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/profiles.h"
#include "support/shell.h"

TestSuite(convert, .init = enter_scratch, .fini = leave_scratch);

#define FOLD "wickprof convert -o - --format folded "
#define SAMPLES "\"$SOURCE\"/tests/reader/formats/samples/"

static void assert_refused(int status, const char *message, const char *command) {
    struct outcome outcome = shell("%s", command);
    cr_assert_eq(outcome.status, status, "%s: %s", command, outcome.err);
    assert_contains(outcome.err, message);
}

/* Leaves perf's samples of a program with this name in `script`, and its own folding in `theirs`.
 */
static void record_with_perf(const char *name) {
    need_program("perf");
    shell_ok("cc -O1 -fno-omit-frame-pointer " SAMPLES "allocate.c -o \"%s\"", name);
    if (shell("perf record -q -N -e cpu-clock -F 500 -g ./\"%s\"", name).status)
        cr_skip_test("perf cannot record here");
    shell_ok("perf script -F comm,tid,time,event,ip,sym,dso >script && "
             "perf script report stackcollapse -- --kernel >theirs");
}

Test(convert, matches_the_collapsers) {
    if (use_public_data()) {
        shell_ok(
            "cd $DATA/text; for name in perf-cpp-stacks-std-function dtrace-rust-names "
            "dtrace-stack-ustack; do " FOLD
            "$name.txt | sed 's/::operator();/::operator;/' | diff - $name.folded || exit; done");
        shell_ok("cd $DATA/text; for name in cycles-instructions-01 funcab-pid-01 java-stacks-02; "
                 "do " FOLD
                 "--annotate perf-$name.txt | diff - perf-$name.all.folded || exit; done");
    }
    record_with_perf("app");
    /* From main on: where perf has no name, we show the file's. */
    shell_ok(
        "pick() { sed -n 's/^app;.*;main;//p' | grep -v '\\[[^k]' | sort; }; " FOLD
        "--annotate script | pick >ours && grep -q '^spin ' ours && pick <theirs | diff - ours");
}

Test(convert, keeps_the_quotes_and_the_last_sample_that_the_perl_collapser_drops) {
    if (use_public_data()) {
        struct outcome extra =
            shell_ok(FOLD "--annotate $DATA/text/perf-dd-stacks-01.txt | "
                          "LC_ALL=C comm -3 - $DATA/text/perf-dd-stacks-01.all.folded");
        cr_assert_str_eq(extra.out, "dd;[unknown];system_call_[k] 10101010\n");
        shell_ok(FOLD "--annotate $DATA/text/perf-js-stacks-01.txt >out && grep -q '\"' out && "
                      "tr -d \\\"\\' <out | diff - $DATA/text/perf-js-stacks-01.all.folded");
    }
    record_with_perf("it's");
    const char *sum =
        "awk -v name=\"it's;\" 'index($0, name) { n += $NF } END { print n; exit !n }'";
    cr_assert_str_eq(shell_ok("echo \"$(cat script)\" | " FOLD "- | %s", sum).out,
                     shell_ok("%s theirs", sum).out);
}

Test(convert, go_reads_the_same_profile_after_a_round_trip) {
    need_program("go");
    EACH_DATA {
        shell_ok("show() { go tool pprof -symbolize=none -top -lines -nodefraction=0 $1 | sort; "
                 "go tool pprof -symbolize=none -tags $1; }; "
                 "for name in go-cpu-labels.pb.gz go-allocs.pb.gz go-block-after.pb; do "
                 "wickprof convert $DATA/pprof/$name -o out.pb.gz && show out.pb.gz >ours && "
                 "grep -q runtime ours && show $DATA/pprof/$name | diff - ours || exit; done");
    }
}

Test(convert, merges_as_go_does) {
    need_program("go");
    EACH_DATA {
        shell_ok("set -- $DATA/pprof/go-heap-*.pb; wickprof convert $@ -o ours.pb.gz && "
                 "go tool pprof -symbolize=none -top ours.pb.gz >ours && grep -q runtime ours && "
                 "go tool pprof -symbolize=none -top $@ | diff - ours");
    }
}

Test(convert, reads_legacy_files_as_go_does) {
    need_program("go");
    if (shell("test -e $DATA/pprof/legacy-cpp.cpu").status)
        cr_skip_test("gperftools is not installed");
    EACH_DATA {
        shell_ok("for kind in cpu heap; do "
                 "wickprof convert $DATA/pprof/legacy-cpp.$kind -o ours.$kind.gz && "
                 "go tool pprof -symbolize=none -proto $DATA/pprof/legacy-cpp.$kind >go.$kind.gz "
                 "|| exit; done");
        cr_assert_eq(sum_all(load_profile("ours.cpu.gz"), "cpu"),
                     sum_all(load_profile("go.cpu.gz"), "cpu"));
        /* Go truncates each un-sampled value, where we round. It calls the column by its full name
         * only if the file also has what was freed. */
        struct wp_profile *go = load_profile("go.heap.gz");
        int64_t theirs = sum_all(go, strstr(column_names(go), "inuse") ? "inuse_space" : "space");
        assert_sum(load_profile("ours.heap.gz"), "inuse_space", theirs, theirs + 100,
                   .function = "*");
    }
}

Test(convert, pipes_merging_and_several_outputs) {
    shell_ok("echo 'main;render 1' | wickprof convert - -o - | wickprof convert - " SAMPLES
             "stacks.folded -o a.folded -o a.svg -o a.html -o a.txt -o a.pb.gz");
    cr_assert_str_eq(shell_ok("cat a.folded").out,
                     "main 1\nmain;parse;read file 42\nmain;render 6.9\n");
    shell_ok("grep -q '<svg' a.svg && grep -qi '<html' a.html && grep -q 'read file' a.txt");
    cr_assert_eq(sum_all(load_profile("a.pb.gz"), "samples"), 49900000, "in millionths");
}

Test(convert, long_input_streams_across_buffers) {
    struct outcome outcome =
        shell_ok("awk 'BEGIN { for (i = 0; i < 300000; i++) printf \"app 1 1.0: 2 cycles:\\r\\n"
                 "\\t10 f%%d (/a)\\r\\n\\r\\n\", i %% 2 }' | " FOLD "-");
    cr_assert_str_eq(outcome.out, "app;f0 300000\napp;f1 300000\n");
}

Test(convert, says_when_types_differ) {
    struct outcome outcome =
        shell_ok(FOLD "-t samples " SAMPLES "stacks.folded " SAMPLES "gperftools.heap");
    assert_contains(outcome.err, "different sample types");
    assert_contains(outcome.out, "main;render 5.9\n");
}

Test(convert, a_bad_input_leaves_the_old_output) {
    shell_ok("echo 'a 1' >good; printf 'a 1\\nb' >bad; echo old >out.folded");
    assert_refused(1, "bad: line 2: ", "wickprof convert good bad -o out.folded");
    cr_assert_str_eq(shell_ok("cat out.folded").out, "old\n");
    assert_refused(1, "absent: No such file", "wickprof convert absent -o out.folded");
    assert_refused(1, ". has no pprof file", "wickprof convert . -o out.folded");
    assert_refused(2, "name an output", "wickprof convert good");
    assert_refused(2, "choose from", "wickprof convert good -o out.png");
    assert_refused(2, "only once", "wickprof convert - - -o out.folded");
}

Test(convert, refuses_bombs_and_endless_lines) {
    assert_refused(1, "decompression bomb", "head -c 40M /dev/zero | gzip | " FOLD "-");
    assert_refused(1, "limit of 4 MiB", "(echo a 1; yes | tr -d '\\n') | " FOLD "-");
}

static void run_with(const char *library, const char *environment) {
    struct outcome path = shell("cc -print-file-name=%s | grep ^/ | tr -d '\\n'", library);
    if (!*path.out)
        cr_skip_test("%s is not installed", library);
    shell_ok("cc -O1 -g " SAMPLES "allocate.c -o allocate && %s LD_PRELOAD=%s ./allocate",
             environment, path.out);
}

Test(convert, jemalloc_agrees_with_jeprof) {
    need_program("jeprof");
    run_with("libjemalloc.so.2", "MALLOC_CONF=prof:true,prof_final:true,prof_accum:true");
    if (shell("ls jeprof.*.heap").status)
        cr_skip_test("this jemalloc was built without profiling");
    shell_ok("wickprof convert jeprof.*.heap -o out.pb.gz");
    struct wp_profile *profile = load_profile("out.pb.gz");
    const char *columns[] = {"inuse_space", "inuse_objects", "alloc_space", "alloc_objects"};
    for (size_t i = 0; i < WP_COUNT(columns); i++) {
        const char *table = shell_ok("jeprof --text --show_bytes --%s allocate jeprof.*.heap | "
                                     "awk '{ print $NF \"=\" $4 }'",
                                     columns[i])
                                .out;
        const char *sites[] = {"keep_large", "keep_small", "keep_nothing"};
        for (size_t j = 0; j < (i < 2 ? 2 : 3); j++) {
            int64_t theirs = figure(table, sites[j]);
            assert_sum(profile, columns[i], theirs - 1, theirs + 1, .leaf = sites[j]);
        }
    }
    assert_none(profile, "inuse_space", .function = "keep_nothing");
}

Test(convert, gperftools_heap_is_exact) {
    run_with("libtcmalloc.so.4", "HEAPPROFILE=tc");
    shell_ok("wickprof convert $(ls tc.*.heap | tail -1) -o out.pb.gz");
    struct wp_profile *profile = load_profile("out.pb.gz");
    cr_assert_eq(SUM(profile, "inuse_space", .leaf = "keep_large"), 40 << 20);
    cr_assert_eq(SUM(profile, "inuse_objects", .leaf = "keep_small"), 20000);
    cr_assert_eq(SUM(profile, "alloc_objects", .leaf = "keep_nothing"), 10000);
}

Test(convert, gperftools_cpu_is_symbolized_and_a_rebuild_is_noticed) {
    run_with("libprofiler.so.0", "CPUPROFILE=cpu.out");
    assert_lacks(shell_ok("wickprof convert cpu.out -o out.pb.gz").err, "no names");
    assert_some(load_profile("out.pb.gz"), "cpu", .leaf = "spin", .function = "main");
    struct outcome outcome = shell_ok("touch -d '+1 hour' allocate; " FOLD "cpu.out");
    assert_contains(outcome.err, "allocate (it is newer than the profile");
    assert_lacks(outcome.out, "spin");
    assert_contains(shell_ok(FOLD "--debug-dir . cpu.out").out, "spin");
}

Test(convert, a_rebuilt_binary_is_told_by_its_calls_when_times_do_not_tell) {
    run_with("libtcmalloc.so.4", "HEAPPROFILE=tc");
    shell_ok("mkdir ran && cp allocate ran && cc -O0 " SAMPLES
             "allocate.c -o allocate && cat $(ls tc.*.heap | tail -1) > copied");
    struct outcome outcome = shell_ok(FOLD "copied");
    assert_contains(outcome.err, "allocate (the file is not the build that ran)");
    assert_lacks(outcome.out, "keep_");
    assert_contains(shell_ok(FOLD "--debug-dir ran copied").out, "main;keep_large");
}

Test(convert, repeated_flags_add_up_or_are_refused) {
    shell_ok("printf 'a 1\\nb 2\\nc 4\\n' >in");
    cr_assert_str_eq(
        shell_ok("wickprof convert in --ignore '^a$' -ignore=b -o=- -format folded").out, "c 4\n");
    cr_assert_str_eq(shell_ok("wickprof convert in --focus a --focus c -o - --format folded").out,
                     "a 1\nc 4\n");
    assert_contains(shell("wickprof report in --group-by a --group-by b").err, "given twice");
    shell_ok("WICKPROF_TYPES=block wickprof run -q -t cpu -t alloc_space -o p.pb.gz true");
    cr_assert_str_eq(column_names(load_profile("p.pb.gz")), "cpu,alloc_space");
}

Test(convert, any_output_may_be_compressed) {
    shell_ok("echo 'a 1' >in; wickprof convert in -o x.folded.gz -o x.svg.gz -o x.cpu.gz && "
             "wickprof convert in --format folded -o y.gz && wickprof diff in in -o d.folded.gz");
    cr_assert_str_eq(shell_ok("gzip -dc x.folded.gz y.gz d.folded.gz").out, "a 1\na 1\na 1 1\n");
    assert_contains(shell_ok("gzip -dc x.svg.gz").out, "<svg");
    cr_assert_eq(sum_all(load_profile("x.cpu.gz"), "samples"), 1);
    shell_ok("wickprof run -q --delta -o r.json.gz true && gzip -dc r.1.json.gz | grep -q '^{'");
}
