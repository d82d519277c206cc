/* The records of a 64-bit ELF file, since Windows has no <elf.h>. */
#ifndef WS_ELF64_H
#define WS_ELF64_H

#include <stdint.h>

/* The magic number, and the marks of a 64-bit little-endian file. */
#define WS_ELF_START "\177ELF\2\1"
enum { WS_ELF_START_BYTES = 6, WS_ELF_MACHINE_CUDA = 190 };
enum { WS_ELF_SECTION_NO_BYTES = 8, WS_ELF_SECTION_FIRST_OF_VENDOR = 0x70000000 };

typedef struct ws_elf_header {
    char identity[16];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments_offset, sections_offset;
    uint32_t flags;
    uint16_t header_bytes, segment_bytes, segment_count, section_bytes, section_count, names_section;
} ws_elf_header;

typedef struct ws_elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, bytes, memory_bytes, alignment;
} ws_elf_segment;

typedef struct ws_elf_section {
    uint32_t name, type;
    uint64_t flags, address, offset, bytes;
    uint32_t link, info;
    uint64_t alignment, entry_bytes;
} ws_elf_section;

#endif
