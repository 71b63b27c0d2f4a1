#include "cli/findings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 100, VERDICT_WIDTH = 7, SUBJECT_WIDTH = 12 };
enum { TEXT_COLUMN = 2 + VERDICT_WIDTH + SUBJECT_WIDTH };

static void print_plain(const char *text, size_t length) {
    for (const unsigned char *at = (const unsigned char *)text; length--; at++)
        putchar(*at < ' ' || *at == 0x7f ? '?' : *at);
}

void wp_print_heading(const char *text) {
    print_plain(text, strlen(text));
    putchar('\n');
}

void wp_print_finding(enum wp_verdict verdict, const char *subject, const char *format, ...) {
    static const char *const words[] = {"yes", "partly", "no"};
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    printf("  %-*s%-*s", SUBJECT_WIDTH, subject, VERDICT_WIDTH, words[verdict]);
    size_t column = TEXT_COLUMN;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (column > TEXT_COLUMN && column + 1 + length > WIDTH) {
            printf("\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
        }
        putchar(' ');
        print_plain(word, length);
        column += 1 + length;
        word += length;
    }
    putchar('\n');
}
