"""Rows that routers get wrong, with results worked out by hand. The reference and the kernels both meet them."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np


@dataclass(frozen=True)
class Rows:
    fields: dict
    logits: list
    ids: list
    weights: list | None = None
    bias: list | None = None

    def check(self, ids, weights):
        """Takes any number of copies of the rows, the last of which may be cut short."""
        np.testing.assert_array_equal(ids, np.resize(self.ids, ids.shape))
        if self.weights is not None:
            np.testing.assert_allclose(weights, np.resize(self.weights, weights.shape), 3e-6)


def _negative_groups(rank, ids):
    groups = {"count": 4, "keep": 2, "score": rank}
    fields = {"experts": 8, "k": 3, "score": "sigmoid", "select_bias": True, "groups": groups}
    return Rows(fields, [[0] * 8], [ids], [[0.5] * 3], [-3, -3, -1, -1.5, -0.75, -4, -1.25, -1.125])


HAND_MADE = {
    "nan_and_infinity": Rows(
        {"experts": 5, "k": 2, "renormalize": True},
        [[nan] * 5, [nan, 1, nan, 2, 0], [0, inf, -inf, inf, 1], [-inf, nan, -inf, 7, nan]],
        [[0, 1], [3, 1], [1, 3], [3, 0]],
        [[0, 0], [0.7310586, 0.2689414], [0.5, 0.5], [1, 0]],
    ),
    "saturated_scores_and_zeros": Rows(
        {"experts": 5, "k": 3, "score": "sigmoid"},
        [[20, 35, 25, 40, 30], [-0.0, 0, -0.0, 0, 0]],
        [[3, 1, 4], [0, 1, 2]],
    ),
    "negative_groups_top2": _negative_groups("top2", [2, 7, 6]),
    "negative_groups_max": _negative_groups("max", [4, 2, 3]),
    "zero_over_zero": Rows(
        {"experts": 4, "k": 2, "score": "sigmoid", "select_bias": True, "renormalize": True},
        [[5, -800, 5, -800]],
        [[3, 1]],
        [[0, 0]],
        [0, 3, 0, 4],
    ),
    "nan_selection_ranks_last": Rows(
        {"experts": 4, "k": 4, "score": "sigmoid", "select_bias": True},
        [[0, 0, 0, 0]],
        [[3, 1, 0, 2]],
        [[0.5] * 4],
        [nan, -inf, nan, -1],
    ),
    "odd_expert_count": Rows(
        {"experts": 385, "k": 5}, [[i / 64 - 8 for i in range(385)]], [[384, 383, 382, 381, 380]]
    ),
    "across_waves": Rows(
        {"experts": 96, "k": 4, "renormalize": True},
        [[{31: 1, 32: 2, 63: 3, 64: 4}.get(i, 0) for i in range(96)]],
        [[64, 63, 32, 31]],
        [[0.6439143, 0.2368828, 0.0871443, 0.0320586]],
    ),
}
