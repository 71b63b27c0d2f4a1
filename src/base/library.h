/* Loads a shared library on first use, outside the host's symbol scope. Ordinary code.
 *
 *     #define CURL_FUNCTIONS(X) X(curl_easy_init) X(curl_easy_perform)
 *     static struct { CURL_FUNCTIONS(WP_LIBRARY_POINTER) } curl;
 *     static const char *const names[] = {CURL_FUNCTIONS(WP_LIBRARY_NAME) NULL};
 *     wp_library_load("libcurl.so.4", "libcurl4", names, &curl, error);
 */
#pragma once

#include "base/error.h"

#define WP_LIBRARY_POINTER(function) __typeof__(function) *function;
#define WP_LIBRARY_QUOTE(function) #function
#define WP_LIBRARY_NAME(function) WP_LIBRARY_QUOTE(function),

/* Fills `pointers`, a struct of function pointers in the order of the NULL-ended `names`. The
 * error names `package` as the remedy. The library stays loaded. */
int wp_library_load(const char *soname, const char *package, const char *const *names,
                    void *pointers, struct wp_error *error);
