#include "cli/doctor/findings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { WIDTH = 100, VERDICT_WIDTH = 7, SUBJECT_WIDTH = 12 };
enum { TEXT_COLUMN = 2 + VERDICT_WIDTH + SUBJECT_WIDTH };

void wp_print_heading(const char *text) {
    char safe[2 * PATH_MAX];
    snprintf(safe, sizeof safe, "%s", text);
    wp_text_make_safe(safe);
    puts(safe);
}

void wp_print_finding(enum wp_verdict verdict, const char *subject, const char *format, ...) {
    static const char *const words[] = {"yes", "partly", "no"};
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    wp_text_make_safe(text);

    printf("  %-*s%-*s", SUBJECT_WIDTH, subject, VERDICT_WIDTH, words[verdict]);
    size_t column = TEXT_COLUMN;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (column > TEXT_COLUMN && column + 1 + length > WIDTH) {
            printf("\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
        }
        printf(" %.*s", (int)length, word);
        column += 1 + length;
        word += length;
    }
    putchar('\n');
}
