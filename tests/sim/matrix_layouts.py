"""Where the matrix instructions keep each element, by AMD's Matrix Instruction Calculator 1.3.2.

In each of its tables, every bit of an element's indices is one bit of the lane's number ("l") or of the
element's place in the lane's registers ("e"). These are those bits, lowest first. A's row, and the column of
B, C and D, is always l0 to l3. The calculator does not know the longer instructions of gfx950.
"""

import numpy as np

LINE = "l0 l1 l2 l3"
# The bits of k in A and B, and of the row in C and D.
BITS = {
    "cdna1-v_mfma_f32_16x16x16f16": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna1-v_mfma_f32_16x16x8bf16": ("e0 l4 l5", "e0 e1 l4 l5"),
    "cdna1-v_mfma_i32_16x16x16i8": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna2-v_mfma_f32_16x16x16f16": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna2-v_mfma_f32_16x16x16bf16_1k": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna2-v_mfma_i32_16x16x16i8": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna3-v_mfma_f32_16x16x16_f16": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna3-v_mfma_f32_16x16x16_bf16": ("e0 e1 l4 l5", "e0 e1 l4 l5"),
    "cdna3-v_mfma_f32_16x16x32_fp8_fp8": ("e0 e1 e2 l4 l5", "e0 e1 l4 l5"),
    "cdna3-v_mfma_i32_16x16x32_i8": ("e0 e1 e2 l4 l5", "e0 e1 l4 l5"),
    "rdna3-v_wmma_f32_16x16x16_f16": ("e0 e1 e2 e3", "l4 e0 e1 e2"),
    "rdna3-v_wmma_f32_16x16x16_bf16": ("e0 e1 e2 e3", "l4 e0 e1 e2"),
    "rdna3-v_wmma_i32_16x16x16_iu8": ("e0 e1 e2 e3", "l4 e0 e1 e2"),
    "rdna4-v_wmma_f32_16x16x16_f16": ("e0 e1 l4 e2", "e0 e1 e2 l4"),
    "rdna4-v_wmma_f32_16x16x16_bf16": ("e0 e1 l4 e2", "e0 e1 e2 l4"),
    "rdna4-v_wmma_f32_16x16x16_fp8_fp8": ("e0 e1 e2 l4", "e0 e1 e2 l4"),
    "rdna4-v_wmma_i32_16x16x16_iu8": ("e0 e1 e2 l4", "e0 e1 e2 l4"),
}


def _indices(bits, wave):
    """By lane and element: the index that `bits` spells, and the line."""
    sources = dict(zip("le", np.indices((wave, 2 ** bits.count("e"))), strict=True))
    return [
        sum((sources[bit[0]] >> int(bit[1]) & 1) << place for place, bit in enumerate(spelling.split()))
        for spelling in (bits, LINE)
    ]


def amd_layout(table, wave):
    """For each matrix, the (row, column) that each lane holds in each of its elements."""
    (k, line), sums = (_indices(bits, wave) for bits in BITS[table])
    return {"A": (line, k), "B": (k, line), "C": tuple(sums), "D": tuple(sums)}
