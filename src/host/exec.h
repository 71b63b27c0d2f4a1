/* A new program inherits the host's signal mask and dispositions, not the real ones. Signal-safe,
 * and safe in a vfork child. */
#pragma once

#include <stdbool.h>

#include "base/syscall.h"

struct wp_exec {
    wp_sigmask blocked;
    bool replacing; /* this process, rather than starting another */
};

struct wp_exec wp_exec_begin(bool replacing);
/* After an exec that failed, or a spawn. errno is kept. */
void wp_exec_end(struct wp_exec exec);
