/* cpu_threads [MS]: three threads use CPU time at 1:2:4. */
#include "support/program.h"

static int64_t unit, spent[3];

/* The clock is read seldom, because on some ports a sample in it cannot be unwound. */
#define SHARE(share, slot)                                                                         \
    SITE void *burn_##share(void *unused) {                                                        \
        name_thread("share-" #share);                                                              \
        int64_t start = thread_cpu();                                                              \
        while ((spent[slot] = thread_cpu() - start) < (share)*unit)                                \
            spin(3000000);                                                                         \
        return unused;                                                                             \
    }
SHARE(1, 0)
SHARE(2, 1)
SHARE(4, 2)

int main(int argc, char **argv) {
    unit = argument(argc, argv, 1, 400) * MS;
    pthread_t threads[] = {start_thread(burn_1, NULL), start_thread(burn_2, NULL),
                           start_thread(burn_4, NULL)};
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    truth_between("cpu", "burn_1", spent[0], spent[0], "thread", "share-1");
    truth_between("cpu", "burn_2", spent[1], spent[1], "thread", "share-2");
    truth_between("cpu", "burn_4", spent[2], spent[2], "thread", "share-4");
}
