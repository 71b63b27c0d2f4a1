#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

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
