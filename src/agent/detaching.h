/* Starts a collector that is no child of the host's. Ordinary code. */
#pragma once

#include "store/handover.h"

/* Fills in `address`, or `obstacle` if none can run. Fails for a mistake in the options, which the
 * collector reads from the environment. A descendant's is not stopped by a busy address. */
int wp_detach_collector(bool is_descendant, struct wp_collector_address *address,
                        const char **obstacle, struct wp_error *error);
