#include "support/measurement.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/shell.h"

/* scripts/test lists these lines. As Criterion's warnings, they would fail the suite. */
#define MARK "[MISS] "

void measure_again(const char *complaint_format, ...) {
    char complaint[8192];
    va_list args;
    va_start(args, complaint_format);
    vsnprintf(complaint, sizeof complaint, complaint_format, args);
    va_end(args);
    const char *limit = getenv("MEASUREMENTS");
    long left = (limit ? strtol(limit, NULL, 10) : 3) - 1;
    cr_assert(left > 0, "%s", complaint);

    const struct criterion_test *test = criterion_current_test;
    end_background();
    struct outcome again = shell("MEASUREMENTS=%ld /proc/%d/exe --filter '%s/%s'", left,
                                 (int)getpid(), test->category, test->name);
    cr_assert(!again.status && strstr(again.err, "| Passing: 1 |"), "%s\nThe next run:\n%s",
              complaint, again.err);
    fprintf(stderr, MARK "%s/%s: %.*s\n", test->category, test->name, (int)strcspn(complaint, "\n"),
            complaint);
    for (const char *line = again.err; (line = strstr(line, MARK)); line++)
        fprintf(stderr, "%.*s\n", (int)strcspn(line, "\n"), line);
    criterion_abort_test();
}
