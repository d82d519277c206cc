"""The router's reference against NumPy in f64, and against rows worked out by hand."""

import cref
import numpy as np
import pytest
from router_rows import HAND_MADE


def route(fields, logits, bias=None):
    tensors = {"logits": ("f32", cref.encode("f32", logits))}
    if bias is not None:
        tensors["bias"] = ("f32", cref.encode("f32", bias))
    result = cref.compute("router", fields, tensors)
    return result["ids"].astype(int), result["weights"]


def exact_scores(score, logits):
    if score == "softmax":
        terms = np.exp(logits - logits.max(1, keepdims=True))
        return terms / terms.sum(1, keepdims=True)
    return 1 / (1 + np.exp(-logits)) if score == "sigmoid" else np.sqrt(np.logaddexp(0, logits))


DIVISORS = [
    (False, lambda total: 1),
    (True, lambda total: total),
    ({"epsilon": 2**-10}, lambda total: total + 2**-10),
    ({"floor": 0.75}, lambda total: np.maximum(total, 0.75)),
]


@pytest.mark.parametrize(("renormalize", "divisor"), DIVISORS)
@pytest.mark.parametrize(("experts", "k"), [(5, 5), (64, 64), (385, 8), (4096, 64)])
@pytest.mark.parametrize("score", cref.SCORES)
def test_weights_are_within_the_bound(score, experts, k, renormalize, divisor):
    rng = np.random.default_rng(experts)
    rows = 100_000 // experts
    top = rng.uniform(-50, 60, (rows, 1))
    logits = cref.rounded("f32", top - rng.uniform(0, 29.99, (rows, experts)))
    fields = {"experts": experts, "k": k, "score": score, "renormalize": renormalize, "scale": 2.5}
    ids, weights = route(fields, logits)
    np.testing.assert_array_equal(ids, np.argsort(-logits, 1, kind="stable")[:, :k])
    chosen = np.take_along_axis(exact_scores(score, logits), ids, 1)
    np.testing.assert_allclose(weights, 2.5 * chosen / divisor(chosen.sum(1, keepdims=True)), 2e-6, 1e-37)


@pytest.mark.parametrize("rank", ["top2", "max"])
def test_groups_and_bias_choose_as_numpy_does(rank):
    rng = np.random.default_rng(2)
    logits, bias = (
        cref.rounded("f32", rng.normal(0, 2, (200, 96))),
        cref.rounded("f32", rng.normal(-1, 0.2, 96)),
    )
    selection = (exact_scores("sigmoid", logits) + bias).reshape(200, 8, 12)
    best = np.sort(selection, 2)[:, :, -2 if rank == "top2" else -1 :].sum(2)
    selection[best < np.sort(best, 1)[:, -3:-2]] = -np.inf
    fields = {"experts": 96, "k": 6, "score": "sigmoid", "groups": {"count": 8, "keep": 3, "score": rank}}
    np.testing.assert_array_equal(
        route(fields, logits, bias)[0], np.argsort(-selection.reshape(200, 96))[:, :6]
    )


def test_strata_equals_its_rule_with_the_real_exponential():
    logits = cref.decode("f32", cref.hard_logits("f32", 2400, 512))
    logits = logits[np.isfinite(logits).all(1)]
    terms = np.exp(logits - logits.max(1, keepdims=True))
    p = cref.rounded("f32", terms * cref.rounded("f32", 1 / terms.cumsum(1)[:, -1:]))
    order = np.argsort(-p, 1, kind="stable")[:, :10]
    chosen = np.take_along_axis(p, order, 1)
    ids, weights = route(
        {"experts": 512, "k": 10, "renormalize": {"floor": 2**-14}, "numerics": "strata"}, logits
    )
    np.testing.assert_array_equal(ids, order)
    np.testing.assert_array_equal(weights, cref.rounded("f32", chosen / chosen.cumsum(1)[:, -1:]))


@pytest.mark.parametrize("name", HAND_MADE)
def test_hand_made_rows(name):
    case = HAND_MADE[name]
    case.check(*route(case.fields, case.logits, case.bias))
