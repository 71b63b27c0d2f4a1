#include "reader/collect/roles.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/compiler.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"

/* Keys, ids, addresses and counts have digits, or capitals in the middle. */
static bool is_plain(const char *word, size_t length) {
    enum { LONGEST = 24 };
    size_t start = *word >= 'A' && *word <= 'Z';
    /* A name before a colon may have a version, as in "php-fpm8.2:" and "15/main:". */
    size_t plain =
        strspn(word + start, word[length - 1] == ':' ? LOWER "-_./:0123456789" : LOWER "-_");
    return length <= LONGEST && start + plain >= length;
}

void wp_role_from_title(const char *title, char role[static WP_ROLE_SIZE]) {
    enum { MOST_WORDS = 3 };
    size_t used = 0, words = 0;
    *role = '\0';
    for (size_t length; words < MOST_WORDS && (length = strcspn(title, " "));) {
        const char *word = title, *slash = used ? NULL : memrchr(word, '/', length);
        title += length + strspn(title + length, " ");
        if (slash && slash + 1 < word + length) {
            length -= (size_t)(slash + 1 - word);
            word = slash + 1;
        }
        if (!is_plain(word, length) || *word == '-' || used + length + 2 > WP_ROLE_SIZE)
            break;
        words += !used || word[length - 1] != ':';
        used += (size_t)sprintf(role + used, "%s%.*s", used ? " " : "", (int)length, word);
    }
}

static bool is_file(const char *root, const char *folder, const char *argument) {
    char path[2 * PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s%s/%s", root, *argument == '/' ? "" : folder, argument);
    return !fstatat(AT_FDCWD, path, &status, AT_NO_AUTOMOUNT) && S_ISREG(status.st_mode);
}

static bool names_no_input(const char *option) {
    static const char *const options[] = {
        "-o",  "--output", "-MD",      "-MMD",    "-MF",
        "-MT", "-MQ",      "-include", "-plugin", "-dynamic-linker"};
    for (size_t i = 0; i < WP_COUNT(options); i++)
        if (!strcmp(option, options[i]))
            return true;
    return false;
}

void wp_role_from_command(const char *command, size_t size, pid_t pid,
                          char role[static WP_ROLE_SIZE]) {
    enum { MOST_TRIED = 32 };
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", (int)pid);
    if (stat(root, &(struct stat){0}))
        *root = '\0';
    *role = '\0';
    const char *end = command + size, *previous = "", *next;
    size_t position = 0, tried = 0;
    for (const char *word = command;
         tried < MOST_TRIED && (next = memchr(word, 0, (size_t)(end - word)));
         previous = word, word = next + 1) {
        if (position++ < 2 || *word == '-' || names_no_input(previous))
            continue;
        tried++;
        if (is_file(root, command, word)) {
            snprintf(role, WP_ROLE_SIZE, "%s", strrchr(word, '/') ? strrchr(word, '/') + 1 : word);
            return;
        }
    }
}
