"""Specs and inputs of small layers."""

import binding
import cref
import numpy as np
from kernel_rig import Rig, assert_within, pooled

# Gate, up and down. The first has no quantised matrix, so that the tighter bound applies.
TRIPLES = [
    ("f32", "f16", "bf16"),
    ("iq2_xxs", "q3_k", "q2_k"),
    ("q4_k", "q5_k", "q6_k"),
    ("q8_0", "q4_1", "q5_0"),
    ("mxfp4", "iq4_xs", "fp8_block"),
    ("q4_0", "iq4_nl", "q5_1"),
]
PLANES = ["", "_scale", "_zero", "_global"]


def layer(gate, up=None, down=None, **fields):
    formats = {"gate": gate, "up": up or gate, "down": down or gate}
    if fields.get("activation") == "relu2":
        del formats["gate"]
    counts = {} if "router" in fields else {"experts": 4, "k": 2}
    fields = counts | {"hidden": 256, "intermediate": 256} | fields
    return fields | {"formats": formats | fields.get("formats", {})}


def bound(rig):
    return (
        1e-2
        if all(info.type in ("f32", "f16", "bf16", "i32", "i64") for info in rig.infos.values())
        else 2.5e-2
    )


def random_matrix(rig, name, rms, seed):
    """The bytes of a matrix and of its planes."""
    infos = [rig.infos[name + suffix] for suffix in PLANES if name + suffix in rig.infos]
    tensors = {
        info.name: (info.type, np.empty((*info.shape[:-1], info.row_bytes), np.uint8)) for info in infos
    }
    cref.fill_matrix(tensors, name, rms, seed)
    return {plane: data for plane, (_, data) in tensors.items()}


def random_inputs(rig, tokens, gain=1):
    """Gate and up give values of about `gain`. Every id is valid, and some repeat."""
    rng, inputs = np.random.default_rng(7), {}
    for seed, (name, info) in enumerate(rig.infos.items()):
        shape = info.shape_at(tokens)
        size = gain if name.endswith(("gate", "up")) else 2 if name == "router" else 1
        if info.role != binding.INPUT or name in inputs:
            continue
        if name == "ids":
            inputs[name] = rng.integers(0, rig.infos["up"].shape[0], shape)
        elif name in ("weights", "expert_scale"):
            inputs[name] = rng.uniform(0.25, 1.25, shape)
        elif name.endswith("bias") or rig.per_token(name):
            inputs[name] = cref.rounded(info.type, rng.normal(0, 0.1 if name == "bias" else 1, shape))
        else:
            inputs |= random_matrix(rig, name, size / np.sqrt(shape[-1]), seed)
    return inputs


def check_layer(rig, tokens, layout="aligned", gain=1, beta=0, first_expert=0):
    """Holds calls of `tokens` rows to the reference, and gives both results."""
    rows = pooled(tokens)
    inputs = random_inputs(rig, rows, gain)
    want = rig.reference(rows, inputs, first_expert)
    if beta:
        start = np.random.default_rng(8).normal(0, want["y"].std(), want["y"].shape)
        inputs["y"] = cref.rounded(rig.infos["y"].type, start)
        want["y"] += beta * inputs["y"]
    got = rig.run_pooled(tokens, inputs, layout, beta=beta, first_expert=first_expert)
    assert_within(got["y"], want["y"], bound(rig))
    return got, want


class LayerU:
    """Every gate and up weight is 1/256, and every down weight of expert e is (e + 1)/256. So for a row
    filled with c, expert e gives (e + 1) c² sigmoid(c) in every column."""

    def __init__(self, target, name="q8_0", **fields):
        self.rig = Rig("experts", layer(name, **fields), target)
        sizes = {"gate": np.ones(4) / 256, "up": np.ones(4) / 256, "down": np.arange(1, 5) / 256}
        self.weights = {matrix: self._filled(name, values) for matrix, values in sizes.items()}

    @staticmethod
    def _filled(name, values):
        if name != "q8_0":
            return values[:, None, None]
        blocks = np.ones((4, 256, 8, 34), np.uint8)
        blocks[..., :2] = cref.encode("f16", values[:, None])[:, None, None]
        return blocks.reshape(4, 256, -1)

    def check(self, tokens, want, c=1, ids=(0, -1), weights=1, layout="aligned"):
        y = self.rig.run(tokens, self.weights | {"x": c, "ids": ids, "weights": weights}, layout)["y"]
        np.testing.assert_allclose(y, np.broadcast_to(want, y.shape), bound(self.rig), equal_nan=False)
