#!/bin/sh
# Writes assembly for gen_embedded_templates: each file's name, path and text, a NUL after each, and one more NUL.
printf '.section .note.GNU-stack,"",%%progbits\n.section .rodata\n'
printf '.globl gen_embedded_templates\n.hidden gen_embedded_templates\ngen_embedded_templates:\n'
for file; do
    name=${file#*templates/}
    printf '.asciz "%s", "%s"\n.incbin "%s"\n.byte 0\n' "${name#gen/lua/}" "$file" "$file"
done
printf '.byte 0\n'
