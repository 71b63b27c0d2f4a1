/* The flame graph and the page in headless Chromium. The steps are in the .mjs files. */
#include "fixture.h"
#include "pprof/timeline.h"

#define SECOND (1000 * MS)
#define START (1700000000 * SECOND)

TestSuite(browser, .init = enter_scratch, .fini = leave_scratch);

static void run_steps(const char *script) {
    need_program("chromium");
    need_program("node");
    shell_ok("node $SOURCE/tests/reader/view/%s", script);
}

/* Names that mean something as regular expressions, and names that are alike when shortened. */
static struct wp_profile *names_profile(void) {
    struct wp_profile *p = profile_of("cpu");
    add(p, "main;Less::operator()(int)", "", "cpu=1e9");
    add(p, "main;Big::operator*(Big)", "", "cpu=2e9");
    add(p, "main;Flag::operator||(Flag)", "", "cpu=3e9");
    add(p, "main;[unknown]", "", "cpu=4e9");
    add(p, "main;void Pool<int>::grow<true>(long)@a_file_with_a_name_that_goes_on_and_on.cc:1234",
        "", "cpu=12e9");
    add(p, "main;void Pool<char>::grow<true>(long)", "", "cpu=8e9");
    add(p, "main;bool std::operator< <char, std::allocator<char> >(std::string, std::string)", "",
        "cpu=15e9");
    add(p, "main;operator new(unsigned long)", "", "cpu=55e9");
    return p;
}

static void save_profiles(size_t wide_stacks) {
    struct wp_profile *server = server_profile();
    add(server, "main;child", "program=sh,pid=30,ended=exit", "inuse_space=2048,inuse_objects=500");
    add(server, "main;flush@log.c:20;evict@cache.c:80",
        "program=server,pid=10,thread=main,tid=10,lock=0x7f00,wait=rwlock",
        "mutex_count=5,mutex_duration=95e6");
    save(server, "server.pb");
    save(hostile_profile(), "hostile.pb");
    save(names_profile(), "names.pb");
    save(wide_profile(wide_stacks), "wide.pb");
}

Test(browser, flame_graph) {
    save_profiles(60000);
    run_steps("flame.mjs");
}

Test(browser, page) {
    save_profiles(10000);
    run_steps("page.mjs");
}

/* Gives the last sample's whole value in a column to these seconds. */
static void date_last(struct wp_profile *p, const char *column, int64_t from, int64_t until) {
    int64_t *value = wp_sample_values(p, p->samples.count - 1) + wp_profile_find_column(p, column);
    wp_moment_add(p, value, (struct wp_time_range){START + from * SECOND, START + until * SECOND},
                  *value);
}

#define LOADER "pid=1,thread=loader,tid=1"
#define SOLVER "pid=1,thread=solver,tid=2"

/* Ten seconds: it loads for four, and then solves. */
static void save_phases(void) {
    struct wp_profile *p = profile_of("cpu,alloc_space,inuse_space,block_duration,resident_space,"
                                      "peak_space,unreachable_space");
    p->time_nanos = START;
    p->duration_nanos = 10 * SECOND;
    add(p, "main@app.c:9;load@app.c:2", LOADER, "cpu=4e9,alloc_space=%lld", 80LL << 20);
    date_last(p, "cpu", 0, 4);
    date_last(p, "alloc_space", 0, 4);
    add(p, "main@app.c:10;solve@app.c:5", SOLVER, "cpu=4.5e9");
    date_last(p, "cpu", 4, 10);
    add(p, "main@app.c:10;solve@app.c:6", SOLVER, "cpu=1.5e9");
    date_last(p, "cpu", 7, 10);
    add(p, "main@app.c:10;solve@app.c:6", SOLVER ",lock=table,wait=mutex", "block_duration=2e9");
    date_last(p, "block_duration", 4, 6);
    add(p, "main@app.c:9;keep@gone.c:3", LOADER ",resident_kind=heap",
        "inuse_space=%lld,resident_space=%lld,peak_space=%lld,unreachable_space=4096", 30LL << 20,
        20LL << 20, 50LL << 20);
    for (size_t i = 1; i < p->functions.count; i++) { /* as in page_time.mjs */
        const char *name = wp_profile_string(p, p->functions.items[i].name);
        p->functions.items[i].start_line = !strcmp(name, "main")    ? 8
                                           : !strcmp(name, "solve") ? 4
                                                                    : 1;
    }
    wp_level_add(p, (struct wp_level){START, 10 * MIB});
    wp_level_add(p, (struct wp_level){START + 4 * SECOND, 20 * MIB});
    save(p, "phases.pb");
}

/* Two threads in a deadlock, and two functions that one producer wakes. */
static void save_waits(void) {
    struct wp_profile *p = profile_of("cpu,block_duration,wake_duration,open_waits");
    add(p, "main;pay@bank.c:5",
        "pid=1,thread=payer,tid=2,wait=mutex,lock=ledger,holder=auditor,holder_tid=3,deadlock=1",
        "open_waits=3e9");
    add(p, "main;audit@bank.c:9",
        "pid=1,thread=auditor,tid=3,wait=mutex,lock=books,holder=payer,holder_tid=2,deadlock=1",
        "open_waits=2e9");
    add(p, "main;take@queue.c:1", "pid=1,tid=4,wait=cond,lock=jobs", "block_duration=6e9");
    add(p, "main;peek@queue.c:2", "pid=1,tid=5,wait=cond,lock=jobs", "block_duration=2e9");
    add(p, "main;produce@queue.c:3", "pid=1,tid=6,wait=cond,lock=jobs", "wake_duration=8e9");
    save(p, "waits.pb");
}

/* A steady ten seconds, but for one in which a lock is held. */
static void save_stall(void) {
    struct wp_profile *p = profile_of("cpu,mutex_duration");
    p->time_nanos = START;
    p->duration_nanos = 10 * SECOND;
    add(p, "main;work", SOLVER, "cpu=10e9");
    date_last(p, "cpu", 0, 10);
    add(p, "main;hog", LOADER ",lock=table,wait=mutex", "mutex_duration=4e9");
    date_last(p, "mutex_duration", 6, 7);
    save(p, "stall.pb");
}

Test(browser, page_with_a_time_axis) {
    save_phases();
    save_waits();
    save_stall();
    run_steps("page_time.mjs");
}

Test(browser, page_by_keyboard_and_on_a_phone) {
    save_phases();
    save(server_profile(), "server.pb");
    run_steps("page_keys.mjs");
}

/* Each function has this many samples of 10 ms. */
static void save_side(const char *path, const int samples[static 5]) {
    static const char *const stacks[] = {"main;steady", "main;grows", "main;shrinks", "main;goes",
                                         "main;grows;comes"};
    struct wp_profile *p = profile_of("cpu");
    p->columns_with_errors = 1;
    for (size_t i = 0; i < WP_COUNT(stacks); i++) {
        if (!samples[i])
            continue;
        add(p, stacks[i], i ? "thread=b" : "thread=a", "cpu=%de7", samples[i]);
        wp_profile_add_variance(p, wp_sample_values(p, p->samples.count - 1), samples[i] * 1e14);
    }
    save(p, path);
}

Test(browser, page_of_a_comparison) {
    save_side("before.pb", (int[]){2000, 300, 1500, 400, 0});
    save_side("after.pb", (int[]){2030, 900, 500, 0, 200});
    run_steps("page_diff.mjs");
}

Test(browser, long_names_do_not_make_a_huge_graph) {
    static char name[20000];
    struct wp_profile *p = profile_of("cpu");
    uint32_t locations[100], frames[10];
    memset(name, 'x', sizeof name);
    for (size_t i = 0; i < WP_COUNT(locations); i++) {
        name[0] = (char)('a' + i / 10), name[1] = (char)('a' + i % 10);
        locations[i] = wp_profile_add_named_location(p, name, sizeof name);
    }
    for (size_t sample = 0; sample < 2000; sample++) {
        for (size_t i = 0; i < WP_COUNT(frames); i++)
            frames[i] = locations[(sample / (i % 2 ? 1 : 100) + i) % 100];
        *wp_profile_add_sample(p, frames, WP_COUNT(frames), NULL, 0) += MS;
    }
    save(p, "p.pb");
    shell_ok("wickprof report p.pb -o p.svg && test $(grep -c data-box p.svg) -gt 18000 && "
             "test $(wc -c <p.svg) -lt 8000000");
}
