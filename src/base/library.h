/* Loads a shared library on first use, outside the host's symbol scope. Ordinary code.
 *
 *     #define CURL_FUNCTIONS(X) X(curl_easy_init) X(curl_easy_perform)
 *     static struct { CURL_FUNCTIONS(WP_LIBRARY_POINTER) } curl;
 *     static const char *const names[] = {CURL_FUNCTIONS(WP_LIBRARY_NAME) NULL};
 *     wp_library_load("libcurl.so.4", "libcurl4", names, &curl, error);
 */
#pragma once

#include "base/error.h"

#if defined(__x86_64__)
#define WP_LIBUNWIND_SONAME "libunwind-x86_64.so.8"
#elif defined(__aarch64__)
#define WP_LIBUNWIND_SONAME "libunwind-aarch64.so.8"
#elif defined(__riscv)
#define WP_LIBUNWIND_SONAME "libunwind-riscv.so.8"
#elif defined(__loongarch64)
#define WP_LIBUNWIND_SONAME "libunwind-loongarch64.so.8"
#endif

#define WP_LIBRARY_POINTER(function) __typeof__(function) *function;
#define WP_LIBRARY_QUOTE(function) #function
#define WP_LIBRARY_NAME(function) WP_LIBRARY_QUOTE(function),

/* As dlopen, but it prefers the private copy that the archive has in lib/wickprof. */
void *wp_library_open(const char *soname);

/* Fills `pointers`, a struct of function pointers in the order of the NULL-ended `names`. The
 * error names `package` as the remedy. The library stays loaded. */
int wp_library_load(const char *soname, const char *package, const char *const *names,
                    void *pointers, struct wp_error *error);
