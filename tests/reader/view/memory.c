/* The memory types in the report, rankings, diffs and merges, on profiles with known answers. */
#include <inttypes.h>
#include <stdio.h>

#include "fixture.h"
#include "reader/view/report.h"

#define TYPES "cpu,inuse_objects,inuse_space,resident_space,peak_space"
#define APP "program=app,pid=1"
#define RATE (512 * 1024.0)

TestSuite(memory, .init = enter_scratch, .fini = leave_scratch);

/* A process and its account. Sizes are in MiB, and `last` is 0 while it runs. */
struct process {
    const char *labels;
    int total, peak, last;
};

static struct wp_profile *with_errors(const char *columns) {
    struct wp_profile *p = profile_of(columns);
    p->columns_with_errors = (1u << p->column_count) - 1;
    return p;
}

/* The sample that was added last is made of small blocks. */
static void mark_sampled(struct wp_profile *p, const char *type) {
    int64_t *value = wp_sample_values(p, p->samples.count - 1) + wp_profile_find_column(p, type);
    wp_profile_add_variance(p, value, (double)*value * RATE);
}

static void add_pages(struct wp_profile *p, struct process process, const char *stack,
                      const char *kind, int size) {
    char labels[512];
    int length = snprintf(labels, sizeof labels,
                          "%s,resident_kind=%s,resident_total#%" PRId64 ",resident_peak#%" PRId64,
                          process.labels, kind, process.total * MIB, process.peak * MIB);
    if (process.last)
        snprintf(labels + length, sizeof labels - (size_t)length,
                 ",before_end#60000000,resident_last#%" PRId64, process.last * MIB);
    add(p, stack, labels, "resident_space=%" PRId64, size * MIB);
    if (!strcmp(kind, "heap"))
        mark_sampled(p, "resident_space");
}

/* 100 MiB, and what more the total has is in the cache. */
static void add_process(struct wp_profile *p, struct process process) {
    int cache = process.total - 50;
    add_pages(p, process, "main;cache@cache.c:3;xmalloc", "heap", cache);
    add_pages(p, process, "main;arena@pool.c:9;os_mmap;mmap64", "mapped", 30);
    add_pages(p, process, "[allocator free or overhead]", "allocator", 15);
    add_pages(p, process, "[file libc.so.6]", "file", 3);
    add_pages(p, process, "[thread stacks]", "stacks", 1);
    add_pages(p, process, "[wickprof]", "wickprof", 1);
    add(p, "main;cache@cache.c:3;xmalloc", process.labels,
        "inuse_objects=7,inuse_space=%" PRId64 ",peak_space=%" PRId64, cache * MIB, cache * MIB);
    mark_sampled(p, "peak_space");
    add(p, "main;spike@sort.c:5", process.labels, "peak_space=%" PRId64, 50 * MIB);
    add(p, "main;work", process.labels, "cpu=1e9");
}

static void save_process(const char *path, struct process process) {
    struct wp_profile *p = with_errors(TYPES);
    add_process(p, process);
    save(p, path);
}

static const char *report(const char *flags) {
    return shell_ok("wickprof report p.pb %s", flags).out;
}

Test(memory, the_size_comes_first_then_lines_that_add_up_then_one_table) {
    save_process("p.pb", (struct process){APP, 100, 160, 0});
    const char *text = report("");
    assert_line(text, "Memory", "Memory 100 MiB resident now, 160 MiB at its peak");
    assert_line(text, "blocks", "50.0 MiB 50.0% live heap blocks");
    assert_line(text, "from mmap", "30.0 MiB 30.0% memory from mmap");
    assert_line(text, "overhead", "15.0 MiB 15.0% the allocator's free space and overhead");
    assert_line(text, "files", "5.00 MiB 5.0% files, stacks, wickprof");
    /* 100 samples for half of it, and one block that is always seen. */
    assert_line(text, "Live heap",
                "Live heap 50.0 MiB in 7 objects, 100 MiB at its peak (may be up to 25% high)");
    assert_line(text, "cache.c", "50.0 MiB 50.0% 50.0 MiB 50.0 MiB cache cache.c:3");
    assert_line(text, "pool.c", "30.0 MiB 30.0% 0 0 arena pool.c:9");
    assert_line(text, "sort.c", "0 0.0% 50.0 MiB 0 spike sort.c:5");
    assert_lacks(text, "[");
    assert_lacks(text, "Heap at its peak");
    cr_assert_str_eq(query("wickprof report p.pb --json",
                           "j['types'][3]['kinds']['mapped'] >> 20, j['types'][3]['processes'], "
                           "j['types'][4]['may_be_high_by'] >> 20"),
                     "30 [{'pid': '1', 'ended': '', 'resident': 104857600, 'peak': 167772160}] 25");
}

Test(memory, one_type_or_more_rows_give_each_its_own_table) {
    save_process("p.pb", (struct process){APP, 100, 160, 0});
    assert_line(report("-t resident"), "libc", "3.00 MiB 3.0% 3.00 MiB 3.0% [file libc.so.6]");
    assert_line(report("-t peak"), "Heap", "Heap at its peak 100 MiB, may be up to 25% high");
    const char *text = report("-n 3");
    assert_line(text, "thread stacks", "1.00 MiB 1.0% thread stacks");
    assert_before(text, "Memory", "Heap at its peak");
    assert_before(text, "Heap at its peak", "Live heap");
}

Test(memory, a_killed_process_says_how_and_how_late_its_account_is) {
    save_process("p.pb", (struct process){APP ",ended=SIGKILL", 100, 108, 90});
    const char *text = report("");
    assert_line(text, "Memory",
                "Memory 108 MiB resident at its peak, 90.0 MiB when last seen (app 1, at SIGKILL)");
    assert_line(text, "before", "The 100 MiB that it had 60.0 ms before it died of SIGKILL:");
    assert_contains(text, "dump PID -t leaks` while it runs");
    assert_line(report("-t resident --rank resident_kind"), "mapped", "*30.0 MiB 30.0% mapped");
    assert_contains(report("--format html"), "last seen; shown 60.0 ms before it died of SIGKILL");
}

Test(memory, the_lines_add_up_when_pages_are_filtered_out_or_shared) {
    save_process("p.pb", (struct process){APP, 100, 100, 0});
    assert_line(report("--ignore arena"), "left out", "30.0 MiB 30.0% left out by the filters");
    struct wp_profile *p = profile_of("resident_space");
    add_pages(p, (struct process){APP, 100, 100, 0}, "main", "heap", 10);
    save(p, "p.pb");
    assert_line(report(""), "shared", "90.0 MiB 90.0% shared, and counted under other processes");
}

Test(memory, advice_is_given_only_where_it_can_help) {
    static const struct {
        const char *types, *kind;
        int size;
        const char *advice;
    } cases[] = {
        {"inuse_space,resident_space", "heap", 100, "-t leaks"},
        {"inuse_space,resident_space", "allocator", 100, "malloc_trim"},
        {"inuse_space,resident_space", "heap", 2, NULL},
        {"inuse_space,resident_space", "file", 100, NULL},
        {"inuse_space,resident_space,unreachable_space", "heap", 100, NULL},
    };
    for (size_t i = 0; i < WP_COUNT(cases); i++) {
        struct wp_profile *p = profile_of(cases[i].types);
        int size = cases[i].size;
        add_pages(p, (struct process){APP, size, size, 0}, "main", cases[i].kind, size);
        add(p, "main", APP, "inuse_space=%" PRId64, size * MIB);
        save(p, "p.pb");
        const char *text = report("");
        if (cases[i].advice)
            assert_contains(text, cases[i].advice);
        else
            cr_assert(!strstr(text, "-t leaks") && !strstr(text, "malloc_trim"), "%s", text);
    }
}

Test(memory, free_space_within_the_error_is_not_called_fragmentation) {
    struct wp_profile *p = with_errors("inuse_space,resident_space");
    add_pages(p, (struct process){APP, 30, 30, 0}, "[allocator free or overhead]", "allocator", 10);
    wp_profile_add_variance(p, wp_sample_values(p, 0) + 1, 30 * (double)MIB * RATE);
    add_pages(p, (struct process){APP, 30, 30, 0}, "main", "heap", 20);
    save(p, "p.pb");
    const char *text = report("");
    assert_contains(text, "or blocks that sampling missed");
    assert_lacks(text, "malloc_trim");
}

Test(memory, leaks_come_first_and_empty_types_take_no_room) {
    struct wp_profile *p = profile_of(TYPES ",temporary_objects,unreachable_space");
    add(p, "main;lose", APP, "cpu=1e9,inuse_space=2048,unreachable_space=1024");
    wp_profile_add_comment(p, "leak_scans=1");
    save(p, "p.pb");
    const char *text = report("");
    assert_before(text, "No pointer found  1.00 KiB", "CPU");
    assert_contains(text, "Live heap  2.00 KiB");
    assert_lacks(text, "no samples");
    assert_lacks(shell_ok("wickprof diff p.pb p.pb").out, "Resident");
    assert_contains(report("-t peak"), "no samples");
    assert_contains(report("-t leaks --ignore lose"), "none of the sampled blocks");
}

Test(memory, running_processes_add_up_but_peaks_and_ended_ones_do_not) {
    struct wp_profile *p = with_errors(TYPES);
    add_process(p, (struct process){APP, 100, 160, 0});
    add_process(p, (struct process){"program=app,pid=2", 150, 150, 0});
    add_process(p, (struct process){"program=cc,pid=3,ended=exit", 200, 200, 9});
    add_process(p, (struct process){"program=ld,pid=4", 110, 110, 9}); /* it is exiting */
    add_pages(p, (struct process){"program=sh,pid=5,ended=exit", 2, 2, 2}, "[file sh]", "file", 2);
    save(p, "p.pb");
    const char *text = report("");
    assert_line(text, "1/4",
                "Memory 1/4 250 MiB resident in 2 processes; the highest peak of one was 160 MiB");
    assert_lacks(text, "(sh 5");
    text = report("-t memory -n 9");
    assert_line(text, "(cc 3",
                "Memory 2/4 200 MiB resident at its peak, 9.00 MiB when last seen (cc 3, at exit)");
    cr_assert_str_eq(query("wickprof report p.pb -t peak --json",
                           "[(t['group'], t['total'] >> 20) for t in j['types']]"),
                     "[('cc 3, at exit', 200), ('app 2', 150), ('ld 4', 110), ('app 1', 100)]");
    assert_contains(report("-t peak --format folded"), "app 2;main;spike 52428800\n");
    assert_line(report("-t resident,peak --rank role -n 9"), "app (",
                "250 MiB 100% *150 MiB app (2 processes)");
    assert_line(report("-t resident --rank resident_kind"), "mapped", "60.0 MiB 24.0% mapped");
}

Test(memory, a_heap_with_no_account_still_shows_unless_it_is_slight) {
    struct wp_profile *p = profile_of(TYPES);
    add_pages(p, (struct process){"program=sh,pid=5", 2, 2, 0}, "[file sh]", "file", 2);
    add(p, "main;lose", "program=cc,pid=6,ended=exit", "cpu=1e9,inuse_space=%" PRId64, MIB);
    add(p, "main;crumb", "program=ls,pid=7,ended=exit", "inuse_space=100");
    save(p, "p.pb");
    const char *text = report("");
    assert_line(text, "(cc 6", "Live heap 1.00 MiB in 0 objects (cc 6, at exit)");
    assert_line(text, "*1.00", "1.00 s 100% - *1.00 MiB cc 6");
    assert_lacks(text, "crumb");
    assert_contains(report("-t memory"), "crumb");
}

Test(memory, a_small_screen_has_the_split_in_one_line) {
    struct wp_profile *p = with_errors(TYPES);
    struct wp_options options;
    struct wp_buffer out = {0};
    add_process(p, (struct process){APP, 100, 160, 0});
    wp_options_init(&options);
    cr_assert_eq(
        wp_report_write(p, &options, &(struct wp_screen){.width = 80, .height = 10}, &out, NULL),
        0);
    assert_line(out.data, " + ", "50.0 MiB heap + 30.0 MiB mmap + 20.0 MiB other");
    assert_contains(out.data, "cache.c:3");
    size_t lines = 0;
    for (const char *at = out.data; (at = strchr(at, '\n')); at++)
        lines++;
    cr_assert_leq(lines, 10);
    wp_buffer_free(&out);
    wp_profile_free(p);
}

Test(memory, a_diff_joins_other_pids_and_sizes_and_trusts_the_kernels_total) {
    save_process("a.pb", (struct process){APP, 100, 160, 0});
    save_process("b.pb", (struct process){"program=app,pid=2", 110, 170, 0});
    save_process("c.pb", (struct process){"program=app,pid=3", 200, 200, 0});
    const char *text = shell_ok("wickprof diff a.pb b.pb").out;
    assert_line(text, "Resident", "Resident 100 MiB -> 110 MiB +10.0 MiB +/- 1.00 MiB (+10.0%)");
    assert_contains(line_with(text, "its peak"), "Heap at its peak 100 MiB -> 110 MiB no change");
    text = shell_ok("wickprof diff a.pb c.pb -t resident").out;
    assert_contains(line_with(text, "cache.c"), "+100% 50.0 MiB 150 MiB cache");
    assert_lacks(text, "arena");
    assert_contains(shell_ok("wickprof diff a.pb c.pb -t resident --format folded").out,
                    "main;arena;os_mmap;mmap64 31457280 31457280\n");
}

Test(memory, an_account_that_missed_the_peak_is_no_change) {
    save_process("a.pb", (struct process){APP ",ended=exit", 100, 110, 1});
    save_process("b.pb", (struct process){APP ",ended=exit", 110, 110, 1});
    assert_line(shell_ok("wickprof diff a.pb b.pb -t resident --fail-over 1").out, "Resident",
                "Resident 100 MiB -> 110 MiB no change +/- 11.0 MiB");
}

Test(memory, a_history_has_the_last_account_and_each_ended_one_once) {
    for (int dump = 1; dump <= 3; dump++) {
        struct wp_profile *p = with_errors(TYPES);
        char name[16];
        p->time_nanos = 1000000 * MS * MS, p->duration_nanos = dump * 1000 * MS;
        wp_profile_add_comment(p, "run=1");
        add_process(p, (struct process){APP, 100 * dump, 100 * dump + 1, 0});
        add_process(p, (struct process){"program=cc,pid=3,ended=exit", 70, 70, 9});
        snprintf(name, sizeof name, "%d.pb", dump);
        save(p, name);
    }
    const char *sizes = "[(t['group'], t['total'] >> 20, t['processes'][0]['peak'] >> 20) "
                        "for t in j['types']]";
    shell_ok("wickprof convert ?.pb -o all.pb.gz");
    cr_assert_str_eq(query("wickprof report all.pb.gz -t resident --json", sizes),
                     "[('', 300, 301), ('cc 3, at exit', 70, 70)]");
    cr_assert_str_eq(query("wickprof report ?.pb --from 1s --until 2s -t resident --json", sizes),
                     "[('', 200, 201)]");
}
