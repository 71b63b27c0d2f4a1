/* memcached_load SOCKET BATCHES: each of four connections sends that many pipelined batches of sets
 * and gets. It prints the commands a second, and the 99th percentile of a batch's time. */
#include <sys/socket.h>
#include <sys/un.h>

#include "support/program.h"

enum { CONNECTIONS = 4, PAIRS = 16, KEYS = 100000 };

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int64_t batches, *times;

static void *send_batches(void *number) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!connect(fd, (struct sockaddr *)&address, sizeof address));
    unsigned seed = (unsigned)(size_t)number;
    for (int64_t batch = 0; batch < batches; batch++) {
        char text[PAIRS * 200];
        ssize_t size = 0;
        for (int i = 0; i < PAIRS; i++)
            size += sprintf(text + size, "set k%d 0 0 100\r\n%0100d\r\nget k%d\r\n",
                            rand_r(&seed) % KEYS, i, rand_r(&seed) % KEYS);
        size += sprintf(text + size, "mn\r\n"); /* its answer marks the end */
        int64_t start = now();
        CHECK(write(fd, text, (size_t)size) == size);
        for (size = 0; size < 4 || memcmp(text + size - 4, "MN\r\n", 4) != 0;) {
            ssize_t got = read(fd, text + size, sizeof text - (size_t)size);
            CHECK(got > 0);
            size += got;
        }
        times[(int64_t)(size_t)number * batches + batch] = now() - start;
    }
    close(fd);
    return NULL;
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    batches = argument(argc, argv, 2, 0);
    size_t count = (size_t)batches * CONNECTIONS;
    CHECK((times = calloc(count, sizeof *times)));
    int64_t start = now();
    run_threads(CONNECTIONS, send_batches);
    double seconds = (double)(now() - start) / 1e9;
    qsort(times, count, sizeof *times, ascending);
    int64_t slow = times[count * 99 / 100];
    printf("per_second=%f\np99_ms=%f\n", (double)count * 2 * PAIRS / seconds, (double)slow / MS);
}
