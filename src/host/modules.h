/* Enters loaded modules in the store. Signal-safe. */
#pragma once

#include "unwind/unwind.h"

/* A wp_module_namer for a struct wp_writing: the module's entry, or 0. */
uint32_t wp_module_in_store(void *writing, const struct wp_module *module, char *path_space);

/* The executable's path, read once and kept. The first call is ordinary code. */
const char *wp_executable_path(void);
