/* The half of `wickprof doctor` that is about this machine and this build. Ordinary code. */
#pragma once

#include <stdbool.h>

/* Prints its findings, and says whether anything can be recorded. */
bool wp_doctor_machine(void);
