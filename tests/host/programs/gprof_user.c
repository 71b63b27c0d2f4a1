/* Computes for 300 ms in its own code. It is built with -pg. */
#include "host.h"

int main(void) {
    while (thread_cpu() < 300 * MS)
        spin(500000);
    return ok();
}
