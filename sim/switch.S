/* void sim_switch(void **save, void *resume): pushes the registers that a call must keep, leaves the stack
 * pointer in *save, and returns from the call that left `resume`.
 * void *sim_prepare(void *top, void (*entry)(void)): a `resume` that calls `entry` on the stack below `top`,
 * with a null frame pointer. `entry` must not return. */
        .text
        .globl sim_switch, sim_prepare
        .hidden sim_switch, sim_prepare
        .type sim_switch, %function
        .type sim_prepare, %function
        .p2align 4

#if defined(__x86_64__)
sim_switch:
        push %rbp
        push %rbx
        push %r12
        push %r13
        push %r14
        push %r15
        mov %rsp, (%rdi)
        mov %rsi, %rsp
        pop %r15
        pop %r14
        pop %r13
        pop %r12
        pop %rbx
        pop %rbp
        ret

sim_prepare:
        movq $0, -8(%rdi)
        mov %rsi, -16(%rdi)
        movq $0, -24(%rdi)
        lea -64(%rdi), %rax
        ret

#elif defined(__aarch64__)
sim_switch:
        stp x29, x30, [sp, -160]!
        stp x19, x20, [sp, 16]
        stp x21, x22, [sp, 32]
        stp x23, x24, [sp, 48]
        stp x25, x26, [sp, 64]
        stp x27, x28, [sp, 80]
        stp d8, d9, [sp, 96]
        stp d10, d11, [sp, 112]
        stp d12, d13, [sp, 128]
        stp d14, d15, [sp, 144]
        mov x2, sp
        str x2, [x0]
        mov sp, x1
        ldp x19, x20, [sp, 16]
        ldp x21, x22, [sp, 32]
        ldp x23, x24, [sp, 48]
        ldp x25, x26, [sp, 64]
        ldp x27, x28, [sp, 80]
        ldp d8, d9, [sp, 96]
        ldp d10, d11, [sp, 112]
        ldp d12, d13, [sp, 128]
        ldp d14, d15, [sp, 144]
        ldp x29, x30, [sp], 160
        ret

sim_prepare:
        stp xzr, x1, [x0, -160]!
        ret

#else
#error "the simulator runs on x86-64 and AArch64"
#endif

        .section .note.GNU-stack, "", %progbits
