#include "reader/symbol/mini_debug.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/library.h"
#include "base/log.h"

enum { LARGEST = 256 << 20, USUAL_RATIO = 8 };

/* From lzma.h, so that building needs no package for one stable function. */
enum { LZMA_OK = 0, LZMA_MEM_ERROR = 5, LZMA_BUF_ERROR = 10 };
typedef int decode_fn(uint64_t *memory_limit, uint32_t flags, const void *allocator,
                      const uint8_t *in, size_t *in_position, size_t in_size, uint8_t *out,
                      size_t *out_position, size_t out_size);

static decode_fn *load_decoder(void) {
    static const char *const names[] = {"lzma_stream_buffer_decode", NULL};
    static atomic_bool warned;
    decode_fn *decode;
    struct wp_error error;
    if (!wp_library_load("liblzma.so.5", "liblzma5", names, &decode, &error))
        return decode;
    if (!atomic_exchange(&warned, true))
        wp_log(WP_LOG_WARNING, "cannot read MiniDebugInfo: %s", error.text);
    return NULL;
}

static int unpack(decode_fn *decode, const uint8_t *packed, size_t size, struct wp_image *image) {
    int status = LZMA_BUF_ERROR;
    for (size_t room = size * USUAL_RATIO; status == LZMA_BUF_ERROR && room <= LARGEST; room *= 2) {
        uint8_t *bytes = malloc(room);
        uint64_t memory_limit = LARGEST;
        size_t used = 0, made = 0;
        status = bytes ? decode(&memory_limit, 0, NULL, packed, &used, size, bytes, &made, room)
                       : LZMA_MEM_ERROR;
        if (status == LZMA_OK)
            *image = (struct wp_image){(char *)bytes, made, WP_IMAGE_MALLOC};
        else
            free(bytes);
    }
    return status == LZMA_MEM_ERROR ? -ENOMEM : 0;
}

int wp_mini_debug_unpack(struct wp_elf *elf, struct wp_image *image) {
    const Elf64_Shdr *section = wp_elf_section(elf, ".gnu_debugdata");
    decode_fn *decode =
        section && section->sh_size <= LARGEST / USUAL_RATIO ? load_decoder() : NULL;
    if (!decode)
        return 0;
    uint8_t *packed = malloc(section->sh_size);
    int result = packed ? 0 : -ENOMEM;
    if (packed && wp_image_read(&elf->reader, section->sh_offset, packed, section->sh_size))
        result = unpack(decode, packed, section->sh_size, image);
    free(packed);
    return result;
}
