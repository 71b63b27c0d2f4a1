/* Sampling errors: how they are carried, and what `wickprof diff` makes of them. */
#include <math.h>

#include "base/random.h"
#include "fixture.h"
#include "pprof/merge.h"
#include "pprof/prune.h"
#include "reader/analysis/verdict.h"
#include "support/profiles.h"

TestSuite(chance, .init = enter_scratch, .fini = leave_scratch);

static uint64_t seed = 13;

static double uniform(void) {
    return ((double)(wp_random(&seed) >> 11) + 0.5) / 0x1p53;
}

static int poisson(double mean) {
    int count = 0;
    while ((mean += log(uniform())) > 0)
        count++;
    return count;
}

static void add_samples(struct wp_profile *profile, const char *stack, int count, int64_t weight) {
    add(profile, stack, "", "%s=%lld", column_names(profile), (long long)count * weight);
    profile->columns_with_errors = 1;
    wp_profile_add_variance(profile, wp_sample_values(profile, profile->samples.count - 1),
                            count * (double)weight * (double)weight);
}

/* The first function has half of the samples, the second a quarter, and so on. */
static struct wp_profile *recording(double samples, int64_t weight, double growth, double speed) {
    struct wp_profile *profile = profile_of("cpu");
    for (int i = 0; i < 8; i++)
        add_samples(profile, (char[]){(char)('a' + i), 0},
                    poisson(ldexp(samples, -1 - i) * (i ? 1 : 1 + growth) / speed), weight);
    return profile;
}

static bool gate_fails(struct wp_profile *before, struct wp_profile *after, bool per_second) {
    static struct wp_options options = {.fail_over = 5};
    struct wp_diff diff;
    struct wp_buffer findings = {0};
    if (wp_diff_join(&diff, before, after, false, NULL))
        cr_assert_fail("the profiles cannot be joined");
    diff.per_second = per_second;
    if (wp_diff_judge(&diff, &options, &findings, NULL))
        cr_assert_fail("the profiles cannot be judged");
    bool fails = findings.size;
    wp_buffer_free(&findings);
    wp_profile_free(diff.profile);
    wp_profile_free(before);
    wp_profile_free(after);
    return fails;
}

enum { PAIRS = 300 };

Test(chance, identical_runs_seldom_fail_though_the_machine_varies) {
    for (int samples = 30; samples <= 3000; samples *= 10) {
        int alarms = 0;
        for (int i = 0; i < PAIRS; i++)
            alarms += gate_fails(recording(samples, MS, 0, 0.95 + uniform() / 10),
                                 recording(samples, MS, 0, 0.95 + uniform() / 10), false);
        cr_expect_leq(alarms, PAIRS / 30, "%d alarms with %d samples", alarms, samples);
    }
}

Test(chance, sides_of_different_rates_or_lengths_seldom_fail) {
    int by_rate = 0, by_length = 0;
    for (int i = 0; i < PAIRS; i++) {
        by_rate += gate_fails(recording(30, 10 * MS, 0, 1), recording(300, MS, 0, 1), false);
        struct wp_profile *before = recording(30, MS, 0, 1), *after = recording(300, MS, 0, 1);
        before->duration_nanos = 100 * MS;
        after->duration_nanos = 1000 * MS;
        by_length += gate_fails(before, after, true);
    }
    cr_expect_leq(by_rate, PAIRS / 30);
    cr_expect_leq(by_length, PAIRS / 30);
}

Test(chance, real_growth_is_caught) {
    int caught = 0;
    for (int i = 0; i < PAIRS; i++)
        caught += gate_fails(recording(1000, MS, 0, 0.95 + uniform() / 10),
                             recording(1000, MS, 0.4, 0.95 + uniform() / 10), false);
    cr_assert_geq(caught, PAIRS * 9 / 10);
}

static void save_counts(const char *path, int parse, int draw) {
    struct wp_profile *profile = profile_of("cpu");
    add_samples(profile, "main;parse", parse, 10 * MS);
    add_samples(profile, "main;draw", draw, 10 * MS);
    save(profile, path);
}

Test(chance, a_change_within_the_error_is_none_and_the_remedy_is_named) {
    save_counts("a.pb", 50, 50);
    save_counts("b.pb", 62, 48);
    const char *text = shell_ok("wickprof diff a.pb b.pb --fail-over 5").out;
    /* 2.17 standard deviations of 210 samples and of a drift of 10%. */
    assert_line(text, "CPU", "CPU 1.00 s -> 1.10 s no change +/- 388 ms");
    assert_lacks(text, "parse");
    assert_contains(text, "Too few samples to tell a change of under 38.8% of cpu (raise --hz");
    assert_contains(line_with(shell_ok("wickprof diff a.pb b.pb -n 5").out, "parse"), "no change");
    assert_contains(shell_ok("wickprof diff a.pb b.pb --fail-over 5 -o d.svg").err, "Too few");
    assert_contains(line_with(shell_ok("cat d.svg").out, "from 500 ms to 620 ms"), "#ebebeb");
}

Test(chance, a_steady_rest_rules_out_the_machine) {
    save_counts("a.pb", 50000, 50000);
    save_counts("one.pb", 54000, 50000);
    save_counts("all.pb", 54000, 54000);
    struct outcome outcome = shell("wickprof diff a.pb one.pb --fail-over 3");
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "cpu grew by 40.0 s +/- ");
    assert_contains(shell_ok("wickprof diff a.pb all.pb --fail-over 3").out,
                    "could be the machine's");
}

Test(chance, growth_that_is_alike_everywhere_fails_with_a_doubt) {
    save_counts("a.pb", 5000, 5000);
    save_counts("all.pb", 7500, 7500);
    save_counts("one.pb", 10000, 5000);
    struct outcome outcome = shell("wickprof diff a.pb all.pb --fail-over 5");
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.out, "All functions changed alike");
    shell_ok("wickprof diff a.pb all.pb --fail-over 5 --normalize");
    assert_lacks(shell_ok("wickprof diff a.pb one.pb").out, "alike");
}

Test(chance, a_program_that_failed_is_trouble) {
    shell("ulimit -c 0; for end in 'exit 0' 'exit 1' 'kill -ABRT $$'; do "
          "wickprof run -q -t cpu -o $((n = n + 1)).pb.gz -- sh -c \"$end\"; done");
    struct outcome outcome = shell("wickprof diff 1.pb.gz 3.pb.gz --fail-over 5");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "AFTER died of SIGABRT");
    cr_assert_eq(shell("wickprof diff 1.pb.gz 2.pb.gz --fail-over 5").status, 2);
    shell_ok("wickprof diff 2.pb.gz 2.pb.gz --fail-over 5");
    assert_contains(shell_ok("wickprof diff 1.pb.gz 3.pb.gz").out, "(after) The program died of");
    assert_contains(shell_ok("wickprof report 3.pb.gz --json").out,
                    "\"ending\":\"died of SIGABRT\"");
}

Test(chance, a_preloaded_program_that_failed_is_trouble) {
    /* Its parent, sleep, never waits for it, so any kernel can tell how it ended. */
    shell_ok("ulimit -c 0; for end in 'exit 0' 'exit 1' 'kill -ABRT $$'; do n=$((n + 1)); "
             "(%s WICKPROF_OUTPUT=$n.pb.gz bash -c \"$end\" & exec sleep 60) & parent=$!; "
             "until test -s $n.pb.gz; do sleep 0.02; done; kill $parent; done",
             "LD_PRELOAD=$LIB WICKPROF_TYPES=cpu");
    struct outcome outcome = shell("wickprof diff 1.pb.gz 3.pb.gz --fail-over 5");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "AFTER died of SIGABRT");
    assert_contains(shell("wickprof diff 1.pb.gz 2.pb.gz --fail-over 5").err,
                    "AFTER exited with status 1");
    shell_ok("wickprof diff 1.pb.gz 1.pb.gz --fail-over 5");
}

static double variance_of(const struct wp_profile *profile, const char *type) {
    size_t column = (size_t)wp_profile_find_column(profile, type);
    cr_assert(wp_column_has_errors(profile, column));
    double sum = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        sum += wp_sample_variance(profile, i, column);
    return sum;
}

#define assert_variance(profile, type, expected)                                                   \
    cr_assert_float_eq(variance_of(profile, type), expected, (expected)*1e-5)

Test(chance, errors_survive_merging_pruning_and_filters) {
    struct wp_profile *cpu = recording(3000, MS, 0, 1), *wall = profile_of("wall");
    double expected = variance_of(cpu, "cpu");
    add_samples(wall, "a", 3, MS);
    struct wp_merge merge = {0};
    cr_assert(!wp_merge_add(&merge, cpu, NULL) && !wp_merge_add(&merge, wall, NULL) &&
              !wp_merge_add(&merge, cpu, NULL));
    save(wp_prune(merge.sum, 3), "sum.pb");
    shell_ok("wickprof convert sum.pb -t cpu --group-by thread -o cpu.pb.gz");
    assert_variance(load_profile("sum.pb"), "wall", 3e12);
    assert_variance(load_profile("cpu.pb.gz"), "cpu", 2 * expected);

    struct wp_profile *old = server_profile();
    cr_assert(!wp_merge_add(&merge, old, NULL));
    cr_assert_eq(merge.sum->columns_with_errors, 2, "only wall is still known");
    wp_merge_free(&merge);
    wp_profile_free(old);
    wp_profile_free(cpu);
    wp_profile_free(wall);
}

/* A sample of a small block has an error of one heap_rate, and a large block has none. */
Test(chance, recordings_carry_their_errors_into_deltas_and_histories) {
    shell_ok("echo '#include <stdlib.h>\n#include <unistd.h>\nint main(void) { for (int i = 0; i < "
             "90000; i++) {"
             " void *volatile p = malloc(i ? 100 : 1 << 26); if (i %% 30000 == 9) usleep(60000); } "
             "}' | cc -xc - -o app");
    shell_ok("mkdir all; wickprof run -q -t heap --heap-rate 64K --interval 50ms -o "
             "all/p.%%n.pb.gz ./app && "
             "wickprof run -q -t heap --heap-rate 64K --interval 50ms --delta --timestamps 50 -o "
             "d.%%n.pb.gz ./app && "
             "wickprof convert -q all -o cumulative.pb.gz && wickprof convert -q d.*.pb.gz -o "
             "deltas.pb.gz");
    for (int i = 0; i < 2; i++) {
        struct wp_profile *profile = load_profile(i ? "deltas.pb.gz" : "cumulative.pb.gz");
        double small = (double)(figure(comments_of(profile), "heap_samples") - 1);
        cr_assert_gt(small, 70);
        assert_variance(profile, "alloc_space", small * 0x1p32);
        assert_variance(profile, "inuse_space", small * 0x1p32);
    }
}
