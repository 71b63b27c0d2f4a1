#include "cli/doctor/findings.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/output_file.h"
#include "base/text.h"
#include "reader/view/json.h"

enum { WIDTH = 100, VERDICT_WIDTH = 7, SUBJECT_WIDTH = 12 };
enum { TEXT_COLUMN = 2 + VERDICT_WIDTH + SUBJECT_WIDTH };

static struct wp_buffer json;
static bool is_json;
static size_t headings;

void wp_keep_findings(void) {
    is_json = true;
    wp_buffer_putc(&json, '{');
    wp_json_text(&json, "version", PACKAGE_VERSION);
    wp_json_array(&json, "sections");
}

int wp_print_json(bool works, struct wp_error *error) {
    wp_buffer_puts(&json, headings ? "]}]" : "]");
    wp_json_flag(&json, "works", works);
    wp_buffer_puts(&json, "}\n");
    return json.failed ? wp_fail(error, ENOMEM, "there is not enough memory")
                       : wp_file_write("-", json.data, json.size, error);
}

void wp_print_heading(const char *text) {
    bool is_first = !headings++;
    if (is_json) {
        wp_buffer_puts(&json, is_first ? "" : "]}");
        wp_json_element(&json);
        wp_json_text(&json, "title", text);
        wp_json_array(&json, "findings");
        return;
    }
    char safe[2 * PATH_MAX];
    snprintf(safe, sizeof safe, "%s", text);
    wp_text_make_safe(safe);
    printf("%s%s\n", is_first ? "" : "\n", safe);
}

void wp_print_finding(enum wp_verdict verdict, const char *subject, const char *format, ...) {
    static const char *const words[] = {"yes", "partly", "no"};
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (is_json) {
        wp_json_element(&json);
        wp_json_text(&json, "subject", subject);
        wp_json_text(&json, "works", words[verdict]);
        wp_json_text(&json, "text", text);
        wp_buffer_putc(&json, '}');
        return;
    }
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
