/* The arithmetic of sampling allocations by their bytes. In integers, because floating point would
 * raise the host's exception flags. Signal-safe. */
#pragma once

#include <stdint.h>

/* Bytes to the next sample: exponential with mean `rate`, and at least 1. */
uint64_t wp_poisson_gap(uint32_t rate, uint64_t *random);

struct wp_weight {
    uint64_t bytes;
    uint32_t objects;
};

/* What one sampled block stands for: itself, over its chance 1 - exp(-size / rate). */
struct wp_weight wp_poisson_weight(uint64_t size, uint32_t rate, uint64_t *random);
