/* Forks while threads begin and end. No child may inherit a descriptor that the host never had. */
#include <fcntl.h>

#include "host.h"

static atomic_bool is_done;

static void *nothing(void *unused) {
    return unused;
}

static void *start_threads(void *unused) {
    for (pthread_t thread; !is_done;)
        CHECK(!pthread_create(&thread, NULL, nothing, NULL) && !pthread_join(thread, NULL));
    return unused;
}

int main(void) {
    pthread_t starter;
    closefrom(3);
    CHECK(!pthread_create(&starter, NULL, start_threads, NULL));
    FOR_A_WHILE {
        pid_t child = fork();
        if (!child)
            _exit(fcntl(3, F_GETFD) >= 0);
        CHECK(!wait_status(child));
    }
    is_done = true;
    CHECK(!pthread_join(starter, NULL));
    return ok();
}
