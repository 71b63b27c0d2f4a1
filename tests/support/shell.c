#include "support/shell.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/vec.h"

#define PUBLIC_DATA SOURCE_DIR "/../shared/data"

enum { COMMAND_LIMIT_MS = 120000, WAIT_LIMIT_MS = 30000, LINE_MAX_BYTES = 16384 };

static char root[] = "/tmp/wickprof-test-XXXXXX";
static WP_VEC(pid_t) groups;
static WP_VEC(char *) texts;

#define FORMAT_LINE(line, format)                                                                  \
    char line[LINE_MAX_BYTES];                                                                     \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    vsnprintf(line, sizeof line, format, args);                                                    \
    va_end(args)

void enter_scratch(void) {
    cr_assert(mkdtemp(root) && !chmod(root, 0755) && !chdir(root));
    cr_assert(!mkdir("work", 0755) && !chdir("work"));
    char path[8192];
    setenv("STAGE", getenv("TEST_STAGE") ?: BUILD_DIR "/stage", 1);
    snprintf(path, sizeof path, "%s/bin:%s:/usr/sbin", getenv("STAGE"), getenv("PATH"));
    setenv("PATH", path, 1);
    snprintf(path, sizeof path, "%s/lib/libwickprof.so", getenv("STAGE"));
    setenv("LIB", getenv("TEST_LIB") ?: path, 1);
    setenv("BUILD", BUILD_DIR, 1);
    setenv("SOURCE", SOURCE_DIR, 1);
    use_own_data();
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("BXFI_MAP"); /* Criterion's; it would confuse a Criterion program that a test runs */
}

static void capture_path(char path[static 128], pid_t pid, int fd) {
    snprintf(path, 128, "%s/%d.%d", root, (int)pid, fd);
}

static pid_t spawn(const char *prefix, const char *line) {
    char command[LINE_MAX_BYTES + 8], path[128];
    snprintf(command, sizeof command, "%s%s", prefix, line);
    pid_t pid = fork();
    cr_assert(pid >= 0);
    if (!pid) {
        setpgid(0, 0);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
            capture_path(path, getpid(), fd);
            dup2(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644), fd);
        }
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    cr_assert(wp_vec_push(&groups, pid));
    return pid;
}

static char *captured(pid_t pid, int fd) {
    char path[128];
    struct wp_buffer text = {0};
    capture_path(path, pid, fd);
    wp_file_read(path, 1u << 30, &text, NULL);
    wp_buffer_puts(&text, "");
    cr_assert(wp_vec_push(&texts, text.data));
    return text.data;
}

static void forget_group(pid_t pid) {
    for (size_t i = 0; i < groups.count; i++)
        if (groups.items[i] == pid)
            groups.items[i] = groups.items[--groups.count];
}

struct outcome finish(pid_t pid) {
    int status = 0, waited_ms = 0;
    while (!waitpid(pid, &status, WNOHANG)) {
        int nap_ms = waited_ms < 50 ? 1 : 10;
        usleep((useconds_t)nap_ms * 1000);
        if ((waited_ms += nap_ms) >= COMMAND_LIMIT_MS)
            kill(-pid, SIGKILL);
    }
    if (kill(-pid, 0)) /* an empty group's number may be given to a stranger */
        forget_group(pid);
    struct outcome outcome = {
        .status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
        .out = captured(pid, STDOUT_FILENO),
        .err = captured(pid, STDERR_FILENO),
    };
    cr_assert(waited_ms < COMMAND_LIMIT_MS, "a command hung:\n%s%s", outcome.out, outcome.err);
    return outcome;
}

void end_background(void) {
    while (groups.count)
        kill(-groups.items[--groups.count], SIGKILL);
}

void leave_scratch(void) {
    end_background();
    for (size_t i = 0; i < texts.count; i++)
        free(texts.items[i]);
    pid_t pid = fork();
    if (!pid) {
        execlp("rm", "rm", "-rf", root, (char *)NULL);
        _exit(127);
    }
    waitpid(pid, NULL, 0);
}

struct outcome shell(const char *format, ...) {
    FORMAT_LINE(line, format);
    return finish(spawn("", line));
}

struct outcome shell_ok(const char *format, ...) {
    FORMAT_LINE(line, format);
    struct outcome outcome = finish(spawn("", line));
    cr_assert(!outcome.status, "status %d from: %s\n%s%s", outcome.status, line, outcome.out,
              outcome.err);
    return outcome;
}

pid_t start(const char *format, ...) {
    FORMAT_LINE(line, format);
    return spawn("exec ", line);
}

void wait_until(const char *format, ...) {
    FORMAT_LINE(line, format);
    for (uint64_t limit = wp_now() + WAIT_LIMIT_MS * WP_MILLISECOND;
         finish(spawn("", line)).status;) {
        cr_assert(wp_now() < limit, "never succeeded: %s", line);
        usleep(20000);
    }
}

void need_program(const char *name) {
    if (shell("command -v %s", name).status)
        cr_skip_test("%s is not installed", name);
}

bool use_own_data(void) {
    return !setenv("DATA", BUILD_DIR "/tests/inputs/files", 1);
}

bool use_public_data(void) {
    return !access(PUBLIC_DATA, R_OK) && !setenv("DATA", PUBLIC_DATA, 1);
}
