/* The entry point for libFuzzer, which the seeded test drives too; see scripts/fuzz. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads any bytes as a profile. Aborts unless they are refused with a message, or give a profile
 * that survives encoding and adds up when merged. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* How many inputs were read as profiles. */
extern size_t fuzz_accepted;
