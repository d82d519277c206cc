"""Kernels run in `sim`, or on the GPU that WAVESMITH_TEST_DEVICE names."""

import os

import numpy as np

DEVICE = os.environ.get("WAVESMITH_TEST_DEVICE", "sim:gfx1100")
PLAIN_BOUND, QUANTISED_BOUND = 1e-2, 2.5e-2

H, WIDTH, E, K = 64, 32, 6, 2
ROUTER = 'router "route" { experts = 8, k = 2, renormalize = true }'
SIZES = f"hidden = {H}, intermediate = {WIDTH}"


def experts_spec(fields="", experts=E):
    return f'experts "experts" {{ experts = {experts}, k = {K}, {SIZES}, {fields} }}'


def moe_spec(fields=""):
    return f'moe "layer" {{ router = {{ experts = {E}, k = {K}, renormalize = true }}, {SIZES}, {fields} }}'


def normal(seed, *shape, size=1.0):
    return (np.random.default_rng(seed).standard_normal(shape) * size).astype(np.float32)


def matrices():
    shapes = {"gate": (WIDTH, H), "up": (WIDTH, H), "down": (H, WIDTH)}
    return {name: normal(seed, E, *shape, size=0.2) for seed, (name, shape) in enumerate(shapes.items())}


def route(logits, k=K):
    """Softmax over the best k."""
    ids = np.argsort(-logits, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(logits.astype(np.float64), ids, axis=1)
    scores = np.exp(best - best[:, :1])
    return ids.astype(np.int32), (scores / scores.sum(axis=1, keepdims=True)).astype(np.float32)


def routed_tokens(tokens, seed=7):
    ids, weights = route(normal(seed + 1, tokens, E))
    return {"x": normal(seed, tokens, H), "ids": ids, "weights": weights}


def swiglu_experts(x, ids, weights, gate, up, down):
    """In f64. An id that is no expert's is skipped."""
    y = np.zeros(x.shape)
    for expert in range(len(up)):
        tokens, slots = np.nonzero(ids == expert)
        if len(tokens):
            g, u = (x[tokens].astype(np.float64) @ matrix[expert].T for matrix in (gate, up))
            hidden = g * (1 + np.tanh(g / 2)) / 2 * u
            np.add.at(y, tokens, weights[tokens, slots, None] * (hidden @ down[expert].T))
    return y


def token_errors(y, expected):
    return np.linalg.norm(y - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


def error(y, expected):
    assert y.shape == expected.shape
    return np.linalg.norm(y - expected) / np.linalg.norm(expected)
