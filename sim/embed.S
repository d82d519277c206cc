/* The text that precedes every simulated source. */
        .section .rodata
        .globl sim_device_header
        .hidden sim_device_header
sim_device_header:
        .incbin "sim/abi.h"
        .incbin "sim/device/kernel.hpp"
        .incbin "sim/device/lanes.hpp"
        .incbin "sim/device/arithmetic.hpp"
        .incbin "sim/device/halves.hpp"
        .incbin "sim/device/matrix.hpp"
        .byte 0

        .section .note.GNU-stack, "", %progbits
