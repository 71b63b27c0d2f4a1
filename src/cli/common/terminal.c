#include "cli/common/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "reader/view/top.h"

/* The alternate screen, with no cursor and no wrapping. */
#define TAKE_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define GIVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

enum { ESCAPE = 033, ESCAPE_WAIT_MS = 50 };

static struct termios saved;
static bool taken;
static sigset_t waiting_mask;
static volatile sig_atomic_t quit_asked, stop_asked;

static void note_signal(int number) {
    if (number == SIGTSTP)
        stop_asked = 1;
    else if (number != SIGWINCH && number != SIGCONT)
        quit_asked = 1;
}

static bool take_screen(void) {
    if (tcgetattr(STDIN_FILENO, &saved))
        return false;
    struct termios keys = saved;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    taken = !tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    if (taken)
        wp_write_all(STDOUT_FILENO, TAKE_SCREEN, strlen(TAKE_SCREEN));
    return taken;
}

/* The signals are blocked except in ppoll, so none falls between a check and the wait. */
static void catch_signals(bool full_screen) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCONT, SIGTSTP};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < (full_screen ? WP_COUNT(numbers) : 0); i++) {
        sigaddset(&caught, numbers[i]);
        sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &caught, &waiting_mask);
}

bool wp_terminal_open(void) {
    const char *term = getenv("TERM");
    bool capable =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && term && strcmp(term, "dumb") != 0;
    catch_signals(capable);
    return capable && take_screen();
}

void wp_terminal_close(void) {
    if (!taken)
        return;
    wp_write_all(STDOUT_FILENO, GIVE_SCREEN, strlen(GIVE_SCREEN));
    tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    taken = false;
}

bool wp_terminal_size(size_t *columns, size_t *rows) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_col || !size.ws_row)
        return false;
    *columns = size.ws_col;
    *rows = size.ws_row;
    return true;
}

int wp_terminal_show(const struct wp_buffer *lines) {
    size_t columns, rows = SIZE_MAX;
    struct wp_buffer frame = {0};
    wp_terminal_size(&columns, &rows);
    const char *line = lines->size ? lines->data : "";
    wp_buffer_puts(&frame, "\033[H");
    for (size_t row = 0; *line && row < rows; row++) {
        int length = (int)strcspn(line, "\n");
        wp_buffer_printf(&frame, "\033[2K%.*s%s", length, line, row + 1 < rows ? "\n" : "");
        line += length + (line[length] == '\n');
        if (!*line && row + 1 < rows)
            wp_buffer_puts(&frame, "\033[J");
    }
    int result = frame.failed ? -ENOMEM : wp_write_all(STDOUT_FILENO, frame.data, frame.size);
    wp_buffer_free(&frame);
    return result;
}

static int read_byte(void) {
    unsigned char byte;
    bool ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, ESCAPE_WAIT_MS) > 0;
    return ready && read(STDIN_FILENO, &byte, 1) == 1 ? byte : -1;
}

static int read_key(void) {
    int byte = read_byte();
    if (byte != ESCAPE)
        return byte < 0 ? WP_TERMINAL_QUIT : byte;
    if ((byte = read_byte()) != '[' && byte != 'O')
        return ESCAPE;
    while ((byte = read_byte()) >= 0 && byte < '@') /* the sequence's parameters */
        ;
    return byte == 'C' ? WP_KEY_RIGHT : byte == 'D' || byte == 'Z' ? WP_KEY_LEFT : ESCAPE;
}

int wp_terminal_wait(uint64_t deadline) {
    uint64_t now = wp_now(), left = deadline > now ? deadline - now : 0;
    struct pollfd input = {taken ? STDIN_FILENO : -1, POLLIN, 0};
    struct timespec timeout = wp_timespec(left);
    int ready = ppoll(&input, 1, &timeout, &waiting_mask);
    if (quit_asked)
        return WP_TERMINAL_QUIT;
    if (stop_asked) {
        stop_asked = 0;
        wp_terminal_close();
        raise(SIGSTOP);
        take_screen();
    }
    return ready > 0 ? read_key() : ready ? WP_TERMINAL_REDRAW : WP_TERMINAL_TIMEOUT;
}
