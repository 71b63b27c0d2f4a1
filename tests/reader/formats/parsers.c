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

Test(parsers, folded_stacks_add_up_and_lose_fractions) {
    assert_folds(sample("stacks.folded"), "main 1\nmain;parse;read file 42\nmain;render 5\n");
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
