/* For a collector to preload: once there is a file `busy`, it works for 3 s before it takes a call.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int accept4(int listener, void *address, void *size, int flags) {
    if (!unlink("busy"))
        for (time_t until = time(NULL) + 4; time(NULL) < until;) {
        }
    return (int)syscall(SYS_accept4, listener, address, size, flags);
}
