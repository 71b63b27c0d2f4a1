/* Measuring again must not turn a check into one that cannot fail. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/measurement.h"
#include "support/shell.h"

TestSuite(measurement, .init = enter_scratch, .fini = leave_scratch);

/* Runs this test as the subject, whose nth run follows the nth letter: miss, fail or pass. */
static struct outcome run_subject(const char *plan) {
    return shell("rm -f runs; PLAN=%s RUNS=$PWD/runs MEASUREMENTS=3 /proc/%d/exe", plan,
                 (int)getpid());
}

Test(measurement, three_misses_or_one_other_failure_fail_a_test) {
    const char *plan = getenv("PLAN");
    if (plan) {
        char step = plan[strlen(shell_ok("cat $RUNS; echo >>$RUNS").out)];
        assert_measured(step != 'm', "missed");
        cr_assert_neq(step, 'f');
        return;
    }
    struct outcome third_time = run_subject("mmp");
    cr_assert_eq(third_time.status, 0, "%s", third_time.err);
    assert_contains(third_time.err, "[MISS] measurement/");
    cr_assert_neq(run_subject("mmmp").status, 0);
    cr_assert_neq(run_subject("mfp").status, 0);
    cr_assert_neq(run_subject("fp").status, 0);
}
