/* Whatever starts a program, it inherits the masks and ignored signals that its parent chose, with
 * no signal pending and no stray descriptor. */
#include <fcntl.h>
#include <spawn.h>

#include "host.h"

static const int numbers[] = {SIGPROF, SIGVTALRM, SIGUSR2};

static int check_inheritance(const char *state) {
    sigset_t pending;
    sigemptyset(&pending);
    CHECK(!sigpending(&pending) && sigisemptyset(&pending));
    for (size_t i = 0; i < COUNT(numbers); i++) {
        CHECK(is_blocked(numbers[i]) == !strcmp(state, "blocked"));
        CHECK(handler_of(numbers[i]) == (strcmp(state, "ignored") ? SIG_DFL : SIG_IGN));
    }
    for (int fd = 3; fd < 2000; fd++)
        CHECK(fcntl(fd, F_GETFD) < 0);
    return 0;
}

static void start_every_way(char *self, char *state) {
    char *arguments[] = {self, state, NULL}, *unprofiled[] = {NULL}, line[4200];
    pid_t child;
    for (int way = 0; way < 4; way++) {
        if (!(child = fork())) {
            work(5 * MS);
            _exit(way == 0   ? execvp(self, arguments)
                  : way == 1 ? execle(self, self, state, (char *)NULL, unprofiled)
                  : way == 2 ? execl(self, self, state, (char *)NULL)
                             : fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments, unprofiled));
        }
        CHECK(!wait_status(child));
    }
    CHECK(!posix_spawn(&child, self, NULL, NULL, arguments, unprofiled) && !wait_status(child));
    CHECK(!posix_spawnp(&child, self, NULL, NULL, arguments, environ) && !wait_status(child));
    if (!strcmp(state, "blocked")) /* a shell may clear its mask */
        return;
    snprintf(line, sizeof line, "exec '%s' %s", self, state);
    CHECK(!system(line));
    FILE *pipe = popen(line, "w");
    CHECK(pipe && !pclose(pipe));
}

int main(int argc, char **argv) {
    if (argc > 1)
        return check_inheritance(argv[1]);
    char self[4096], *states[] = {"default", "blocked", "ignored"};
    CHECK(realpath("/proc/self/exe", self));
    closefrom(3);
    for (size_t state = 0; state < COUNT(states); state++) {
        for (size_t i = 0; i < COUNT(numbers); i++) {
            change_mask(state == 1 ? SIG_BLOCK : SIG_UNBLOCK, numbers[i]);
            signal(numbers[i], state == 2 ? SIG_IGN : SIG_DFL);
        }
        start_every_way(self, states[state]);
        work(200 * MS);
    }
    return ok();
}
