/* Runs a suite's tests where Criterion's library cannot be had, as on musl. It takes the place of
 * that library behind Criterion's own headers. The arguments are patterns of tests to leave out. */
#include <criterion/criterion.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome { PASSED, FAILED, SKIPPED = 77 };

extern struct criterion_test *__start_cr_tst[], *__stop_cr_tst[];
extern struct criterion_suite *__start_cr_sts[] __attribute__((weak));
extern struct criterion_suite *__stop_cr_sts[] __attribute__((weak));

struct criterion_options criterion_options;

static const struct criterion_test_extra_data *test, *suite;
static enum outcome outcome;
static jmp_buf escape;

int cr_asprintf(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

void cr_asprintf_free(char *text) {
    free(text);
}

char *cr_translate_assert_msg(int index, ...) {
    (void)index;
    return strdup("the assertion failed");
}

void criterion_send_assert(struct criterion_assert_stats *assertion) {
    printf("%s:%u: %s\n", assertion->file, assertion->line, assertion->message ?: "");
    outcome = FAILED;
}

void cri_asserts_passed_incr(void) {}

void criterion_continue_test(void) {}

void criterion_abort_test(void) {
    outcome = FAILED;
    longjmp(escape, 1);
}

void criterion_skip_test(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    outcome = outcome ?: SKIPPED;
    longjmp(escape, 1);
}

static void call(void (*function)(void)) {
    if (function && !setjmp(escape))
        function();
}

void criterion_internal_test_setup(void) {
    call(suite ? suite->init : NULL);
    call(outcome ? NULL : test->init);
}

void criterion_internal_test_main(void (*body)(void)) {
    call(outcome ? NULL : body);
}

void criterion_internal_test_teardown(void) {
    call(test->fini);
    call(suite ? suite->fini : NULL);
}

static enum outcome run(const struct criterion_test *chosen) {
    pid_t child = fork();
    if (!child) {
        test = chosen->data;
        for (struct criterion_suite **each = __start_cr_sts; each < __stop_cr_sts; each++)
            if (*each && !strcmp((*each)->name, chosen->category))
                suite = (*each)->data;
        chosen->test();
        _exit(outcome);
    }
    int status;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return FAILED;
    return WEXITSTATUS(status) == SKIPPED ? SKIPPED : WEXITSTATUS(status) ? FAILED : PASSED;
}

int main(int count, char **patterns) {
    bool has_failed = false;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (struct criterion_test **each = __start_cr_tst; each < __stop_cr_tst; each++) {
        const char *name = (*each)->data->identifier_;
        bool is_left_out = false;
        for (int i = 1; i < count; i++)
            is_left_out |= !fnmatch(patterns[i], name, 0);
        enum outcome result = is_left_out ? SKIPPED : run(*each);
        printf("[%s] %s\n", result == PASSED ? "PASS" : result == SKIPPED ? "SKIP" : "FAIL", name);
        has_failed |= result == FAILED;
    }
    return has_failed;
}
