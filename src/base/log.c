#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static wp_log_sink *_Atomic current_sink = wp_log_to_stderr;

void wp_log_set_sink(wp_log_sink *sink) {
    current_sink = sink;
}

void wp_log_to(int fd, enum wp_log_level level, const char *message) {
    const char *prefix = level == WP_LOG_WARNING ? "wickprof: warning: " : "wickprof: ";
    char line[WP_LOG_LINE + 32];
    int length = snprintf(line, sizeof line, "%s%.*s\n", prefix, WP_LOG_LINE, message);
    wp_write_all(fd, line, (size_t)length);
}

void wp_log_to_stderr(enum wp_log_level level, const char *message) {
    wp_log_to(STDERR_FILENO, level, message);
}

void wp_log(enum wp_log_level level, const char *format, ...) {
    int saved_errno = errno;
    char message[WP_LOG_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    wp_text_make_safe(message);
    wp_log_sink *sink = current_sink;
    sink(level, message);
    errno = saved_errno;
}
