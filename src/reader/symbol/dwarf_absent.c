/* What stands in for dwarf.c in a build without libdw. */
#include "reader/symbol/dwarf.h"

#include <stdatomic.h>

#include "base/log.h"

int wp_dwarf_open(struct wp_dwarf **dwarf, struct wp_elf *elf, struct wp_elf *shared,
                  const char *path, const struct wp_list *folders) {
    (void)elf, (void)shared, (void)path, (void)folders;
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        wp_log(WP_LOG_WARNING, "no source lines or inline frames: this wickprof was configured "
                               "--without-libdw; set symbols to names, or rebuild it");
    *dwarf = NULL;
    return 0;
}

void wp_dwarf_free(struct wp_dwarf *dwarf) {
    (void)dwarf;
}

int wp_dwarf_resolve(struct wp_dwarf *dwarf, const struct wp_batch *batch, wp_source_fn *visit,
                     void *opaque) {
    (void)dwarf, (void)batch, (void)visit, (void)opaque;
    return 0;
}

void wp_dwarf_load(void) {}
