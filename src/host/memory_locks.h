/* mlockall, for the host's memory alone. The kernel would count our mostly empty mappings against
 * the host's limit, and fill them. Signal-safe. */
#pragma once

/* With the result and errno of mlockall. */
int wp_lock_all_memory(int flags);
