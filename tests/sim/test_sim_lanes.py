"""Moves between lanes, against lists written from the instruction set manuals."""

import numpy as np
import pytest
from simulator import SimError, Simulator

OLD, NONE = 777, -1
CALLS = {
    "dpp": f"update_dpp({OLD}, value, a, b >> 4, b & 15, c)",
    "mov_dpp": "mov_dpp(value, a, 15, 15, c)",
    "permlane": "permlanex16(0, value, a, b, false, false)",
    "bpermute": "ds_bpermute(4 * (a * lane + b), value)",
    "swizzle": "ds_swizzle(value, a)",
    "readlane": "readlane(value, a + b * lane)",
    "first": "readfirstlane(value)",
    "ballot": "ballot_w64(lane % a == 1) >> b",
    "ballot32": "ballot_w32(lane % a == 1)",
    "mbcnt": "mbcnt_hi(b, __builtin_amdgcn_mbcnt_lo(a, c))",
}
SOURCE = "\n".join(
    f"""WS_KERNEL(128, 1) void {name}(int *values, int a, int b, int c) {{
        const int thread = __builtin_amdgcn_workitem_id_x(), value = values[thread];
        const int lane = thread % __builtin_amdgcn_wavefrontsize();
        values[thread] = __builtin_amdgcn_{call};
    }}"""
    for name, call in CALLS.items()
)


@pytest.fixture(scope="module", params=["gfx1100", "gfx942"])
def sim(request, build_dir):
    return Simulator(build_dir, request.param, SOURCE, list(CALLS))


def run(sim, name, a=0, b=0, c=0):
    """The second of two waves, whose lane i starts with 100 + i."""
    values = np.arange(100 - sim.wave, 100 + sim.wave, dtype=np.int32)
    sim.launch(name, values, a, b, c, block=2 * sim.wave)
    return values[sim.wave :].tolist()


def dpp_sources(wave):
    """For each control, the lane that each lane reads."""
    lanes = list(range(wave))

    def runs(size, move):
        return [lane for start in range(0, wave, size) for lane in move(lanes[start : start + size])]

    sources = {
        0x1B: runs(4, lambda quad: quad[::-1]),
        0xB1: runs(4, lambda quad: [quad[1], quad[0], quad[3], quad[2]]),
        0xAA: runs(4, lambda quad: [quad[2]] * 4),
        0x130: [*lanes[1:], NONE],
        0x134: [*lanes[1:], 0],
        0x138: [NONE, *lanes[:-1]],
        0x13C: [wave - 1, *lanes[:-1]],
        0x140: runs(16, lambda row: row[::-1]),
        0x141: runs(8, lambda half: half[::-1]),
        0x142: ([NONE] * 16 + [15] * 16 + [31] * 16 + [47] * 16)[:wave],
        0x143: ([NONE] * 32 + [31] * 32)[:wave],
    }
    for n in range(16):
        sources[0x150 + n] = runs(16, lambda row, n=n: [row[n]] * 16)
        sources[0x160 + n] = runs(16, lambda row, n=n: [row[i ^ n] for i in range(16)])
    for n in range(1, 16):
        sources[0x100 + n] = runs(16, lambda row, n=n: row[n:] + [NONE] * n)
        sources[0x110 + n] = runs(16, lambda row, n=n: [NONE] * n + row[:-n])
        sources[0x120 + n] = runs(16, lambda row, n=n: row[-n:] + row[:-n])
    return sources


def values_of(sources, missing=None):
    return [missing if source == NONE else 100 + source for source in sources]


@pytest.mark.parametrize("order", ["forward", "reverse"])
def test_each_dpp_control(sim, monkeypatch, order):
    monkeypatch.setenv("WAVESMITH_SIM_ORDER", order)
    for control, sources in dpp_sources(sim.wave).items():
        assert run(sim, "dpp", control, 0xFF, 0) == values_of(sources, OLD), hex(control)
        assert run(sim, "dpp", control, 0xFF, 1) == values_of(sources, 0), hex(control)
        assert run(sim, "mov_dpp", control, 0, 1) == values_of(sources, 0), hex(control)


def test_lanes_outside_the_masks_keep_their_old_value_despite_bound_ctrl(sim):
    written = {17: 116, 18: 117, 19: 118, 24: 123, 25: 124, 26: 125, 27: 126, 16: 0}
    assert run(sim, "dpp", 0x111, 0x25, 1) == [written.get(lane, OLD) for lane in range(sim.wave)]


def test_an_unknown_dpp_control_stops(sim):
    with pytest.raises(SimError, match="control that no chip has"):
        run(sim, "dpp", 0x144, 0xFF)


def test_permlanex16_reads_the_other_row(sim):
    picks = [3, 1, 0, 0, 15, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 2]
    sources = [row + pick for row in (16, 0, 48, 32) for pick in picks]
    assert run(sim, "permlane", 0x765F0013, 0x2EDCBA98) == values_of(sources[: sim.wave])


def test_bpermute_wraps_round_the_wave(sim):
    assert run(sim, "bpermute", 5, 3) == values_of((5 * lane + 3) % sim.wave for lane in range(sim.wave))


def test_swizzle_stays_within_32_lanes(sim):
    lanes = range(sim.wave)
    assert run(sim, "swizzle", 0x401F) == values_of(lane ^ 16 for lane in lanes)
    assert run(sim, "swizzle", 0x00B8) == values_of(lane // 8 * 8 + 5 for lane in lanes)
    assert run(sim, "swizzle", 0x801B) == values_of(lane ^ 3 for lane in lanes)


def test_readlane_needs_one_lane_number(sim):
    assert run(sim, "readlane", sim.wave - 1) == [99 + sim.wave] * sim.wave
    assert run(sim, "first") == [100] * sim.wave
    with pytest.raises(SimError, match="differs between lanes"):
        run(sim, "readlane", 0, 1)


def test_ballot(sim):
    mask = sum(1 << lane for lane in range(1, sim.wave, 4))
    assert run(sim, "ballot", 4, 0) == run(sim, "ballot32", 4) == [mask & 0xFFFFFFFF] * sim.wave
    assert run(sim, "ballot", 4, 32) == [mask >> 32] * sim.wave


def test_mbcnt_counts_the_bits_below_each_lane(sim):
    mask = 0x7000_0F01_4000_0033
    expected = [9 + (mask % (1 << lane)).bit_count() for lane in range(sim.wave)]
    assert run(sim, "mbcnt", mask & 0xFFFFFFFF, mask >> 32, 9) == expected
