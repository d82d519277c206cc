"""What the simulator stops on or exposes, and the order in which it runs things."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from simulator import SimError, Simulator

SOURCE = Path(__file__).with_name("faults.hip").read_text()
BAD_ARGUMENT, UNAVAILABLE, COMPILE_FAILED, DEVICE_FAILED = 1, 3, 4, 5


@pytest.fixture(scope="module", params=["gfx1100", "gfx942"])
def sim(request, build_dir):
    return Simulator(build_dir, request.param, SOURCE, re.findall(r"WS_KERNEL.* void (\w+)", SOURCE))


@pytest.fixture(params=["forward", "reverse"])
def order(request, monkeypatch):
    monkeypatch.setenv("WAVESMITH_SIM_ORDER", request.param)
    return request.param


def run(sim, kernel, argument, block=128, **options):
    out = sim.alloc(128)
    sim.launch(kernel, out, argument, block=block, **options)
    return out.tolist()


def stops(sim, message, kernel, argument, **options):
    with pytest.raises(SimError, match=f"sim: {kernel}.*{message}") as caught:
        run(sim, kernel, argument, **options)
    assert caught.value.status == DEVICE_FAILED
    assert run(sim, "store_at", 0, block=1)[0] == 5, "the device is still usable"


def test_a_missing_barrier_reads_poison_in_one_order(sim, order):
    assert run(sim, "pass_on", 1, lds=256)[:64] == list(range(64))
    assert run(sim, "pass_on", 0, lds=256)[:64] == (list(range(64)) if order == "forward" else [-1] * 64)


def test_a_missing_wave_barrier_reads_poison(sim, order):
    assert run(sim, "mirror_in_wave", 0, block=32, lds=128)[:32].count(-1) == 16
    if sim.wave == 32:
        assert run(sim, "mirror_in_wave", 1, block=32, lds=128)[:32] == list(range(31, -1, -1))


def test_lanes_missing(sim, order):
    assert run(sim, "move_below", 64) == [thread ^ 1 for thread in range(64)] + [-1] * 64
    stops(
        sim,
        "lanes missing: thread 64 is at update_dpp, but thread 70 is at the kernel's end",
        "move_below",
        70,
    )
    stops(sim, "lanes missing: .* only 6 of", "move_below", 128, block=70)


def test_lanes_at_different_call_sites(sim, order):
    run(sim, "move_in_branches", 64)
    stops(sim, "lanes missing: .* thread 9 is at update_dpp at another call site", "move_in_branches", 9)


def test_lanes_that_branch_and_rejoin_are_at_one_site(sim):
    assert run(sim, "branch_before_move", 3) == [2 if t & 1 else 3 * (t + 1) for t in range(128)]


@pytest.mark.parametrize("kernel", ["barrier_below", "barrier_in_branches"])
@pytest.mark.parametrize("threads", [5, 64])
def test_divergent_barrier(sim, order, kernel, threads):
    run(sim, kernel, 128)
    stops(sim, "divergent barrier", kernel, threads)


@pytest.mark.parametrize("index", [-1, 128, 1000])
def test_store_out_of_bounds(sim, index):
    assert run(sim, "store_at", 127, block=1) == [-1] * 127 + [5]
    stops(sim, f"store out of bounds, at byte {4 * index} of a buffer of 512", "store_at", index, block=1)


def test_copy_past_a_buffers_end(sim):
    buffer, host = sim.alloc(4), np.zeros(5, np.int32)
    sim.call("copy", sim.device, buffer.ctypes.data, host.ctypes.data, 16, 0)
    assert not buffer.any()
    with pytest.raises(SimError, match="a copy of 20 bytes passes"):
        sim.call("copy", sim.device, host.ctypes.data, buffer.ctypes.data, 20, 1)


def test_lds_overrun(sim):
    run(sim, "store_in_lds", 24, block=1, lds=100)
    stops(sim, "LDS overrun: a store at byte 100 of 100", "store_in_lds", 25, block=1, lds=100)
    stops(sim, "LDS overrun: a store at byte -4", "store_in_lds", -1, block=1, lds=100)
    stops(sim, "LDS overrun: the launch has less", "pass_on", 1, lds=255)
    stops(sim, "above gfx.*limit of 65536", "pass_on", 1, lds=65537)


def test_block_above_the_kernels_bound(sim):
    run(sim, "store_at", 0, block=96)
    stops(sim, "97 threads is above the kernel's bound of 96", "store_at", 0, block=97)


@pytest.mark.parametrize("grid", [(0, 1, 1), (1, 0, 1), (2**26, 1, 1), (1, 65536, 1), (1, 1, 65536)])
def test_grid_limits(sim, grid):
    stops(sim, "breaks HIP's limits", "store_at", 0, block=64, grid=grid)


def take_turns(sim, grid, block):
    z, y, x, thread = np.indices((*grid[::-1], block)).reshape(4, -1)
    turns = np.zeros(len(thread), np.int32)
    sim.launch("take_turns", turns, np.zeros(1, np.int32), grid=grid, block=block)
    return turns, (x + 100 * y + 10000 * z) * 1024 + thread


def test_order_of_blocks_waves_and_lanes(sim, order):
    turns, forward = take_turns(sim, (2, 3, 2), 150)
    np.testing.assert_array_equal(turns, forward if order == "forward" else forward[::-1])


def test_long_launches_from_several_threads_run_each_lane_once(sim):
    with ThreadPoolExecutor(4) as pool:
        for turns, forward in pool.map(
            lambda block: take_turns(sim, (50, 10, 1), block), (1024, 1, 500, 999)
        ):
            np.testing.assert_array_equal(np.sort(turns), forward)


def test_arguments_of_each_type(sim):
    out = np.zeros(3)
    sim.launch("keep_arguments", out, ctypes.c_float(0.5), ctypes.c_longlong(-(2**40)), -7, block=1)
    assert out.tolist() == [0.5, -(2**40), -7]


def test_a_misspelt_order_is_refused(sim, monkeypatch):
    monkeypatch.setenv("WAVESMITH_SIM_ORDER", "backward")
    with pytest.raises(SimError, match="'backward', not forward or reverse") as caught:
        run(sim, "store_at", 0, block=1)
    assert caught.value.status == BAD_ARGUMENT


@pytest.mark.parametrize("chip", ["", "gfx", "gfx11000", "sm_90", "gfx1100 -x", "portable16"])
def test_unknown_chips(build_dir, chip):
    with pytest.raises(SimError, match="unknown chip") as caught:
        Simulator(build_dir, chip, "", [])
    assert caught.value.status == UNAVAILABLE


def test_a_compile_error_names_the_sources_line_and_leaves_no_files(build_dir, tmp_path, monkeypatch):
    folder = tmp_path / "a b; c"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with pytest.raises(SimError, match=r"kernel\.hip:2:.*error") as caught:
        Simulator(build_dir, "portable32", "\nnonsense;", [])
    assert caught.value.status == COMPILE_FAILED
    assert not list(folder.iterdir())


@pytest.mark.parametrize(("left", "landed"), [(0, 2), (1, 1), (2, 0), (-1, 0)])
def test_a_copy_to_lds_lands_at_its_wait(sim, order, left, landed):
    """With -1 there is a barrier, and no wait."""
    out = run(sim, "copy_and_wait", left, block=sim.wave, lds=512)
    for batch in range(2):
        want = [100 * batch + (t ^ 1) if batch < landed else -1 for t in range(sim.wave)]
        assert out[64 * batch :][: sim.wave] == want
