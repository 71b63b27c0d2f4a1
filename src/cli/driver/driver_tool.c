#include "cli/driver/driver_tool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/common/programs.h"
#include "cli/driver/driver_commands.h"
#include "cli/driver/sleepers.h"
#include "pprof/vocabulary.h"
#include "reader/formats/readers.h"

enum { CHUNK = 65536, LAST_WORDS = 600, PATIENCE_MS = 30000, PERF_PIPE_BYTES = 1 << 20 };

static const struct {
    const char *name, *install;
    void (*read)(struct wp_parser *parser);
} tools[] = {
    [WP_DRIVER_PERF] = {"perf", "apt install linux-perf", wp_read_perf_script_unrooted},
    [WP_DRIVER_PY_SPY] = {"py-spy", "pip install py-spy", wp_read_py_spy},
    [WP_DRIVER_RBSPY] = {"rbspy", "conda install -c conda-forge rbspy", wp_read_rbspy},
};

const char *wp_tool_name(const struct wp_tool *tool) {
    return tools[tool->options->driver].name;
}

bool wp_tool_streams(const struct wp_tool *tool) {
    return tool->options->driver == WP_DRIVER_PERF;
}

int wp_tool_init(struct wp_tool *tool, const struct wp_options *options, struct wp_error *error) {
    *tool = (struct wp_tool){.options = options, .samples = -1, .messages = -1, .control = -1};
    uint32_t types = WICK_CPU;
    int result = *options->types ? wp_types_parse(options->types, &types, error) : 0;
    if (result)
        return result;
    const char *name = wp_tool_name(tool);
    if (types != WICK_CPU && (types != WICK_WALL || wp_tool_streams(tool)))
        return wp_fail(error, EINVAL, "the %s driver records %s, not %s", name,
                       wp_tool_streams(tool) ? "only cpu" : "either cpu or wall", options->types);
    tool->type = types == WICK_CPU ? WP_CPU : WP_WALL;
    tool->hz = types == WICK_CPU ? options->hz : options->wall_hz;
    if (!wp_is_runnable(name))
        return wp_fail(error, ENOENT, "%s is not on PATH; install it with: %s", name,
                       tools[options->driver].install);
    return 0;
}

static void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void wp_tool_free(struct wp_tool *tool) {
    wp_tool_stop(tool);
    close_fd(&tool->samples);
    wp_buffer_free(&tool->text);
    wp_buffer_free(&tool->last_words);
}

static bool must_know_sleepers(const struct wp_tool *tool) {
    return tool->options->driver == WP_DRIVER_PY_SPY && tool->type == WP_CPU && !tool->gil_only;
}

static int start_spy(struct wp_tool *tool, int messages) {
    if (must_know_sleepers(tool))
        tool->gil_only = wp_sleepers_would_count(tool->target);
    if ((tool->samples = memfd_create("wickprof-driver", MFD_CLOEXEC)) < 0)
        return -errno;
    tool->recorder =
        wp_spawn_recorder(tool, (struct wp_tool_files){-1, messages, messages, tool->samples});
    return WP_MIN(tool->recorder, 0);
}

static int start_perf(struct wp_tool *tool, int messages) {
    int data[2] = {-1, -1}, text[2] = {-1, -1}, control[2] = {-1, -1};
    int result = 0;
    if (pipe2(data, O_CLOEXEC) || pipe2(text, O_CLOEXEC) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control)) {
        result = -errno;
    } else {
        /* Room for samples, each with a copy of a stack, while perf script loads symbols. */
        fcntl(data[1], F_SETPIPE_SZ, PERF_PIPE_BYTES);
        tool->decoder =
            wp_spawn_decoder(tool, (struct wp_tool_files){data[0], text[1], messages, -1});
        tool->recorder =
            wp_spawn_recorder(tool, (struct wp_tool_files){-1, data[1], messages, control[1]});
        result = WP_MIN(WP_MIN(tool->decoder, tool->recorder), 0);
    }
    tool->samples = text[0];
    tool->control = control[0];
    close_fd(&data[0]);
    close_fd(&data[1]);
    close_fd(&text[1]);
    close_fd(&control[1]);
    return result;
}

/* perf answers its first command once it is recording. */
static bool perf_answers(const struct wp_tool *tool) {
    static const char command[] = "enable\n";
    struct pollfd answer = {.fd = tool->control, .events = POLLIN};
    char word[8];
    return send(tool->control, command, strlen(command), MSG_NOSIGNAL) > 0 &&
           poll(&answer, 1, PATIENCE_MS) > 0 && read(tool->control, word, sizeof word) > 0;
}

int wp_tool_start(struct wp_tool *tool, struct wp_error *error) {
    int messages[2];
    close_fd(&tool->samples);
    wp_buffer_clear(&tool->last_words);
    int result = pipe2(messages, O_CLOEXEC) ? -errno : 0;
    if (!result) {
        tool->messages = messages[0];
        result = (wp_tool_streams(tool) ? start_perf : start_spy)(tool, messages[1]);
        close(messages[1]);
    }
    if (!result && (!wp_tool_streams(tool) || perf_answers(tool)))
        return 0;
    wp_tool_stop(tool);
    if (result)
        return wp_fail(error, -result, "cannot start %s: %s", wp_tool_name(tool),
                       strerror(-result));
    if (!tool->user_frames_only) {
        /* Without privileges perf stops sampling the kernel, but still asks for its frames, which
         * newer kernels refuse. */
        tool->user_frames_only = true;
        return wp_tool_start(tool, error);
    }
    return wp_fail(error, EIO,
                   "perf cannot record. It needs root or kernel.perf_event_paranoid at most 2, and "
                   "said: %s",
                   tool->last_words.size ? tool->last_words.data : "nothing");
}

static void keep_words(struct wp_buffer *words, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        bool blank = (unsigned char)bytes[i] <= ' ';
        if (!blank || (words->size && words->data[words->size - 1] != ' '))
            wp_buffer_putc(words, blank ? ' ' : bytes[i]);
    }
    if (words->size > LAST_WORDS) {
        const char *cut = words->data + words->size - LAST_WORDS, *blank = strchr(cut, ' ');
        cut = blank ? blank + 1 : cut;
        words->size = strlen(cut);
        memmove(words->data, cut, words->size + 1);
    }
}

/* Returns whether the wait ended before its time was up. */
static bool read_some(struct wp_tool *tool, int wake, int milliseconds) {
    struct pollfd files[] = {{.fd = tool->messages, .events = POLLIN},
                             {.fd = wp_tool_streams(tool) ? tool->samples : -1, .events = POLLIN},
                             {.fd = wake, .events = POLLIN}};
    int ready = poll(files, WP_COUNT(files), milliseconds);
    char bytes[CHUNK];
    ssize_t size;
    if (files[0].revents && (size = read(tool->messages, bytes, sizeof bytes)) > 0)
        keep_words(&tool->last_words, bytes, (size_t)size);
    else if (files[0].revents)
        close_fd(&tool->messages);
    if (files[1].revents && (size = read(tool->samples, bytes, sizeof bytes)) > 0)
        wp_buffer_append(&tool->text, bytes, (size_t)size);
    else if (files[1].revents)
        close_fd(&tool->samples);
    return ready;
}

static bool is_writing(const struct wp_tool *tool) {
    return tool->messages >= 0 || (wp_tool_streams(tool) && tool->samples >= 0);
}

bool wp_tool_attend(struct wp_tool *tool, int wake, int milliseconds) {
    read_some(tool, wake, milliseconds);
    return is_writing(tool);
}

static void reap(pid_t *pid) {
    if (*pid > 0) {
        kill(*pid, SIGKILL);
        waitpid(*pid, NULL, 0);
    }
    *pid = 0;
}

void wp_tool_stop(struct wp_tool *tool) {
    if (tool->recorder > 0)
        kill(tool->recorder, SIGINT);
    while (is_writing(tool) && read_some(tool, -1, PATIENCE_MS))
        continue;
    reap(&tool->recorder);
    reap(&tool->decoder);
    close_fd(&tool->messages);
    close_fd(&tool->control);
    if (wp_tool_streams(tool))
        close_fd(&tool->samples);
}

/* perf ends each sample with a blank line. */
static size_t whole_samples(const struct wp_buffer *text) {
    size_t size = text->size;
    while (size >= 2 && memcmp(text->data + size - 2, "\n\n", 2) != 0)
        size--;
    return size >= 2 ? size : 0;
}

static void weigh(const struct wp_tool *tool, struct wp_profile *profile) {
    const struct wp_options *options = tool->options;
    int64_t period = 1000000000 / (int64_t)(tool->hz);
    for (size_t i = 0; options->driver == WP_DRIVER_PY_SPY && i < profile->values.count; i++)
        profile->values.items[i] *= period;
    profile->columns[0].type = wp_profile_add_string(profile, wp_type_info[tool->type].name);
    profile->columns[0].unit = wp_profile_add_string(profile, wp_type_info[tool->type].unit);
    profile->period_type = profile->columns[0];
    profile->period = period;
}

static void keep_sleepers_out(struct wp_tool *tool, struct wp_profile *profile) {
    if (must_know_sleepers(tool) && (tool->gil_only = wp_sleepers_remove(profile)))
        wp_profile_add_comment(
            profile, WP_COMMENT_WARNING
            "The first samples of a child process are left out, since py-spy took its sleeping for "
            "running: give wickprof that Python itself to run.");
    if (tool->gil_only)
        wp_profile_add_comment(profile, WP_COMMENT_WARNING
                               "Only threads that hold the GIL count, since py-spy cannot see "
                               "which ones sleep before Python 3.11 or in another pid namespace. "
                               "For native code that releases it, use --driver perf.");
}

int wp_tool_take(struct wp_tool *tool, struct wp_profile **profile, struct wp_error *error) {
    size_t size = whole_samples(&tool->text);
    bool in_file = !wp_tool_streams(tool) && tool->samples >= 0;
    if (!size && !(in_file && lseek(tool->samples, 0, SEEK_END) > 0))
        return -ENODATA;
    struct wp_parser parser;
    wp_parser_begin(&parser, tool->text.data, size, error);
    if (in_file && !lseek(tool->samples, 0, SEEK_SET) &&
        wp_parser_allocated(&parser, (parser.gzip = gzdopen(tool->samples, "r")))) {
        parser.fd = tool->samples;
        tool->samples = -1;
    }
    if (wp_parser_allocated(&parser, !tool->text.failed))
        tools[tool->options->driver].read(&parser);
    if (parser.gzip)
        gzclose(parser.gzip);
    if (size) {
        tool->text.size -= size;
        memmove(tool->text.data, tool->text.data + size, tool->text.size + 1);
    }
    int result = wp_parser_end(&parser, profile);
    if (!result) {
        keep_sleepers_out(tool, *profile);
        weigh(tool, *profile);
    }
    return result;
}
