/* Has process-wide state that a careless library disturbs: random numbers, strtok, the umask, the
 * working folder, an alarm, the rounding mode and its name. */
#include <fenv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "host.h"

int main(void) {
    char words[] = "one two", name[16], before[4096], after[4096];
    srandom(1);
    long expected = random();
    srandom(1);
    CHECK(strtok(words, " ") && getcwd(before, sizeof before));
    umask(027);
    alarm(1000);
    CHECK(!fesetround(FE_UPWARD) && !feclearexcept(FE_ALL_EXCEPT));
    /* From here, arithmetic that is not exact is fatal on machines that can trap it. */
    feenableexcept(FE_INEXACT);

    work(400 * MS);

    fedisableexcept(FE_INEXACT);
    CHECK(fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
    CHECK(random() == expected && !strcmp(strtok(NULL, " "), "two"));
    CHECK(umask(022) == 027 && alarm(0) > 800);
    CHECK(getcwd(after, sizeof after) && !strcmp(before, after));
    CHECK(!prctl(PR_GET_NAME, name) && !strcmp(name, "process_state"));
    return ok();
}
