#include "cli/inject/stub.h"

#if WP_CAN_INJECT

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory_map.h"

#define MARK UINT64_C(0x627574736b636977) /* "wickstub" */

enum { PAGE = 4096 /* the smallest */, GATE_SIZE = 12 };

_Static_assert(sizeof(struct wp_stub_data) == 128 && sizeof(struct wp_stub_errand) == 64 &&
                   sizeof(struct wp_stub_greeting) == 80 && WP_SOCKET_NAME_LENGTH == 25,
               "the code knows these layouts");

/* In the processor's own file. */
extern const char wp_stub_start[] WP_HIDDEN, wp_stub_start_thread[] WP_HIDDEN,
    wp_stub_end[] WP_HIDDEN;
/* In heap/call_finisher.c. They follow that code. */
extern const char wp_finish_call[] WP_HIDDEN, wp_finish_call_end[] WP_HIDDEN;

static size_t finisher_offset(void) {
    return (size_t)(wp_stub_end - wp_stub_start);
}

static size_t stub_size(void) {
    return finisher_offset() + (size_t)(wp_finish_call_end - wp_finish_call);
}

static void assemble(const struct wp_stub *stub, char bytes[static PAGE]) {
    memcpy(bytes, wp_stub_start, finisher_offset());
    memcpy(bytes, &stub->data, sizeof stub->data);
    memcpy(bytes + finisher_offset(), wp_finish_call, stub_size() - finisher_offset());
}

static bool is_in_segment(const struct wp_loaded_module *module, uint64_t start, size_t size) {
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t first = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && first < start + size && start < first + segment->p_memsz)
            return true;
    }
    return false;
}

static bool is_mapped_as(const struct wp_memory_map *map, uint64_t address, uint32_t flag) {
    for (size_t i = 0; i < map->areas.count; i++) {
        const struct wp_area *area = &map->areas.items[i];
        if (address >= area->start && address < area->end)
            return !area->is_shared && area->is_readable && strcmp(area->name, "[vdso]") != 0 &&
                   (flag == PF_X ? area->is_executable : area->is_writable);
    }
    return false;
}

/* The end of the last page of a segment that has this flag, or 0. It is the same at each visit. */
static uint64_t find_room(const struct wp_loaded_module *module, const struct wp_memory_map *map,
                          uint32_t flag, size_t size) {
    const uint64_t page = (uint64_t)getpagesize();
    for (size_t i = module->segment_count; module->is_permanent && i--;) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t end = (module->bias + segment->p_vaddr + segment->p_memsz + page - 1) & -page;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flag) &&
            !is_in_segment(module, end - size, size) && is_mapped_as(map, end - size, flag))
            return end - size;
    }
    return 0;
}

static void find_places(struct wp_stub *stub, const struct wp_process_image *image, pid_t pid) {
    struct wp_memory_map map = {0};
    wp_memory_map_read(pid, &map);
    for (size_t i = 0; i < image->modules.count; i++) {
        const struct wp_loaded_module *module = &image->modules.items[i];
        stub->address = stub->address ?: find_room(module, &map, PF_X, stub_size());
        /* The heap may begin right after the executable's variables, and the loader's does. */
        if (i && module != image->loader)
            stub->data.gate = stub->data.gate ?: find_room(module, &map, PF_W, GATE_SIZE);
    }
    wp_memory_map_free(&map);
}

/* The C library's own, past any that stands in for it. */
static uint64_t find_function(const struct wp_process_image *image, const char *name) {
    uint64_t found = 0;
    for (size_t i = 1; i < image->modules.count; i++)
        if (image->modules.items[i].is_permanent)
            found = wp_process_image_symbol(image, &image->modules.items[i], name).start ?: found;
    return found;
}

int wp_stub_plan(struct wp_stub *stub, const struct wp_process_image *image, pid_t pid,
                 struct wp_error *error) {
    static const char *const names[] = {"__errno_location",  "pthread_create", "pthread_detach",
                                        "__register_atfork", "dlopen",         "dlsym",
                                        "dlerror",           "pthread_self"};
    uint64_t functions[WP_COUNT(names)];
    for (size_t i = 0; i < WP_COUNT(names); i++)
        if (!(functions[i] = find_function(image, names[i])))
            return wp_fail(error, ENOTSUP,
                           "it has no %s, since its glibc is older than 2.34 and it "
                           "does not link libpthread and libdl; start it under `wickprof run`",
                           names[i]);
    *stub = (struct wp_stub){.size = stub_size(), .data.mark = MARK};
    memcpy((char *)&stub->data + offsetof(struct wp_stub_data, errno_location), functions,
           sizeof functions);
    find_places(stub, image, pid);
    if (!stub->address || !stub->data.gate)
        return wp_fail(error, ENOSPC,
                       "none of its files leaves %zu bytes free after its code; start "
                       "it under `wickprof run`",
                       stub_size());
    stub->start_thread = stub->address + (uint64_t)(wp_stub_start_thread - wp_stub_start);
    stub->finisher =
        stub->address + finisher_offset() + (wp_call_finisher() - (uintptr_t)wp_finish_call);
    return 0;
}

enum earlier_stub { NO_STUB, SAME_STUB, OTHER_STUB };

/* The host's forks go through an earlier visit's code, so that must stay as it is. */
static enum earlier_stub find_earlier_stub(const struct wp_stub *stub,
                                           const struct wp_process_image *image) {
    const size_t data = sizeof stub->data;
    char page[PAGE], ours[PAGE];
    assemble(stub, ours);
    const char *place = page + stub->address % PAGE;
    if (!wp_process_image_read(image, stub->address & -(uint64_t)PAGE, page, sizeof page))
        return NO_STUB;
    const char *mark = memmem(page, sizeof page, &stub->data.mark, sizeof stub->data.mark);
    bool is_same = mark == place &&
                   !memcmp(place, &stub->data, offsetof(struct wp_stub_data, errno_location)) &&
                   !memcmp(place + data, ours + data, stub_size() - data);
    return is_same ? SAME_STUB : mark ? OTHER_STUB : NO_STUB;
}

/* The loader leaves there whatever follows the variables in the library's file. */
static bool clear_gate(const struct wp_stub *stub, const struct wp_process_image *image) {
    return pwrite(image->memory, (char[GATE_SIZE]){0}, GATE_SIZE, (off_t)stub->data.gate) ==
           GATE_SIZE;
}

int wp_stub_write(struct wp_stub *stub, const struct wp_process_image *image,
                  const struct wp_stub_door *door, struct wp_error *error) {
    enum earlier_stub earlier = find_earlier_stub(stub, image);
    if (earlier == OTHER_STUB)
        return wp_fail(error, EPROTO,
                       "another release of wickprof has been attached to it; use that "
                       "release, or restart the program");
    struct sockaddr_un address;
    wp_socket_address(door->name, WP_SOCKET_ABSTRACT, &address);
    memcpy(stub->data.door, &address, sizeof stub->data.door);
    memcpy(stub->data.token, door->token, sizeof stub->data.token);
    char bytes[PAGE];
    assemble(stub, bytes);
    if ((earlier == SAME_STUB || clear_gate(stub, image)) &&
        pwrite(image->memory, bytes, stub_size(), (off_t)stub->address) == (ssize_t)stub_size())
        return 0;
    return wp_fail(error, EPERM,
                   "the kernel does not let us write to its code: %s; start it under "
                   "`wickprof run`",
                   strerror(errno));
}

#endif
