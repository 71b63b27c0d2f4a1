#include "reader/view/palette.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"

/* The words of the `palette` option. */
enum { AUTO, WARM, GREEN, BLUE, LIBRARY };

struct wp_palette wp_palette_of(const struct wp_options *options, enum wp_topic topic) {
    static const struct wp_palette palettes[] = {
        [WARM] = {4, 44}, [GREEN] = {88, 76}, [BLUE] = {190, 66}, [LIBRARY] = {0, 360}};
    if (options->palette != AUTO)
        return palettes[options->palette];
    if (topic == WP_TOPIC_CPU || topic == WP_TOPIC_OTHER)
        return palettes[WARM];
    return palettes[wp_topic_is_memory(topic) ? GREEN : BLUE];
}

int wp_shade_of(const struct wp_options *options, const struct wp_name *name) {
    if (!*name->text || *name->text == '[')
        return -1;
    const char *text = options->palette == LIBRARY ? name->library : name->text;
    return (int)(wp_hash_bytes(0, text, strlen(text)) % WP_SHADES);
}

static uint32_t from_hsl(double hue, double saturation, double lightness) {
    static const double offsets[] = {0, 8, 4};
    double reach = saturation * fmin(lightness, 1 - lightness);
    uint32_t colour = 0;
    for (size_t i = 0; i < WP_COUNT(offsets); i++) {
        double k = fmod(offsets[i] + hue / 30, 12);
        double channel = lightness - reach * fmax(-1, fmin(fmin(k - 3, 9 - k), 1));
        colour = colour << 8 | (uint32_t)lround(255 * channel);
    }
    return colour;
}

uint32_t wp_frame_colour(struct wp_palette palette, int shade, bool inlined) {
    if (shade < 0)
        return from_hsl(220, 0.12, 0.80);
    double saturation = palette.hue < 60 && palette.span < 360 ? 0.88 : 0.56;
    return from_hsl(palette.hue + (double)palette.span * shade / WP_SHADES, saturation,
                    (inlined ? 0.80 : 0.66) + 0.02 * (shade % 4));
}

uint32_t wp_change_colour(double change) {
    /* The root makes small changes visible beside the largest. */
    double strength = sqrt(fmin(fabs(change), 1));
    return from_hsl(change > 0 ? 4 : 215, strength > 0 ? 0.85 : 0, 0.92 - 0.30 * strength);
}
