#include "support/recording.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sample_types.h"

void enter_with_programs(void) {
    enter_scratch();
    char path[8192];
    snprintf(path, sizeof path, "%s/tests/programs:%s/tests/host/programs:%s", BUILD_DIR, BUILD_DIR,
             getenv("PATH"));
    setenv("PATH", path, 1);
    if (getenv("TEST_PROGRAMS")) { /* other builds of some of them */
        snprintf(path, sizeof path, "%s:%s", getenv("TEST_PROGRAMS"), getenv("PATH"));
        setenv("PATH", path, 1);
    }
    if (getenv("PORT")) {
        snprintf(path, sizeof path, "%s/launchers:%s", getenv("PORT"), getenv("PATH"));
        setenv("PATH", path, 1);
    }
}

enum way last_way(void) {
    return getenv("PORT") ? RUN : PRELOAD;
}

const char *way_name(enum way way) {
    return way == RUN ? "wickprof run" : "plain preload";
}

static void add_options(struct wp_buffer *line, enum way way, const char *options) {
    while (options && *options) {
        wp_buffer_puts(line, way == RUN ? " --" : " WICKPROF_");
        for (; *options != '='; options++)
            wp_buffer_putc(line, way != RUN ? toupper(*options) : *options == '_' ? '-' : *options);
        size_t length = strcspn(options, " ");
        wp_buffer_append(line, options, length);
        options += length + strspn(options + length, " ");
    }
}

const char *profiled(const struct setup *setup) {
    static struct wp_buffer line;
    const char *allocator = setup->allocator ? setup->allocator : "";
    const char *output = setup->output ? setup->output : "out.pb.gz";
    wp_buffer_clear(&line);
    if (setup->way == PRELOAD)
        wp_buffer_printf(&line, "env LD_PRELOAD=\"$LIB %s\" WICKPROF_OUTPUT=%s", allocator, output);
    else if (*allocator)
        wp_buffer_printf(&line, "env LD_PRELOAD=%s wickprof run -q -o %s", allocator, output);
    else
        wp_buffer_printf(&line, "wickprof run -q -o %s", output);
    /* Lines and inline frames take longer than most of these programs do. */
    if (!setup->options || !strstr(setup->options, "symbols="))
        add_options(&line, setup->way, "symbols=names");
    add_options(&line, setup->way, setup->options);
    wp_buffer_puts(&line, setup->way == RUN ? " --" : "");
    return line.data;
}

struct wp_profile *take_profile(void) {
    struct wp_profile *profile = load_profiles("out*.pb.gz");
    shell_ok("rm -f out*.pb.gz");
    for (size_t i = 0; profile && i < profile->column_count; i++)
        assert_none(profile, wp_profile_string(profile, profile->columns[i].type),
                    .module = "libwickprof*");
    return profile;
}

struct recording record(const char *command, const struct setup *setup) {
    struct outcome outcome = shell_ok("%s %s", profiled(setup), command);
    struct wp_profile *profile = take_profile();
    cr_assert(profile, "%s wrote no profile of %s:\n%s", way_name(setup->way), command,
              outcome.err);
    uint32_t types = WP_DEFAULT_TYPES;
    const char *chosen = setup->options ? strstr(setup->options, "types=") : NULL;
    if (chosen)
        cr_assert(!wp_types_parse(strndupa(chosen + 6, strcspn(chosen + 6, " ")), &types, NULL));
    return (struct recording){outcome, profile, setup->way, types};
}

void check_unharmed(const char *before, const char *command) {
    const char *options[] = {"heap_rate=4096", "heap_rate=4096 types=all"};
    for (size_t i = 0; i < WP_COUNT(options); i++) {
        EACH_WAY(way) {
            struct outcome outcome =
                shell_ok("%s %s %s", before, PROFILED(.way = way, .options = options[i]), command);
            cr_assert_str_eq(outcome.out, "ok\n", "%s under %s: %s%s", command, way_name(way),
                             outcome.out, outcome.err);
            wait_until("test -e out.pb.gz"); /* a host in a sandbox cannot wait for it */
            cr_assert_gt(SUM(take_profile(), "alloc_space", .function = "host_allocate"), 0);
        }
    }
}

pid_t marked_pid(const char *mark) {
    wait_until("test -e %s", mark);
    return (pid_t)figure(shell_ok("cat %s", mark).out, "pid");
}

void assert_truth(const struct recording *recording, double tolerance) {
    const struct wp_profile *profile = recording->profile;
    char *lines = strdupa(recording->outcome.out);
    size_t checked = 0;
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *rest = strdupa(line);
        if (strcmp(strsep(&rest, " "), "truth") != 0)
            continue;
        const char *column = strsep(&rest, " "), *function = strsep(&rest, " ");
        double low = strtod(strsep(&rest, " "), NULL), high = strtod(strsep(&rest, " "), NULL);
        if (!(recording->types & wp_types_named(column, strlen(column))) &&
            wp_types_named(column, strlen(column)))
            continue;
        double sum = (double)SUM(profile, column, .function = function, .label = rest);
        checked++;
        if (sum >= low * (1 - tolerance) && sum <= high * (1 + tolerance))
            continue;
        cr_assert_fail("%s gave %.0f for: %s%s", way_name(recording->way), sum, line,
                       heaviest(profile, column));
    }
    cr_assert(checked, "no truth about %s in:\n%s", column_names(profile), recording->outcome.out);
}

bool has_library(const char *name) {
    return !*shell("env LD_PRELOAD=%s true", name).err;
}

void need_library(const char *name) {
    if (!has_library(name))
        cr_skip_test("%s is not installed", name);
}

void need_root(void) {
    if (geteuid())
        cr_skip_test("this needs root");
}

size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}
