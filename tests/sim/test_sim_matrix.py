"""Each matrix instruction, against a plain product laid out by formula and by AMD's own tables."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from matrix_layouts import amd_layout
from sim_values import fp8_values
from simulator import SimError, Simulator


class Instruction(NamedTuple):
    chip: str
    builtin: str
    element: str
    operand: str
    k: int
    table: str | None = None


CDNA1 = [
    ("mfma_f32_16x16x16f16", "f16", "V(_Float16, 4)", 16),
    ("mfma_f32_16x16x8bf16", "bf16", "V(short, 2)", 8),
    ("mfma_i32_16x16x16i8", "i8", "int", 16),
]
CDNA2 = [CDNA1[0], ("mfma_f32_16x16x16bf16_1k", "bf16", "V(short, 4)", 16), CDNA1[2]]
CDNA3 = [
    (*CDNA2[0], "cdna3-v_mfma_f32_16x16x16_f16"),
    (*CDNA2[1], "cdna3-v_mfma_f32_16x16x16_bf16"),
    ("mfma_f32_16x16x32_fp8_fp8", "fp8", "long", 32, "cdna3-v_mfma_f32_16x16x32_fp8_fp8"),
    ("mfma_i32_16x16x32_i8", "i8", "long", 32, "cdna3-v_mfma_i32_16x16x32_i8"),
]
CDNA4 = [
    ("mfma_f32_16x16x32_f16", "f16", "V(_Float16, 8)", 32),
    ("mfma_f32_16x16x32_bf16", "bf16", "V(__bf16, 8)", 32),
    ("mfma_i32_16x16x64_i8", "i8", "V(int, 4)", 64),
]
RDNA3 = [
    ("wmma_f32_16x16x16_f16", "f16", "V(_Float16, 16)"),
    ("wmma_f32_16x16x16_bf16", "bf16", "V(short, 16)"),
    ("wmma_i32_16x16x16_iu8", "i8", "V(int, 4)"),
]
RDNA4 = [
    ("wmma_f32_16x16x16_f16", "f16", "V(_Float16, 8)"),
    ("wmma_f32_16x16x16_bf16", "bf16", "V(short, 8)"),
    ("wmma_f32_16x16x16_fp8_fp8", "fp8", "V(int, 2)"),
    ("wmma_i32_16x16x16_iu8", "i8", "V(int, 2)"),
]
INSTRUCTIONS = [
    *(Instruction("gfx908", *row, f"cdna1-v_{row[0]}") for row in CDNA1),
    *(Instruction("gfx90a", *row, f"cdna2-v_{row[0]}") for row in CDNA2),
    *(Instruction(chip, *row) for chip in ("gfx942", "gfx950") for row in CDNA3),
    *(Instruction("gfx950", *row) for row in CDNA4),
    Instruction("gfx942", "mfma_f32_16x16x4f32", "f32", "float", 4),
    *(Instruction("gfx1100", f"{name}_w32", *row, 16, f"rdna3-v_{name}") for name, *row in RDNA3),
    *(Instruction("gfx1201", f"{name}_w32_gfx12", *row, 16, f"rdna4-v_{name}") for name, *row in RDNA4),
]


def each_of(instructions):
    return pytest.mark.parametrize("op", instructions, ids=lambda op: f"{op.chip}-{op.builtin}")


def kernel_text(op):
    mfma = op.builtin.startswith("mfma")
    arguments = "a[l], b[l], c[l]" + (", 0, 0, 0" if mfma else "")
    if op.element == "i8" and not mfma:
        arguments = "a_signed, a[l], true, b[l], c[l], false"
    sums = f"V({'int' if op.element == 'i8' else 'float'}, {4 if mfma else 8})"
    return f"""WS_KERNEL(64, 1) void {op.builtin}({op.operand} *a, {op.operand} *b, {sums} *c, int a_signed) {{
        const int l = __builtin_amdgcn_workitem_id_x();
        c[l] = __builtin_amdgcn_{op.builtin}({arguments});
    }}"""


@functools.cache
def simulator(build_dir, chip):
    ops = [op for op in INSTRUCTIONS if op.chip == chip]
    source = "\n".join(["#define V(type, n) ws_sim_vector<type, n>", *map(kernel_text, ops)])
    return Simulator(build_dir, chip, source, [op.builtin for op in ops])


def random_operand(op, shape, rng):
    """Values whose products and sums are exact in f32, and their bits."""
    if op.element == "fp8":
        bits = (rng.integers(0x30, 0x50, shape) | rng.integers(0, 2, shape) << 7).astype(np.uint8)
        return fp8_values(op.chip)[bits], bits
    values = rng.integers(-128, 128, shape)
    bits = {
        "i8": values.astype(np.int8).view(np.uint8),
        "f32": values.astype(np.float32).view(np.uint32),
        "f16": values.astype(np.float16).view(np.uint16),
        "bf16": (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16),
    }
    return values, bits[op.element]


def layout_by_formula(op, wave):
    """For each matrix, the (row, column) that each lane holds in each of its elements."""
    gfx11 = op.chip == "gfx1100"
    lane, j = np.indices((wave, 16 if gfx11 else op.k * 16 // wave))
    k = j if gfx11 else lane // 16 * j.shape[1] + j
    layout = {"A": (lane % 16, k), "B": (k, lane % 16)}
    lane, j = np.indices((wave, 256 // wave))
    layout["C"] = layout["D"] = (2 * j + lane // 16 if gfx11 else lane // 16 * j.shape[1] + j, lane % 16)
    return layout


def on_device(sim, registers):
    buffer = sim.alloc(registers.nbytes // 4).view(registers.dtype).reshape(registers.shape)
    buffer[:] = registers
    return buffer


def check_product(sim, op, layout, a_signed=True):
    rng = np.random.default_rng(1)
    a, a_bits = random_operand(op, (16, op.k), rng)
    b, b_bits = random_operand(op, (op.k, 16), rng)
    c = rng.integers(-99, 99, (16, 16)).astype(np.int32 if op.element == "i8" else np.float32)
    registers = [on_device(sim, m[layout[name]]) for name, m in zip("ABC", (a_bits, b_bits, c), strict=True)]
    sim.launch(op.builtin, *registers, int(a_signed))
    # gfx11's float sums are a few of their last bits off, even for whole numbers.
    got = np.rint(registers[2]) if op.chip == "gfx1100" else registers[2]
    np.testing.assert_array_equal(got, ((a if a_signed else a % 256) @ b + c)[layout["D"]])


@each_of(INSTRUCTIONS)
def test_gives_the_plain_product(build_dir, op):
    sim = simulator(build_dir, op.chip)
    check_product(sim, op, layout_by_formula(op, sim.wave))
    if "iu8" in op.builtin:
        check_product(sim, op, layout_by_formula(op, sim.wave), a_signed=False)


@each_of([op for op in INSTRUCTIONS if op.table])
def test_layout_is_that_of_amds_table(build_dir, op):
    sim = simulator(build_dir, op.chip)
    check_product(sim, op, amd_layout(op.table, sim.wave))


@pytest.mark.parametrize("operand", [0, 1])
def test_gfx11_needs_its_upper_lanes_to_repeat_the_lower(build_dir, operand):
    sim = simulator(build_dir, "gfx1100")
    registers = [on_device(sim, np.zeros((32, 16), np.float16)) for _ in range(3)]
    registers[operand][21, 15] = 1
    with pytest.raises(SimError, match=r"thread 5: .* lanes 16-31 to repeat"):
        sim.launch("wmma_f32_16x16x16_f16_w32", *registers, 1)


def test_a_part_of_a_wave_cannot_multiply(build_dir):
    sim = simulator(build_dir, "gfx942")
    registers = [sim.alloc(256) for _ in range(3)]
    with pytest.raises(SimError, match=r"lanes missing: .* matrix product with only 48 of 64"):
        sim.launch("mfma_f32_16x16x16f16", *registers, 1, block=48)
