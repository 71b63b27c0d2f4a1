/* Each foreign format, on small files whose answers were worked out from the text. */
#include <string.h>

#include "pprof/gzip.h"
#include "pprof/limits.h"
#include "reader/formats/heap.h"
#include "reader/formats/input.h"
#include "reader/formats/readers.h"
#include "reader/formats/reading.h"
#include "support/profiles.h"
#include "support/shell.h"

TestSuite(parsers, .fini = forget_all);

static void choose_event(const char *name) {
    cr_assert(!wp_options_set(&reading_options, "event", name, WP_IN_CONVERT, NULL));
}

#define assert_folds(text, expected) cr_assert_str_eq(folded(parsed(text)), expected)

Test(parsers, folded_stacks_add_up_and_keep_fractions) {
    assert_folds(sample("stacks.folded"), "main 1\nmain;parse;read file 42\nmain;render 5.9\n");
    assert_folds("a 0.25\nb -0.5\na 0.5\nc 0.000001\n", "a 0.75\nb -0.5\nc 0.000001\n");
    assert_folds("a 90000000000000.4\na 0.4\n", "a 90000000000001\n");
    assert_contains(refusal("a 0.0000001\n"), "too small");
    assert_folds("a;b\t-3\n 2\n", "[unknown] 2\na;b -3\n");
}

Test(parsers, folded_frames_may_look_like_other_formats) {
    assert_folds("libc`read;unix`sys 3\n", "libc`read;unix`sys 3\n");
    assert_folds("worker 7 state: idle;poll 3\n", "worker 7 state: idle;poll 3\n");
    assert_folds("@main[0];f 3\n", "@main[0];f 3\n");
}

Test(parsers, a_differential_file_gets_a_warning) {
    assert_contains(comments_of(parsed("a;b 1 2\na;c 3 4\n")), "two numbers");
    assert_lacks(comments_of(parsed("a;thread 1 2\na;c 4\n")), "two numbers");
}

Test(parsers, perf_script) {
    struct wp_profile *profile = parsed(sample("perf.txt"));
    cr_assert_str_eq(folded(profile),
                     "Web_Worker_2;main;(anonymous namespace)::Pool::operator->;"
                     "std::vector<int, std::allocator<int> >::push_back;copy_page 250000\n"
                     "dd;[unknown];<a::B as c::D>::run;net/http.(*Client).Do;[libz.so.1] 500000\n"
                     "java;call_stub;app/Main:::run;app/Util:::step_[i] 250000\n");
    cr_assert_eq(SUM(profile, "cpu", .label = "thread=Web Worker 2", .and_label = "tid=4025"),
                 250000);
    cr_assert_eq(SUM(profile, "cpu", .label = "pid=90"), 250000);
    cr_assert_eq(SUM(profile, "cpu", .module = "lib (2).so (deleted)"), 250000);
    assert_contains(comments_of(profile), "such as page-faults, with --event");
}

Test(parsers, perf_script_options) {
    reading_options.annotate = true;
    assert_contains(folded(parsed(sample("perf.txt"))), "push_back;copy_page_[k] ");
    assert_contains(folded(parsed(sample("perf.txt"))), "call_stub_[j];app/Main:::run_[j];");
    choose_event("page-faults");
    assert_folds(sample("perf.txt"), "dd;touch 3\n");
    choose_event("cycles");
    assert_contains(refusal(sample("perf.txt")), "no event 'cycles'");
}

Test(parsers, perf_script_without_call_graphs) {
    assert_folds("      cc1  12  1.5:  7 cycles:u:  4010 lex+0x1 (/bin/cc1)\n"
                 "      cc1  12  1.6:  8 cycles:u:  4012 lex+0x3 (/bin/cc1)\n",
                 "cc1;lex 15\n");
}

Test(parsers, perf_tracepoints) {
    assert_folds("sh 12 [000] 1.5: sched:sched_switch: prev_comm=sh prev_pid=12 ==> next_pid=0\n"
                 "\tffff10 schedule+0x1 ([kernel.kallsyms])\n\n"
                 "sh 12 [000] 1.6: PERF_RECORD_EXIT(12:12):(1:1)\n",
                 "sh;schedule 1\n");
}

#define FRAMES "\t  11b8 work+0x37 (/srv/app)\n\t  1230 main+0x10 (/srv/app)\n\n"

Test(parsers, perf_source_lines_become_places) {
    struct wp_profile *profile =
        parsed("app 7 10.000001: 1000 cpu-clock:\n\t 11b8 add+0x37\n  sum.h:3 (inlined)\n"
               "\t 11b8 work+0x37 (/srv/app)\n  app.c:5 (discriminator 2)\n"
               "\t 29d90 start+0x1 (/lib/libc.so.6)\n  libc.so.6[29d90]\n"
               "\t 10 [unknown] ([unknown])\n  ??:0\n\n"
               "app 7 10.000002: 1 faults:\n\t 11b8 work+0x37 (/srv/app)\n  app.c:5\n");
    cr_assert_str_eq(folded(profile), "app;[unknown];start;work;add 1000\n");
    const struct wp_line *line = wp_location_lines(profile, wp_sample_frames(profile, 0)[1]);
    cr_assert_eq(line->line, 5);
    cr_assert_str_eq(wp_profile_string(profile, profile->functions.items[line->function].file),
                     "app.c");
}

Test(parsers, perf_threads_may_have_any_name) {
    assert_folds("#1 pool 7/8 10.000001: 1 cpu-clock:\n" FRAMES
                 "        7/9 10.000002: 2 cpu-clock:\n" FRAMES
                 "a 1 2.5: b: 7/10 10.000003: 4 cpu-clock:\n" FRAMES
                 "42 7/11 10.000004: 8 cpu-clock:\n" FRAMES "# a comment: 1 more:\n",
                 "#1_pool;main;work 1\n42;main;work 8\na_1_2.5:_b:;main;work 4\nmain;work 2\n");
}

Test(parsers, perf_field_lists_are_read_or_refused) {
    assert_folds("  700 [001]  10.000001:  1000 cpu-clock:\n" FRAMES, "main;work 1000\n");
    assert_folds("app  10.000001:  1000 cpu-clock:\n" FRAMES, "app;main;work 1000\n");
    assert_folds("app 7 1000 cpu-clock:\n" FRAMES, "app;main;work 1000\n");
    assert_folds("app 7 [001] U 2026-01-02 03:04:05.000006 10.000001: 9 cycles:\n" FRAMES,
                 "app;main;work 9\n");
    assert_folds("app 7 10.000001: 9 cycles:\n\t 11b8 work (inlined)\n\t 1230 main\n",
                 "app;main;work 9\n");
    assert_folds("app 7 10.000001:  401000 work (/srv/app)\n", "app;work 1\n");
    assert_folds("app 7 10.000001: 9 faults:     7f0000001000           401000 work (/srv/app)\n",
                 "app;work 9\n");
    assert_contains(refusal("700 1000 cpu-clock:\n" FRAMES), "cannot be told from its id");
    assert_contains(refusal("app 700\n" FRAMES), "add time or event");
    assert_contains(refusal("app 7 10.000001: 9 cycles:\n" FRAMES " ABI:2 AX:0x1\n"), "-F comm,");
}

Test(parsers, perf_lambdas_keep_their_names) {
    assert_folds(
        "a 7 1.5: 9 cycles:\n\t 1 run(int)::{lambda(int)#2}::operator()(int) const+0x1 (/a)\n"
        "\t 2 A::f(B (*)()) const::$_0::operator() (/a)\n\t 3 run(int)+0x2 (/a)\n",
        "a;run;A::f(B (*)()) const::$_0::operator();run(int)::{lambda(int)#2}::operator() 9\n");
}

Test(parsers, perf_events_of_every_kind_of_core_are_one) {
    const char *text =
        "a 7 1.5: 1 cpu_atom/cycles/P:\n" FRAMES "a 7 1.6: 2 cpu_core/cycles/P:\n" FRAMES;
    cr_assert_str_eq(column_names(parsed(text)), "cycles");
    assert_folds(text, "a;main;work 3\n");
    choose_event("cycles");
    assert_folds(text, "a;main;work 3\n");
    choose_event("cpu_core/cycles/");
    assert_folds(text, "a;main;work 2\n");
}

Test(parsers, perf_event_terms_do_not_hide_a_clock) {
    struct wp_profile *profile = parsed("a 7 1.5: 1000 cpu-clock/freq=99/:\n" FRAMES);
    cr_assert_str_eq(column_names(profile), "cpu");
    cr_assert_eq(wp_sample_variance(profile, 0, 0), 1e6);
}

Test(parsers, allocators_may_put_messages_first) {
    assert_folds("<jemalloc>: Leak approximation summary: ~8 bytes, ~1 object, >= 1 context\n"
                 "heap_v2/1\n t*: 1: 8 [0: 0]\n@ 0x11\n t*: 1: 8 [0: 0]\n"
                 "MAPPED_LIBRARIES:\n10-20 r-xp 0 0:0 1 /a\n",
                 "a+0x0 8\n");
    assert_contains(refusal("<jemalloc>: Run jeprof\n"), "jemalloc's totals");
    assert_contains(refusal("%warn\n%warn This heap profile does not have any data in it\n"
                            "heap profile: 0: 0 [0: 0] @ heap_v2/0\n\nMAPPED_LIBRARIES:\n"),
                    "TCMALLOC_SAMPLE_PARAMETER");
}

Test(parsers, go_text_is_refused_with_the_remedy) {
    static const char *const starts[] = {
        "--- mutex:\ncycles/second=1000\n", "--- contention:\ncycles/second=1000\n",
        "heap profile: 1: 64 [2: 128] @ heap/1048576\n", "goroutine profile: total 4\n",
        "goroutine 1 [running]:\nmain.main()\n"};
    for (size_t i = 0; i < WP_COUNT(starts); i++)
        assert_contains(refusal(starts[i]), "without debug=1");
}

Test(parsers, dtrace) {
    assert_folds(
        sample("dtrace.txt"),
        "app`main;0x7ff0001000 300\n"
        "app`main;app`store::Table::find;libc.so.1`__read;genunix`read;unix`mutex_enter 12\n");
}

Test(parsers, bpftrace) {
    assert_folds(sample("bpftrace.txt"),
                 "app;main;load;read;entry_SYSCALL_64_after_hwframe;vfs_read 9\n"
                 "idle 4\n"
                 "swapper/0;0xffffffff81000020;do_idle 30\n");
    assert_contains(comments_of(parsed(sample("bpftrace.txt"))), "such as @waits");
    choose_event("@waits");
    assert_folds(sample("bpftrace.txt"), "schedule 7\n");
}

Test(parsers, rbspy) {
    struct wp_profile *profile = parsed(sample("rbspy.raw"));
    cr_assert_str_eq(folded(profile), "<main> 10000000\n<main>;say \"hi\", {you} 10000000\n");
    cr_assert_eq(SUM(profile, "wall", .label = "pid=31", .and_label = "tid=1404"), 10000000);
    const struct wp_line *line = wp_location_lines(profile, wp_sample_frames(profile, 0)[0]);
    cr_assert_eq(line->line, 4);
    cr_assert_str_eq(wp_profile_string(profile, profile->functions.items[line->function].file),
                     "/srv/a.rb");
}

Test(parsers, py_spy_escapes_nothing) {
    const char *text = "process 1:\"sh -c a;b\";process 2:\"python -c import x;f (y:1) 9\n"
                       "print(1)\";thread (3): w;ork;<module> (/a;b.py:7);hot (/my (app).py) 5\n"
                       "process 4:\"python\";thread (4) 2\n";
    struct wp_parser parser;
    struct wp_profile *profile;
    wp_parser_begin(&parser, text, strlen(text), NULL);
    wp_read_py_spy(&parser);
    cr_assert(!wp_parser_end(&parser, &profile));
    cr_assert_str_eq(folded(profile), "<module>;hot 5\n[unknown] 2\n");
    cr_assert_eq(SUM(profile, "samples", .label = "pid=2", .and_label = "thread=w;ork"), 5);
    cr_assert_eq(SUM(profile, "samples", .label = "pid=4", .and_label = "tid=4"), 2);
    cr_assert(wp_profile_find_string(profile, "/a;b.py"));
    cr_assert(wp_profile_find_string(profile, "/my (app).py"));
    wp_profile_free(profile);
}

/* 1 / (1 - exp(-1)) is 1.58198, and 1 / (1 - exp(-0.5)) is 2.54149. */
Test(parsers, jemalloc_is_unsampled) {
    const char *text = sample("jemalloc.heap");
    struct wp_profile *profile;
    cr_assert(!wp_jemalloc_heap_parse(text, strlen(text), &profile, NULL));
    cr_assert_str_eq(column_names(profile), "alloc_objects,alloc_space,inuse_objects,inuse_space");
    cr_assert_eq(sum_all(profile, "alloc_space"), 32399 + 2602);
    cr_assert_eq(sum_all(profile, "inuse_objects"), 16 + 5);
    cr_assert(!wp_heap_drop_allocator_frames(&profile, NULL));
    cr_assert_str_eq(folded(profile),
                     "my app+0x1010;my app+0x1100 16199\nmy app+0x1010;my app+0x1200 2602\n");
    wp_profile_free(profile);
}

Test(parsers, jemalloc_without_prof_accum_has_no_allocation_columns) {
    cr_assert_str_eq(column_names(parsed("heap_v2/1\n t*: 1: 8 [0: 0]\n@ 0x11\n t*: 1: 8 [0: 0]\n"
                                         "MAPPED_LIBRARIES:\n10-20 r-xp 0 0:0 1 /a\n")),
                     "inuse_objects,inuse_space");
}

Test(parsers, an_allocator_in_the_executable_is_dropped_by_name) {
    const char *text = "main;zmalloc;je_malloc_default;helper 1\n"
                       "main;operator new(unsigned long);malloc 2\n"
                       "main;malloc_stats 4\nmalloc 8\n";
    struct wp_profile *profile;
    cr_assert(!wp_input_parse(text, strlen(text), NULL, &profile, NULL));
    cr_assert(!wp_heap_drop_allocator_frames(&profile, NULL));
    cr_assert_str_eq(folded(profile), "main 2\nmain;malloc_stats 4\nmain;zmalloc 1\nmalloc 8\n");
    wp_profile_free(profile);
}

Test(parsers, gperftools_heap) {
    struct wp_profile *profile = parsed(sample("gperftools.heap"));
    cr_assert_str_eq(folded(profile),
                     "my app+0x1010;my app+0x1100 4096\nmy app+0x1010;my app+0x1200 64\n");
    cr_assert_eq(sum_all(profile, "alloc_objects"), 9);
}

Test(parsers, gperftools_cpu_in_every_word_size_and_byte_order) {
    for (unsigned layout = 0; layout < 4; layout++) {
        struct wp_buffer file = {0};
        write_gperftools_cpu(&file, layout & 1 ? 4 : 8, layout & 2);
        struct wp_profile *profile = parsed_bytes(file.data, file.size);
        cr_assert_str_eq(folded(profile),
                         "app+0x1010;app+0x1100 50000000\napp+0x1010;app+0x1200 20000000\n");
        cr_assert_str_eq(wp_profile_string(profile, profile->mappings.items[1].file),
                         "/absent/app");
        assert_contains(refusal_of_bytes(file.data, 40), "byte 40 of the gperftools CPU profile");
        wp_buffer_free(&file);
    }
}

static const char *respelled(const char *text, const char *start, const char *newline, bool cut) {
    struct wp_buffer out = {0};
    wp_buffer_puts(&out, start);
    for (; *text; text++)
        wp_buffer_append(&out, *text == '\n' ? newline : text, *text == '\n' ? strlen(newline) : 1);
    while (cut && out.data[out.size - 1] == '\n')
        out.size--;
    const char *result = folded(parsed_bytes(out.data, out.size));
    wp_buffer_free(&out);
    return result;
}

Test(parsers, line_ends_marks_blank_lines_and_gzip_change_nothing) {
    for (const char *const *name = sample_names; *name; name++) {
        const char *text = sample(*name), *expected = folded(parsed(text));
        cr_assert_str_eq(respelled(text, "", "\r\n", false), expected);
        cr_assert_str_eq(respelled(text, "\xef\xbb\xbf", "\n", false), expected);
        cr_assert_str_eq(respelled(text, "\n \n", " \n\n", false), expected);
        cr_assert_str_eq(respelled(text, "", "\n", true), expected);
        struct wp_buffer packed = {0};
        cr_assert(!wp_gzip(text, strlen(text), &packed));
        cr_assert_str_eq(folded(parsed_bytes(packed.data, packed.size)), expected);
        wp_buffer_free(&packed);
    }
}

Test(parsers, truncation_is_refused_with_its_line) {
    static const struct {
        const char *name, *cut_before, *line;
    } cases[] = {
        {"perf.txt", "/opt/app)", "line 7:"},       {"perf.txt", "500000", "line 10:"},
        {"dtrace.txt", "300\n", "line 16:"},        {"bpftrace.txt", ", app]", "line 13:"},
        {"stacks.folded", " 5.9", "line 3:"},       {"jemalloc.heap", "MAPPED", "line 10:"},
        {"jemalloc.heap", " [2: 1024]", "line 8:"}, {"gperftools.heap", "MAPPED", "line 4:"},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        const char *text = sample(cases[i].name);
        const char *error = refusal_of_bytes(text, strstr(text, cases[i].cut_before) - text);
        assert_contains(error, cases[i].line);
        assert_contains(error, "truncated");
    }
}

Test(parsers, foreign_files_are_named) {
    assert_contains(refusal(""), "empty");
    assert_contains(refusal("\n{\"json\": true}\n"), "line 2: \"{\"json\": true}\" does not start");
    assert_contains(refusal("PERFILE2"), "perf script");
    assert_contains(refusal("\177ELF"), "not a profile");
    assert_contains(refusal("\xff\xfe"), "UTF-16");
    assert_contains(refusal("a 1\rb 2\r"), "bare CR");
    assert_contains(refusal_of_bytes("\x89PNG\0\0", 6), "binary file");
    assert_contains(refusal("a 1\nb 1,000\n"), "line 2: expected a folded stack");
}

Test(parsers, limits) {
    assert_contains(refusal("a 9223372036854775807\nb 1\n"), "line 2: the values add up");
    struct wp_buffer text = {0};
    for (int i = 1; i < WP_MAX_DEPTH; i++)
        wp_buffer_puts(&text, "f;");
    size_t deepest = text.size;
    wp_buffer_puts(&text, "f 1\n");
    cr_assert_eq(parsed(text.data)->samples.items[0].depth, WP_MAX_DEPTH);
    text.size = deepest;
    wp_buffer_puts(&text, "f;f 1\n");
    assert_contains(refusal(text.data), "limit of 16384 frames");
    while (text.size <= WP_MAX_RECORD_BYTES)
        wp_buffer_putc(&text, 'x');
    text.data[deepest + strlen("f;f 1")] = 'x';
    assert_contains(refusal(text.data), "limit of 4 MiB");
    wp_buffer_free(&text);
}
