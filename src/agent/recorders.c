#include "agent/recorders.h"

#include <errno.h>
#include <string.h>

#include "agent/state.h"
#include "agent/store_memory.h"
#include "hook/dynamic.h"
#include "hook/hook.h"
#include "hook/late.h"
#include "host/process.h"
#include "host/thread.h"
#include "host/unwind_tables.h"

/* Each NAME is wp_NAME_recorder. One that helps another comes before it. */
#define RECORDERS(X) X(cpu) X(heap) X(jemalloc) X(mapped) X(lock) X(wall)

#define DECLARE(name) extern WP_HIDDEN const struct wp_recorder wp_##name##_recorder;
RECORDERS(DECLARE)

static struct slot {
    const struct wp_recorder *recorder;
    _Atomic uint32_t types; /* those that it is running for */
} slots[] = {
#define SLOT(name) {.recorder = &wp_##name##_recorder},
    RECORDERS(SLOT)};

#define EACH_SLOT(at) for (struct slot *at = slots; at < slots + WP_COUNT(slots); at++)

static uint32_t share_of(const struct slot *slot, uint32_t types) {
    uint32_t served = slot->recorder->serves;
    EACH_SLOT (other) {
        uint32_t taken = other->recorder->takes ? other->recorder->takes() : 0;
        served = other == slot ? served | taken : served & ~taken;
    }
    return types & served;
}

void wp_recorders_load(void) {
    wp_unwind_tables_load();
    EACH_SLOT (slot)
        if (slot->recorder->load)
            slot->recorder->load();
}

uint32_t wp_recorders_unavailable(uint32_t types, bool are_named, struct wp_error *why) {
    uint32_t all = 0;
    EACH_SLOT (slot) {
        struct wp_error cause;
        uint32_t share = slot->recorder->unavailable ? share_of(slot, types) : 0;
        uint32_t lacking = share ? slot->recorder->unavailable(share, are_named, &cause) : 0;
        if (lacking && why)
            wp_fail(why, 0, "%s%s%s", all ? why->text : "", all ? " " : "", cause.text);
        all |= lacking;
    }
    return all;
}

bool wp_recorders_use(const char *option) {
    if (wp_agent.running && (!strcmp(option, "unwind") || !strcmp(option, "max_depth")))
        return true;
    EACH_SLOT (slot)
        for (const char *const *name = slot->recorder->options; name && *name; name++)
            if ((slot->types & (slot->recorder->tuned ?: WP_EVERY_TYPE)) && !strcmp(*name, option))
                return true;
    return false;
}

static uint32_t hooks_for(const struct slot *slot, uint32_t types) {
    return types && slot->recorder->hooks ? slot->recorder->hooks(types) : 0;
}

static int switch_each(uint32_t types, struct wp_error *error) {
    uint32_t old_hooks = 0, new_hooks = 0;
    int result = 0;
    EACH_SLOT (slot) {
        uint32_t share = share_of(slot, types);
        if (slot->recorder->prepare &&
            (result = slot->recorder->prepare(share, &wp_agent.options, error)))
            return result;
        old_hooks |= hooks_for(slot, slot->types);
        new_hooks |= hooks_for(slot, share);
    }
    /* The old hooks stay meanwhile: frees must be seen for as long as blocks are kept. */
    wp_hooks_enable(old_hooks | new_hooks);
    EACH_SLOT (slot) {
        slot->types = share_of(slot, types);
        if (slot->recorder->apply &&
            (result = slot->recorder->apply(slot->types, &wp_agent.options, error)))
            return result;
    }
    wp_hooks_enable(new_hooks);
    return 0;
}

static void publish(struct wp_store *store, uint32_t types) {
    store->types_ever |= types;
    store->types_ever_off |= ~types;
    store->types_running = types;
}

int wp_recorders_switch(uint32_t types, struct wp_error *error) {
    const struct wp_options *options = &wp_agent.options;
    int result = types ? wp_unwind_configure(options->unwind, options->max_depth, error) : 0;
    if (result || (!wp_process->store && !types))
        return result;
    if (!wp_process->store || (types && wp_store_memory_is_withdrawn())) {
        wp_agent.ever |= types; /* a collector may read the store as soon as it exists */
        if (!wp_store_memory_create())
            return wp_fail(error, ENOMEM, "there is no memory for the samples; lower max_memory");
    }
    if (types)
        wp_late_hooks_install();
    if ((result = switch_each(types, error)))
        return result;
    publish(wp_process->store, types);
    wp_agent.ever |= types;
    wp_agent.running = types;
    return 0;
}

void wp_recorders_refresh(void) {
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->refresh)
            slot->recorder->refresh();
}

bool wp_recorders_need_copying(void) {
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->copy)
            return true;
    return false;
}

void wp_recorders_copy(const struct wp_reader_table *reader) {
    struct wp_error cause;
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->copy && slot->recorder->copy(reader, &cause))
            wp_store_note(wp_process->store, cause.text);
}

static bool new_threads_are_seen(void) {
    static _Atomic enum {
        UNKNOWN,
        SEEN,
        UNSEEN
    } threads; /* kept: a child may not ask the loader */
    if (!threads) {
        /* A sanitizer or another tool may come first and pass the call on. The C library does not.
         */
        const struct link_map *rival = wp_dynamic_rival("pthread_create");
        threads = !rival || !wp_dynamic_is_c_library(rival) ? SEEN : UNSEEN;
    }
    return threads == SEEN;
}

bool wp_recorders_need_search(void) {
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->cover_threads)
            return !wp_process_is_visited && !new_threads_are_seen(); /* a visit has its thread */
    return false;
}

void wp_recorders_search(void) {
    wp_threads_discover();
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->cover_threads)
            slot->recorder->cover_threads();
}

void wp_recorders_forked(void) {
    EACH_SLOT (slot)
        if (slot->recorder->forked)
            slot->recorder->forked();
    if (!wp_agent.ever || !wp_store_memory_create())
        return;
    publish(wp_process->store, wp_agent.running);
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->restart)
            slot->recorder->restart(slot->types, &wp_agent.options);
}

bool wp_recorders_have_threads(void) {
    EACH_SLOT (slot)
        if (slot->types && slot->recorder->pause)
            return true;
    return false;
}

void wp_recorders_pause(void) {
    EACH_SLOT (slot)
        if (slot->recorder->pause)
            slot->recorder->pause();
}

void wp_recorders_resume(void) {
    EACH_SLOT (slot)
        if (wp_process->store && slot->types && slot->recorder->resume)
            slot->recorder->resume(slot->types, &wp_agent.options);
}
