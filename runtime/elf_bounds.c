#include "elf_bounds.h"

#include "elf64.h"

#include <string.h>

static bool fits(uint64_t offset, uint64_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

static bool segments_fit(const char *image, size_t size, const ws_elf_header *header)
{
    ws_elf_segment segment;
    if (header->segment_count && header->segment_bytes != sizeof segment) return false;
    if (!fits(header->segments_offset, header->segment_count * sizeof segment, size)) return false;
    for (size_t i = 0; i < header->segment_count; i++) {
        memcpy(&segment, image + header->segments_offset + i * sizeof segment, sizeof segment);
        if (!fits(segment.offset, segment.bytes, size)) return false;
    }
    return true;
}

static bool sections_fit(const char *image, size_t size, const ws_elf_header *header)
{
    ws_elf_section section;
    if (header->section_count && header->section_bytes != sizeof section) return false;
    if (!fits(header->sections_offset, header->section_count * sizeof section, size)) return false;
    for (size_t i = 0; i < header->section_count; i++) {
        memcpy(&section, image + header->sections_offset + i * sizeof section, sizeof section);
        /* CUDA has types of its own, for shared memory, that have a size and no bytes. */
        if (header->machine == WS_ELF_MACHINE_CUDA &&
            (section.type >= WS_ELF_SECTION_FIRST_OF_VENDOR || section.type == WS_ELF_SECTION_NO_BYTES))
            continue;
        /* HIP takes the image's length from the last offset, even that of a section with no bytes. */
        if (!fits(section.offset, section.type == WS_ELF_SECTION_NO_BYTES ? 0 : section.bytes, size))
            return false;
    }
    return true;
}

bool ws_elf_is_whole(const void *image, size_t size)
{
    ws_elf_header header;
    if (size < sizeof header) return false;
    memcpy(&header, image, sizeof header);
    return memcmp(header.identity, WS_ELF_START, WS_ELF_START_BYTES) == 0 &&
           segments_fit(image, size, &header) && sections_fit(image, size, &header);
}
