"""The prelude's packed-byte primitives, on every pair of bytes in every place of a word."""

import numpy as np
import pytest
from kernel_rig import FAMILIES, Rig, distinct


def operands():
    """Five words a row. Each place of the first two runs through all pairs in an order of its own."""
    rng = np.random.default_rng(1)
    words = rng.integers(0, 256, (2**16, 5, 4), np.uint8)
    for place in range(4):
        words[:, 0, place], words[:, 1, place] = divmod(rng.permutation(2**16), 256)
    same = np.arange(256, dtype=np.uint8).repeat(20).reshape(256, 5, 4)
    return np.concatenate([words, same])


@pytest.mark.parametrize("target", distinct(FAMILIES))
def test_every_byte_value(target):
    words = operands()
    a, b, c = words[:, 0], words[:, 1], words[:, 2]
    rig = Rig("bytes", {}, target, program="tests/wavesmith-extended")
    results = rig.run(len(words), {"operands": words.reshape(-1, 20)}, "packed")["results"]
    got = results.astype("<i4").view(np.uint8).reshape(-1, 6, 4).swapaxes(0, 1)

    products = a.view(np.int8).astype("<i4") * b.view(np.int8)
    table = words[:, 1:].reshape(-1, 16)
    want = {
        "dot4": (products.sum(1, "<i4", keepdims=True) + c.view("<i4")).view(np.uint8),
        "equal": (a == b) * 255,
        "permute": np.take_along_axis(np.hstack([a, b]), c & 7, 1),
        "spread": a[:, :1] >> np.arange(4) & 1,
        "look up low nibbles": np.take_along_axis(table, a & 15, 1),
        "look up high nibbles": np.take_along_axis(table, a >> 4, 1),
    }
    for name, values in zip(want, got, strict=True):
        np.testing.assert_array_equal(values, want[name], name)
