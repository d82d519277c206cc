#!/bin/sh
# Writes assembly for gen_embedded_templates: each file's name, path and text, a NUL after each, and one more NUL.
cat <<'END'
#ifdef __ELF__
.section .note.GNU-stack,"",%progbits
.section .rodata
.hidden gen_embedded_templates
#else
.section .rdata,"dr"
#endif
.globl gen_embedded_templates
gen_embedded_templates:
END
for file; do
    name=${file#*templates/}
    printf '.asciz "%s", "%s"\n.incbin "%s"\n.byte 0\n' "${name#gen/lua/}" "$file" "$file"
done
printf '.byte 0\n'
