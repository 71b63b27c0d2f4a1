/* What stands in for dwarf.c in a build without libdw. */
#include "symbol/dwarf.h"

int wp_dwarf_open(struct wp_dwarf **dwarf, struct wp_elf *elf, struct wp_elf *shared) {
    (void)elf, (void)shared;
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
