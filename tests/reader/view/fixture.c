#include "fixture.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/output_file.h"
#include "base/sample_types.h"
#include "pprof/codec.h"

enum { MOST_FRAMES = 64, TEXT = 2048 };

struct wp_profile *profile_of(const char *columns) {
    struct wp_profile *profile = wp_profile_new();
    char copy[TEXT], *rest = copy;
    snprintf(copy, sizeof copy, "%s", columns);
    for (char *unit; (unit = strsep(&rest, ","));) {
        const char *name = strsep(&unit, "/");
        uint32_t type = wp_types_named(name, strlen(name));
        wp_profile_add_column(profile, name, unit ? unit : wp_type_info[__builtin_ctz(type)].unit);
    }
    profile->default_column = profile->columns[0].type;
    wp_profile_add_mapping(
        profile, &(struct wp_mapping){.file = wp_profile_add_string(profile, "/bin/server")});
    return profile;
}

static struct wp_line parse_frame(struct wp_profile *profile, char *text, uint32_t *mapping) {
    const char *name = strsep(&text, "@");
    const char *file = strsep(&text, ":");
    struct wp_function function = {.name = wp_profile_add_string(profile, name + (*name == '^'))};
    *mapping = name[0] == '[' ? 0 : 1;
    if (text)
        function.file = wp_profile_add_string(profile, file);
    else if (file)
        *mapping = wp_profile_add_mapping(
            profile, &(struct wp_mapping){.file = wp_profile_add_string(profile, file)});
    return (struct wp_line){wp_profile_add_function(profile, &function), text ? atoi(text) : 0, 0};
}

static size_t parse_stack(struct wp_profile *profile, const char *stack, uint32_t *frames) {
    char copy[TEXT], *rest = copy, *texts[MOST_FRAMES];
    struct wp_line lines[MOST_FRAMES];
    size_t count = 0, depth = 0, line_count = 0;
    snprintf(copy, sizeof copy, "%s", stack);
    while (*stack && rest)
        texts[count++] = strsep(&rest, ";");
    while (count--) {
        uint32_t mapping;
        lines[line_count++] = parse_frame(profile, texts[count], &mapping);
        if (*texts[count] != '^') {
            frames[depth++] = wp_profile_add_location(profile, mapping, 0, lines, line_count);
            line_count = 0;
        }
    }
    return depth;
}

static size_t parse_labels(struct wp_profile *profile, const char *text, struct wp_label *labels) {
    char copy[TEXT], *rest = copy;
    size_t count = 0;
    snprintf(copy, sizeof copy, "%s", text);
    for (char *item; *text && (item = strsep(&rest, ",")); count++) {
        size_t length = strcspn(item, "=#");
        labels[count] = (struct wp_label){.key = wp_profile_add_bytes(profile, item, length)};
        if (item[length] == '=')
            labels[count].text = wp_profile_add_string(profile, item + length + 1);
        else
            labels[count].number = strtoll(item + length + 1, NULL, 10);
    }
    return count;
}

void add(struct wp_profile *profile, const char *stack, const char *labels, const char *values,
         ...) {
    uint32_t frames[MOST_FRAMES];
    struct wp_label parsed[MOST_FRAMES];
    size_t depth = parse_stack(profile, stack, frames);
    int64_t *sums = wp_profile_add_sample(profile, frames, depth, parsed,
                                          parse_labels(profile, labels, parsed));
    char copy[TEXT], *rest = copy;
    va_list args;
    va_start(args, values);
    vsnprintf(copy, sizeof copy, values, args);
    va_end(args);
    for (char *number; (number = strsep(&rest, ","));) {
        int column = wp_profile_find_column(profile, strsep(&number, "="));
        if (column < 0 || !sums) /* an assertion that passes costs a message to the runner */
            cr_assert_fail("cannot add %s", values);
        else
            sums[column] += (int64_t)strtold(number, NULL);
    }
}

#define MAIN "program=server,pid=10,thread=main,tid=10"
#define WORKER "program=server,pid=10,thread=worker,tid=11"
#define HELPER "program=helper,pid=20,thread=helper,tid=20"
#define SERVE "start;serve@server.c:30;"

struct wp_profile *server_profile(void) {
    struct wp_profile *p = profile_of("cpu,alloc_objects,alloc_space,inuse_objects,inuse_space,"
                                      "mutex_count,mutex_duration,block_count,block_duration");
    p->duration_nanos = 5000 * MS;
    add(p, SERVE "parse@parse.c:12", WORKER, "cpu=4e9");
    add(p, SERVE "parse@parse.c:99", WORKER, "cpu=1e9");
    add(p, SERVE "parse@parse.c:40;^hash@hash.h:7", WORKER, "cpu=2e9");
    add(p, "main;walk@tree.c:5;walk@tree.c:5;walk@tree.c:8", MAIN, "cpu=1.5e9");
    add(p, "main;compress@zip.c:3;deflate@libz.so.1", HELPER, "cpu=1e9");
    add(p, "main;compress@zip.c:4", HELPER, "cpu=0.5e9");
    add(p, SERVE "remember@cache.c:21;zmalloc@zmalloc.c:1;ztrymalloc_usable@zmalloc.c:2", WORKER,
        "alloc_objects=300,alloc_space=%" PRId64 ",inuse_objects=100,inuse_space=%" PRId64,
        30 * MIB, 10 * MIB);
    add(p,
        SERVE "reply@server.c:50;void std::vector<int>::_M_realloc_insert<int>(int&&);"
              "operator new(unsigned long)",
        WORKER, "alloc_objects=700,alloc_space=%" PRId64, 70 * MIB);
    add(p, SERVE "evict@cache.c:80;rocksdb::port::Mutex::Unlock()",
        WORKER ",lock=cache_lock,wait=mutex", "mutex_count=30,mutex_duration=600e6");
    add(p, "main;stats@cache.c:95", MAIN ",lock=cache_lock,wait=mutex",
        "mutex_count=10,mutex_duration=200e6");
    add(p, "main;lookup@cache.c:60;std::mutex::lock();^__gthread_mutex_lock",
        MAIN ",lock=cache_lock,wait=mutex", "block_count=40,block_duration=800e6");
    add(p, SERVE "write_log@log.c:9", WORKER ",lock=0x7f00,wait=rwlock",
        "block_count=5,block_duration=200e6");
    add(p, "start;next_job@pool.c:14", WORKER ",lock=jobs,wait=cond",
        "block_count=3,block_duration=90e9");
    return p;
}

struct wp_profile *hostile_profile(void) {
    struct wp_profile *p = profile_of("cpu,block_duration,<i>type</i>/<u>");
    const char *labels = "thread=<img src=x onerror=window.hacked=1>,tid=1,wait=mutex,"
                         "lock=</td><script>window.hacked=1</script>\033[2J";
    add(p, "main;</script><script>window.hacked=1</script>", labels, "cpu=4e9,block_duration=1e9");
    add(p, "main;]]></title><svg onload=\"window.hacked=1\">@<b>.c:1", "", "cpu=3e9");
    add(p, "main;\033]0:title\a\033[31m\r\nred\xc2\x9b\xe2\x80\xae", "", "cpu=2e9");
    add(p, "main;<!--<script>&lt'\\\xff\xfe %s%n \xe6\x97\xa5\xe6\x9c\xac;__proto__", "",
        "cpu=1e9");
    wp_profile_add_comment(p, "warning: <script>window.hacked=1</script>\033[5m");
    return p;
}

struct wp_profile *wide_profile(size_t stacks) {
    struct wp_profile *p = profile_of("cpu");
    for (size_t i = 0; i < stacks; i++) {
        char stack[TEXT];
        snprintf(stack, sizeof stack, "main;a%zu;b%zu;c%zu;call;%s;d%zu;e%zu;leaf%zu", i % 7,
                 i % 11, i % 13, i % 10 ? "hay" : "needle", i % 101, i % 997, i % 5003);
        add(p, stack, i % 2 ? "thread=odd,tid=1" : "thread=even,tid=2", "cpu=1e6");
    }
    cr_assert_eq(p->samples.count, stacks);
    return p;
}

void save(struct wp_profile *profile, const char *path) {
    struct wp_buffer bytes = {0};
    cr_assert_eq(wp_profile_encode(profile, false, &bytes, NULL), 0);
    cr_assert_eq(wp_file_write(path, bytes.data, bytes.size, NULL), 0);
    wp_buffer_free(&bytes);
    wp_profile_free(profile);
}

const char *line_with(const char *text, const char *part) {
    static char line[TEXT];
    const char *at = strstr(text, part);
    size_t size = 0;
    while (at && at > text && at[-1] != '\n')
        at--;
    for (; at && *at && *at != '\n' && size + 1 < sizeof line; at++)
        if (*at != ' ' || (size && line[size - 1] != ' '))
            line[size++] = *at;
    line[size] = '\0';
    return line;
}

const char *query(const char *command, const char *expression) {
    need_program("python3");
    shell_ok("%s >answer.json", command);
    return shell_ok("python3 -c \"import json; j = json.load(open('answer.json')); "
                    "print(%s, end='')\"",
                    expression)
        .out;
}
