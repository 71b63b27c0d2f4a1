#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static wp_log_sink *_Atomic current_sink = wp_log_to_stderr;

void wp_log_set_sink(wp_log_sink *sink) {
    current_sink = sink;
}

void wp_log_to_stderr(enum wp_log_level level, const char *message) {
    const char *prefix = level == WP_LOG_WARNING ? "wickprof: warning: " : "wickprof: ";
    struct iovec parts[] = {
        {(char *)prefix, strlen(prefix)}, {(char *)message, strlen(message)}, {"\n", 1}};
    while (writev(STDERR_FILENO, parts, WP_COUNT(parts)) < 0 && errno == EINTR) {
    }
}

void wp_log(enum wp_log_level level, const char *format, ...) {
    int saved_errno = errno;
    char message[1200];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (unsigned char *c = (unsigned char *)message; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* a C1 control, in UTF-8 */
            c[0] = c[1] = '?';
        else if (*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    wp_log_sink *sink = current_sink;
    sink(level, message);
    errno = saved_errno;
}
