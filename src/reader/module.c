#include "reader/module.h"

#define ENTRY(function) function,

WP_EXPORT extern const struct wp_reader_table wick_private_reader;
const struct wp_reader_table wick_private_reader = {PACKAGE_VERSION, sizeof(struct wp_options),
                                                    WP_READER_FUNCTIONS(ENTRY)};
