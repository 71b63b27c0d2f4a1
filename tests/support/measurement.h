/* Checks of what was sampled or timed, which chance or a busy machine can put out of bounds. */
#pragma once

#include "base/compiler.h"

/* Like cr_assert, but a miss runs the whole test again in a new process, and that run decides. A
 * test fails when it has missed $MEASUREMENTS times in a row (3), or fails any other check once.
 * Every miss is logged. It needs enter_scratch. Never use it for what must hold every time. */
#define assert_measured(condition, ...) ((condition) ? (void)0 : measure_again(__VA_ARGS__))
void measure_again(const char *complaint_format, ...) WP_PRINTF(1);
