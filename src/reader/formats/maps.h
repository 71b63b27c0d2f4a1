/* The list of loaded files that ends jemalloc's and gperftools' profiles. Ordinary code. */
#pragma once

#include "reader/formats/parser.h"

/* Whether the line is the list's title. */
bool wp_is_maps_title(struct wp_scan line);

/* Reads the rest of the input as the list, and gives each location its mapping. */
void wp_read_maps(struct wp_parser *parser);
