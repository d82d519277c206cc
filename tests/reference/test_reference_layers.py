"""The references of gemm, experts and moe against the same formulas in NumPy."""

import cref
import numpy as np
import pytest

EXPERTS, HIDDEN, WIDTH, TOKENS, LIMIT = 3, 12, 7, 9, 1.5


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def oai(g, u, limit):
    return np.minimum(g, limit) * sigmoid(1.702 * np.minimum(g, limit)) * (u.clip(-limit, limit) + 1)


ACTIVATIONS = {
    "swiglu": lambda g, u, _: g * sigmoid(g) * u,
    "geglu": lambda g, u, _: g / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (g + 0.044715 * g**3))) * u,
    "relu2": lambda g, u, _: np.maximum(u, 0) ** 2,
    "swiglu_clamp": lambda g, u, at: np.minimum(g, at) * sigmoid(np.minimum(g, at)) * u.clip(-at, at),
    "swiglu_late_clamp": lambda g, u, at: np.minimum(g * sigmoid(g), at) * u.clip(-at, at),
    "swiglu_oai": oai,
    "situ": lambda g, u, _: 100 * np.tanh(g / 4) * sigmoid(g) * np.tanh(u / 25),
}


def draw(**shapes):
    rng = np.random.default_rng(3)
    return {name: cref.rounded("f32", rng.normal(0, 1, shape)) for name, shape in shapes.items()}


def as_f32(values):
    return {name: ("f32", cref.encode("f32", value)) for name, value in values.items()}


def layer():
    shapes = {"x": (TOKENS, HIDDEN), "expert_scale": (EXPERTS,), "shared_mix": (HIDDEN,)}
    for name, shape in {"gate": (WIDTH, HIDDEN), "up": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}.items():
        shapes |= {name: (EXPERTS, *shape), f"{name}_bias": (EXPERTS, shape[0]), f"shared_{name}": shape}
    return draw(**shapes, router=(EXPERTS, 5), router_x=(TOKENS, 5), logit_bias=(EXPERTS,))


def numpy_layer(v, activation, on_input, ids, weights):
    act, y = ACTIVATIONS[activation], []
    for x, slots, slot_weights in zip(v["x"], ids.astype(int), weights, strict=True):
        shared = v["shared_down"] @ act(v["shared_gate"] @ x, v["shared_up"] @ x, 2 * LIMIT)
        y.append(sigmoid(v["shared_mix"] @ x) * shared)
        for e, weight in zip(slots, slot_weights, strict=True):
            if 0 <= e < EXPERTS:
                before, after = (weight * v["expert_scale"][e], 1)[:: 1 if on_input else -1]
                g, u = (v[name][e] @ (before * x) + v[f"{name}_bias"][e] for name in ("gate", "up"))
                y[-1] += after * (v["down"][e] @ act(g, u, LIMIT) + v["down_bias"][e])
    return np.array(y)


def fields_of(activation, apply_weights="output"):
    fields = {"hidden": HIDDEN, "activation": activation, "apply_weights": apply_weights}
    return fields | {"limit": LIMIT, "shared": {"limit": 2 * LIMIT}}


@pytest.mark.parametrize("apply_weights", ["output", "input"])
@pytest.mark.parametrize("activation", cref.ACTIVATIONS)
def test_experts_with_every_field(activation, apply_weights):
    values = layer() | draw(weights=(TOKENS, 4))
    ids = np.random.default_rng(4).integers(-1, EXPERTS + 2, (TOKENS, 4))
    tensors = as_f32(values) | {"ids": ("i32", cref.encode("i32", ids))}
    got = cref.compute("experts", fields_of(activation, apply_weights) | {"k": 4}, tensors, first_expert=1)
    want = numpy_layer(values, activation, apply_weights == "input", ids - 1, values["weights"])
    np.testing.assert_allclose(got["y"], want, 1e-9, 1e-9)


def test_moe_routes_its_own_input():
    values = layer()
    fields = fields_of("swiglu") | {"router": {"experts": EXPERTS, "k": 2, "score": "sigmoid"}}
    got = cref.compute("moe", fields, as_f32(values))
    logits = values["router_x"] @ values["router"].T + values["logit_bias"]
    np.testing.assert_array_equal(got["ids"], np.argsort(-logits)[:, :2])
    np.testing.assert_allclose(got["weights"], sigmoid(-np.sort(-logits)[:, :2]), 2e-6)
    np.testing.assert_allclose(
        got["y"], numpy_layer(values, "swiglu", False, got["ids"], got["weights"]), 1e-9
    )


def test_block_scales_cover_part_blocks():
    values, codes = draw(x=(3, 300), w_scale=(2, 3)), cref.random("fp8_block", (130, 300), 1, 1)
    w = cref.decode("fp8", codes) * np.kron(values["w_scale"], np.ones((128, 128)))[:130, :300]
    got = cref.compute("gemm", {"n": 130}, as_f32(values) | {"w": ("fp8_block", codes)})
    np.testing.assert_allclose(got["y"], values["x"] @ w.T, 1e-9)


E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def numpy_weights(kind, tensors):
    planes = {name: cref.decode(*tensor) for name, tensor in tensors.items()}
    codes = tensors["w"][1]
    nibbles = np.stack([codes & 15, codes >> 4], -1).reshape(*codes.shape[:-1], -1)

    def spread(plane):
        return np.repeat(plane, nibbles.shape[-1] // plane.shape[-1], -1)

    if kind == "int4_packed":
        return (nibbles - spread(planes.get("w_zero", np.array([8.0])))) * spread(planes["w_scale"])
    if kind == "mxfp4_planar":
        return E2M1[nibbles] * spread(2 ** (planes["w_scale"] - 127))
    if kind == "nvfp4_planar":
        return E2M1[nibbles] * spread(cref.decode("fp8", tensors["w_scale"][1]))
    return planes["w"] * planes["w_scale"][..., None] if kind == "fp8_channel" else planes["w"]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("int4_packed", {}),
        ("int4_packed", {"group": 32, "zeros": True, "scale_dtype": "bf16"}),
        ("mxfp4_planar", {}),
        ("nvfp4_planar", {}),
        ("fp8_channel", {}),
        ("nvfp4", {}),
    ],
)
def test_planes_and_globals(kind, fields):
    tensors = cref.random_matrix(kind, (EXPERTS, 5, 256), 1, 1, global_scales=True, **fields)
    want = numpy_weights(kind, tensors) * cref.decode(*tensors["w_global"])[:, None, None]
    np.testing.assert_array_equal(cref.dequantise(tensors), want)

    dense, values = cref.random_matrix(kind, (5, 256), 1, 1, global_scales=True, **fields), draw(x=(3, 256))
    w = numpy_weights(kind, dense) * cref.decode(*dense["w_global"])
    got = cref.compute("gemm", {"n": 5}, as_f32(values) | dense)
    np.testing.assert_allclose(got["y"], values["x"] @ w.T, 1e-9)


def test_globals_come_before_biases_and_absent_experts_add_nothing():
    values = layer() | draw(weights=(TOKENS, 4))
    ids = np.random.default_rng(4).integers(0, EXPERTS, (TOKENS, 4))
    factors = {"gate": [2, 3, 4], "up": [5, -1, 0.5], "down": [3, 7, 9], "shared_up": [0.25]}
    tensors = as_f32(values | {f"{name}_global": np.array(factor) for name, factor in factors.items()})
    tensors["ids"] = ("i32", cref.encode("i32", ids))
    got = cref.compute("experts", fields_of("swiglu") | {"k": 4}, tensors, absent=np.arange(EXPERTS) == 1)
    for name, factor in factors.items():
        values[name] = (values[name].T * factor).T
    want = numpy_layer(values, "swiglu", False, np.where(ids == 1, -1, ids), values["weights"])
    np.testing.assert_allclose(got["y"], want, 1e-9, 1e-9)
