/* What the linker's --wrap puts in place of an allocator that is inside the executable. These files
 * go into the user's program. */
#pragma once

#include "wrap/private.h"

/* It runs also when the call throws. */
static inline void wp_wrap_end(const size_t *begun) {
    wick_backing_end(*begun);
}

/* Whatever the real function calls in turn does not count again. */
#define WP_UNCOUNTED(call)                                                                         \
    ({                                                                                             \
        __attribute__((cleanup(wp_wrap_end), unused)) size_t begun = wick_backing_begin();         \
        call;                                                                                      \
    })

#define WP_WRAP(type, name, symbol, parameters)                                                    \
    type real_##name parameters __asm__("__real_" symbol);                                         \
    __attribute__((visibility("default"))) type wrap_##name parameters __asm__("__wrap_" symbol);  \
    type wrap_##name parameters

#define WP_WRAP_ALLOCATION(name, symbol, parameters, arguments, bytes)                             \
    WP_WRAP(void *, name, symbol, parameters) {                                                    \
        return wick_private_allocated(WP_UNCOUNTED(real_##name arguments), bytes);                 \
    }

#define WP_WRAP_FREE(name, symbol, parameters, arguments)                                          \
    WP_WRAP(void, name, symbol, parameters) {                                                      \
        wick_private_freeing(block);                                                               \
        real_##name arguments;                                                                     \
    }
