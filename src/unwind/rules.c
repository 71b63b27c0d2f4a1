#include "unwind/rules.h"

#include "base/pages.h"
#include "unwind/tables.h"

struct wp_cached_site *wp_site_cache;
static wp_module_namer *name_module;
static _Atomic uintptr_t roots[WP_STACK_ROOTS];

extern const char __ehdr_start[] WP_HIDDEN; /* our own ELF header, by the linker */

bool wp_rules_reset(wp_module_namer *namer) {
    name_module = namer;
    void *cache = wp_pages_unforked(wp_site_cache, sizeof *wp_site_cache << WP_SITE_CACHE_BITS);
    if (cache)
        wp_site_cache = cache;
    return cache;
}

wp_frame wp_site_frame(struct wp_walk *walk, uintptr_t address) {
    uint64_t linked = wp_link_address(address - walk->module.bias);
    uint32_t module = linked >> WP_FRAME_ADDRESS_BITS
                          ? 0
                          : name_module(walk->namer_context, &walk->module, walk->path);
    return module ? wp_frame_in_module(module, linked) : address;
}

/* Where a register is saved, 0 when it is unchanged, or false. */
static bool saved_at(const struct wp_cfi_row *row, uint64_t reg, int16_t *offset) {
    *offset = row->how[reg] == WP_CFI_AT_OFFSET ? (int16_t)row->value[reg] : 0;
    return row->how[reg] == WP_CFI_SAME || (*offset && *offset == row->value[reg]);
}

static union wp_rule condense(const struct wp_fde *fde, const struct wp_cfi_row *row) {
    if (row->how[fde->return_column] == WP_CFI_UNDEFINED)
        return (union wp_rule){.kind = WP_RULE_LAST};
    int16_t return_offset, fp_offset;
    if (fde->signal_frame || row->cfa_expression || row->cfa_offset < 0 ||
        row->cfa_offset >= 1 << 29 || row->how[WP_REG_SP] != WP_CFI_SAME ||
        (row->cfa_register != WP_REG_SP && row->cfa_register != WP_REG_FP) ||
        !saved_at(row, fde->return_column, &return_offset) ||
        !saved_at(row, WP_REG_FP, &fp_offset) ||
        (return_offset ? !row->cfa_offset && row->cfa_register == WP_REG_SP /* no progress */
                       : fde->return_column != (uint64_t)WP_REG_LINK))
        return (union wp_rule){.kind = WP_RULE_OTHER};
    return (union wp_rule){
        .kind = row->cfa_register == WP_REG_SP ? WP_RULE_FROM_SP : WP_RULE_FROM_FP,
        .cfa_offset = (uint32_t)row->cfa_offset,
        .return_offset = return_offset,
        .fp_offset = fp_offset,
    };
}

void wp_unwind_ends_at(enum wp_stack_root root, const void *return_address) {
    if (WP_ROOTS_UNDESCRIBED)
        roots[root] = wp_code_address((uintptr_t)return_address) - 1;
}

static bool is_outermost(uintptr_t address) {
    for (size_t i = 0; WP_ROOTS_UNDESCRIBED && i < WP_COUNT(roots); i++)
        if (roots[i] == address)
            return true;
    return false;
}

struct wp_unwind_site wp_site_decode(struct wp_walk *walk, uintptr_t address, bool trusted) {
    /* Generated code is not cached: a library may be loaded in its place with no dlclose. */
    struct wp_unwind_site site = {{.kind = WP_RULE_OTHER}, (wp_frame)address << 1 >> 1};
    if (!trusted && !wp_modules_pin())
        return (struct wp_unwind_site){site.rule, WP_MARK_UNKNOWN};
    if (wp_module_find(address, &walk->module)) {
        if (wp_module_entry(&walk->module, address, &walk->fde) &&
            wp_cfi_run(&walk->fde, address, &walk->machine))
            site.rule = condense(&walk->fde, &walk->machine.row);
        if (is_outermost(address))
            site.rule = (union wp_rule){.kind = WP_RULE_LAST};
        site.rule.ours = wp_module_segment(&walk->module, (uintptr_t)__ehdr_start) != NULL;
        if (!site.rule.ours)
            site.frame = wp_site_frame(walk, address);
        /* A namer that had no room may have some next time. */
        if (!wp_epoch_unsettled(walk->epoch) && (site.rule.ours || wp_frame_module(site.frame))) {
            struct wp_cached_site *slot = &wp_site_cache[wp_site_slot(address)];
            atomic_store_explicit(&slot->rule, site.rule.bits, memory_order_relaxed);
            atomic_store_explicit(&slot->frame, site.frame, memory_order_relaxed);
            atomic_store_explicit(&slot->check, wp_site_check(walk->epoch, address, site),
                                  memory_order_relaxed);
        }
    }
    if (!trusted)
        wp_modules_unpin();
    return site;
}

struct wp_unwind_site wp_site_at(struct wp_walk *walk, uintptr_t address, bool trusted) {
    struct wp_unwind_site site;
    return wp_site_cached(wp_site_cache, walk->epoch, address, &site)
               ? site
               : wp_site_decode(walk, address, trusted);
}
