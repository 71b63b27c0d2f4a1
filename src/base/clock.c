#include "base/clock.h"

int (*wp_quick_clock)(clockid_t clock, struct timespec *now);
