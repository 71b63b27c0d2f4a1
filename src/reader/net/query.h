/* Reads a request's target: "/path?key=value&key=value". Ordinary code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool wp_query_path_is(const char *target, const char *path);

/* Copies the first value of `key`, decoded and cut to fit. False when it is absent or empty. */
bool wp_query_value(const char *target, const char *key, char *value, size_t size);

/* The value of text that is all digits, or INT64_MAX when that is too large; else 0. */
int64_t wp_query_number(const char *text);
