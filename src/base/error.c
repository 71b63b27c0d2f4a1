#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *strerrordesc_np(int code) __attribute__((weak)); /* from glibc 2.32 */

int wp_fail(struct wp_error *error, int code, const char *format, ...) {
    if (error) {
        struct wp_error fresh;
        va_list args;
        va_start(args, format);
        vsnprintf(fresh.text, sizeof fresh.text, format, args);
        va_end(args);
        *error = fresh;
    }
    return -code;
}

const char *wp_error_text(int code) {
    return (strerrordesc_np ? strerrordesc_np(code) : strerror(code)) ?: "Unknown error";
}
