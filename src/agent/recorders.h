/* All of the recorders as one: see host/recorder.h. Ordinary code, except as noted. */
#pragma once

#include "host/recorder.h"

void wp_recorders_load(void);

/* Those of `types` that cannot work in this process, with the causes and remedies. */
uint32_t wp_recorders_unavailable(uint32_t types, bool are_named, struct wp_error *why);

/* Whether a running type would go on with the option's old value. */
bool wp_recorders_use(const char *option);

/* Records `types`, and no others, from now on. Under the control lock. After a failure it must be
 * called again, with what was running. */
int wp_recorders_switch(uint32_t types, struct wp_error *error);

/* Before a read. Signal-safe. */
void wp_recorders_refresh(void);
/* Whether samples must be copied into the store; signal-safe. The copying needs the reading lock.
 */
bool wp_recorders_need_copying(void);
void wp_recorders_copy(const struct wp_reader_table *reader);

/* Whether threads must be searched for, because new ones do not come through our hook. */
bool wp_recorders_need_search(void);
void wp_recorders_search(void);

/* In a child: a new store, and everything that needs no thread of ours. Signal-safe. */
void wp_recorders_forked(void);

/* For those that have a thread of their own. */
bool wp_recorders_have_threads(void);
void wp_recorders_pause(void);
void wp_recorders_resume(void);
