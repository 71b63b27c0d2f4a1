/* Starting and stopping, for the API. Ordinary code. */
#pragma once

#include "agent/state.h"

/* Sets up the host and reads the environment, the first time; later it repeats the result. */
int wp_agent_init(struct wp_error *error);

/* Those of the options' types that can work here. `why` is empty, or says why the others cannot. */
int wp_agent_usable_types(uint32_t *types, struct wp_error *why, struct wp_error *error);

/* These take the control lock. */
int wp_agent_use_mallctl(wick_mallctl_fn *mallctl, struct wp_error *error);
void wp_agent_take_over_files(void);
int wp_agent_start(uint32_t types, struct wp_error *error);
int wp_agent_stop(uint32_t types, struct wp_error *error);
