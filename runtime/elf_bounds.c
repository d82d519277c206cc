#include "elf_bounds.h"

#include <elf.h>
#include <string.h>

static bool fits(uint64_t offset, uint64_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

static bool segments_fit(const char *image, size_t size, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    if (header->e_phnum && header->e_phentsize != sizeof segment) return false;
    if (!fits(header->e_phoff, header->e_phnum * sizeof segment, size)) return false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        memcpy(&segment, image + header->e_phoff + i * sizeof segment, sizeof segment);
        if (!fits(segment.p_offset, segment.p_filesz, size)) return false;
    }
    return true;
}

static bool sections_fit(const char *image, size_t size, const Elf64_Ehdr *header)
{
    Elf64_Shdr section;
    if (header->e_shnum && header->e_shentsize != sizeof section) return false;
    if (!fits(header->e_shoff, header->e_shnum * sizeof section, size)) return false;
    for (size_t i = 0; i < header->e_shnum; i++) {
        memcpy(&section, image + header->e_shoff + i * sizeof section, sizeof section);
        /* CUDA has types of its own, for shared memory, that have a size and no bytes. */
        if (header->e_machine == EM_CUDA && (section.sh_type >= SHT_LOPROC || section.sh_type == SHT_NOBITS))
            continue;
        /* HIP takes the image's length from the last offset, even that of a section with no bytes. */
        if (!fits(section.sh_offset, section.sh_type == SHT_NOBITS ? 0 : section.sh_size, size)) return false;
    }
    return true;
}

bool ws_elf_is_whole(const void *image, size_t size)
{
    Elf64_Ehdr header;
    if (size < sizeof header) return false;
    memcpy(&header, image, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_ident[EI_DATA] == ELFDATA2LSB && segments_fit(image, size, &header) &&
           sections_fit(image, size, &header);
}
