/* Spends its time where unwinding is awkward: in the vDSO, in PLT stubs, in the C library's
 * assembly and in a signal handler. Its thread's name sets that time apart from the start and the
 * exit, where some of the toolchain's code has no unwind rules. */
#include <signal.h>

#include "support/program.h"

/* Enough turns that reading the thread's clock, which is a system call, takes next to no time. */
#define REPEAT(name, turns, statement)                                                             \
    SITE void name(int argument) {                                                                 \
        for (int64_t end = thread_cpu() + 200 * MS; thread_cpu() < end;)                           \
            for (int i = 0; i < (turns) + argument; i++)                                           \
                statement;                                                                         \
    }

static char text[4096];

REPEAT(in_vdso, 5000, now())
REPEAT(in_plt, 50000, used((void *)strlen(used(text))))
REPEAT(in_printf, 1000, snprintf(used(text + 1), 100, "%g %s", i / 7.0, "text"))
REPEAT(in_handler, 5000, spin(100))

int main(void) {
    name_thread("awkward");
    in_vdso(0);
    in_plt(0);
    in_printf(0);
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    name_thread("exiting");
}
