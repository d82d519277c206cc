"""Experts across ranks, against one rank that has them all. The ranks talk by gloo, over loopback."""

from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import wavesmith as ws
from python_rig import PLAIN_BOUND, E, H, error, experts_spec, matrices, moe_spec, routed_tokens
from wavesmith.distributed import ExpertParallel

pytestmark = [pytest.mark.full, pytest.mark.download]

SIM = "sim:gfx1100"
# Each rank's experts, and then for each call each rank's tokens.
WORLDS = {2: ([3, 3], [[5, 1], [0, 30], [0, 0]]), 4: ([1, 3, 1, 1], [[1, 0, 23, 4], [0, 0, 0, 1]])}


def tensors(arrays):
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def batch(counts):
    """No token chooses the last expert, so the last of four ranks is idle. One has no expert at all."""
    given = tensors(routed_tokens(sum(counts)))
    given["ids"][given["ids"] == E - 1] = 0
    given["ids"][1:2] = -1
    return given


def rank_main(rank, world, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", timedelta(minutes=5), world, rank)
    experts, calls = WORLDS[world]
    mine = {name: stack.split(experts)[rank] for name, stack in tensors(matrices()).items()}
    layer = ExpertParallel(ws.load(experts_spec(experts=experts[rank]), device=SIM), mine)
    results = [
        layer(**{name: rows.split(counts)[rank] for name, rows in batch(counts).items()})
        for counts in calls * 2
    ]
    torch.save(results, folder / f"{rank}.pt")
    dist.destroy_process_group()


@pytest.mark.parametrize("world", WORLDS)
def test_ranks_agree_with_one(world, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    experts, calls = WORLDS[world]
    # The ranks then find their code in the cache.
    whole, *_ = (ws.load(experts_spec(experts=count), device=SIM) for count in [E, *experts])
    torch.multiprocessing.spawn(rank_main, (world, tmp_path), world)

    results = [
        torch.cat(parts) for parts in zip(*(torch.load(tmp_path / f"{rank}.pt") for rank in range(world)))
    ]
    for counts, y, again in zip(calls, results[: len(calls)], results[len(calls) :], strict=True):
        assert y.shape == (sum(counts), H)
        assert torch.equal(y, again)
        expected = whole(**batch(counts), **tensors(matrices()))["y"]
        for row, expected_row in zip(y.numpy(), expected.numpy(), strict=True):
            assert error(row, expected_row) < PLAIN_BOUND if expected_row.any() else not row.any()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (moe_spec(), "need an `experts` kernel"),
        (experts_spec("shared = { intermediate = 32 }"), "shared expert"),
    ],
    ids=["moe", "shared"],
)
def test_a_kernel_that_cannot_be_split_is_refused(spec, message):
    with pytest.raises(ws.BadArgument, match=message):
        ExpertParallel(ws.load(spec, device=SIM), {})
