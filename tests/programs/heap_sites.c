/* heap_sites [BYTES [ROUNDS [KEEP]]]: sites from 16 B to 8 MiB allocate in a fixed rhythm, which a
 * sampler with a fixed stride would lock on to.
 *
 * Each site takes about BYTES a round, so at heap_rate=BYTES it gets about a sample a round. Unless
 * KEEP is 0, every other round's blocks stay live. One more site frees everything at the end. */
#include "support/program.h"

enum { MOST_BLOCKS_A_ROUND = 1024, HUGE_EVERY = 255 };

#define SIZED(name, size)                                                                          \
    SITE void *name(void) {                                                                        \
        return used(malloc(size));                                                                 \
    }
SIZED(site_16, 16)
SIZED(site_200, 200)
SIZED(site_4k, 4096)
SIZED(site_30k, 30000)
SIZED(site_512k, 512 << 10)
SIZED(site_8m, 8 << 20)
SIZED(frees_everything, 3000)

static struct site {
    const char *name;
    void *(*allocate)(void);
    int64_t size, made, live;
} sites[] = {
    {"site_16", site_16, 16, 0, 0},
    {"site_200", site_200, 200, 0, 0},
    {"site_4k", site_4k, 4096, 0, 0},
    {"site_30k", site_30k, 30000, 0, 0},
    {"site_512k", site_512k, 512 << 10, 0, 0},
    {"site_8m", site_8m, 8 << 20, 0, 0},
};

static int64_t blocks_in_round(int64_t size, int64_t bytes, int64_t round) {
    if (size > 64 * bytes) /* always sampled, so a few are enough */
        return round % HUGE_EVERY == 0;
    return bytes / size > MOST_BLOCKS_A_ROUND ? 0 : bytes / size + 1;
}

int main(int argc, char **argv) {
    int64_t bytes = argument(argc, argv, 1, 4096), rounds = argument(argc, argv, 2, 20000);
    bool keep = argument(argc, argv, 3, 1);
    void **chain = NULL;
    for (int64_t round = 0; round < rounds; round++) {
        for (struct site *site = sites; site < sites + COUNT(sites); site++) {
            for (int64_t left = blocks_in_round(site->size, bytes, round); left; left--) {
                void *block = site->allocate();
                CHECK(block);
                site->made++;
                if (keep && round % 2)
                    site->live++;
                else
                    free(block);
            }
        }
        void **link = frees_everything();
        *link = chain;
        chain = link;
    }
    for (void **next; chain; chain = next) {
        next = *chain;
        free(chain);
    }
    for (struct site *site = sites; site < sites + COUNT(sites); site++)
        heap_truth(site->name, site->size, site->made, site->live);
    truth("inuse_space", "frees_everything", 0);
    truth("inuse_objects", "frees_everything", 0);
}
