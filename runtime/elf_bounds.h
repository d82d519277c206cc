#ifndef WS_ELF_BOUNDS_H
#define WS_ELF_BOUNDS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the bytes are a 64-bit little-endian ELF file whose tables, segments and sections lie inside them.
 */
bool ws_elf_is_whole(const void *image, size_t size);

#endif
