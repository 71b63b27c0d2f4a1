/* The colours of frames. A function keeps its colour from one graph to the next. Ordinary code. */
#pragma once

#include "options/options.h"
#include "reader/analysis/measures.h"
#include "reader/analysis/stacks.h"

/* Hues, in degrees, from `hue` to `hue + span`. */
struct wp_palette {
    int hue, span;
};

struct wp_palette wp_palette_of(const struct wp_options *options, enum wp_topic topic);

/* A name's place in any palette, from 0 to WP_SHADES - 1, or -1 for grey: not a function. */
enum { WP_SHADES = 256 };
int wp_shade_of(const struct wp_options *options, const struct wp_name *name);

/* These give 0xRRGGBB. */
uint32_t wp_frame_colour(struct wp_palette palette, int shade, bool inlined);
/* From blue at -1, through white, to red at 1. */
uint32_t wp_change_colour(double change);
