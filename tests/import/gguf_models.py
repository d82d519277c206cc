"""Small models written by the `gguf` package, and what their layers compute."""

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
E, K = 8, 2
# Matrices of other types are zeros.
ENCODED = {Type[name] for name in ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "MXFP4"]}


def block(h=64, i=32, gate="f16", down=None, fused=False, shared=None, vectors=(), latent=None):
    """The tensors of one layer as name: (format, shape), slowest axis first."""
    inner, down = latent or h, down or gate
    tensors = {"ffn_gate_inp.weight": ("f32", (E, h)), "ffn_down_exps.weight": (down, (E, inner, i))}
    if fused:
        tensors["ffn_gate_up_exps.weight"] = (gate, (E, 2 * i, inner))
    for name in [] if fused else ["gate", "up"]:
        tensors[f"ffn_{name}_exps.weight"] = (gate, (E, i, inner))
    for name, shape in {"gate": (2 * i, h), "up": (2 * i, h), "down": (h, 2 * i)}.items() if shared else ():
        tensors[f"ffn_{name}_shexp.weight"] = (shared, shape)
    shapes = {
        "ffn_gate_exps.bias": (E, i),
        "ffn_up_exps.bias": (E, i),
        "ffn_down_exps.bias": (E, h),
        "ffn_gate_inp_shexp.weight": (h,),
        "ffn_gate_tid2eid.weight": (40, K),
    }
    shapes |= {name: (1,) for name in vectors if name.endswith(("shexp.scale", "shexp.input_scale"))}
    return tensors | {
        name: ("i32" if "tid2eid" in name else "f32", shapes.get(name, (E,))) for name in vectors
    }


def random_tensor(rng, kind, shape):
    """The stored array and its values."""
    if kind == Type.I32:
        return (rng.integers(0, E, shape, dtype=np.int32),) * 2
    values = (rng.standard_normal(shape) * 2 / np.sqrt(shape[-1])).astype(np.float32)
    if kind in (Type.Q4_K, Type.Q6_K):
        # The package decodes these but cannot encode them: random bits, with small f16 scales.
        size = gguf.GGML_QUANT_SIZES[kind][1]
        blocks = rng.integers(0, 256, (values.size // 256, size), dtype=np.uint8)
        blocks.view(np.float16)[:, [-1] if kind == Type.Q6_K else [0, 1]] = (
            [1e-4] if kind == Type.Q6_K else [4e-4, 3e-3]
        )
        stored = blocks.reshape(*shape[:-1], -1)
    elif kind == Type.NVFP4:
        # Four E4M3 scales from 1/16 to 1/8, then random codes.
        blocks = rng.integers(0, 256, (values.size // 64, 36), dtype=np.uint8)
        blocks[:, :4] = 0x18 + blocks[:, :4] % 8
        stored = blocks.reshape(*shape[:-1], -1)
    elif kind not in ENCODED:
        block_values, size = gguf.GGML_QUANT_SIZES[kind]
        return np.zeros((*shape[:-1], shape[-1] // block_values * size), np.uint8), np.zeros(shape)
    else:
        stored = gguf.quantize(values, kind)
    return stored, gguf.dequantize(stored, kind).astype(np.float64)


def write(path, architecture, blocks, keys=(), alignment=None, **options):
    """Writes `blocks`, which maps a layer to its tensors, and gives their values in the same form."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    writer.add_token_list([f"token{i}" for i in range(2000)])
    for name, value in ({"expert_count": E, "expert_used_count": K} | dict(keys)).items():
        adders = {
            bool: writer.add_bool,
            int: writer.add_uint32,
            float: writer.add_float32,
            str: writer.add_string,
        }
        if value is not None:
            full_name = name if name.startswith("general.") else f"{architecture}.{name}"
            adders.get(type(value), writer.add_array)(full_name, value)
    rng, values = np.random.default_rng(1), {}
    writer.add_tensor("blk.0.attn_norm.weight", np.ones(7, np.float32))
    for layer, tensors in blocks.items():
        for name, (type_name, shape) in tensors.items():
            kind = Type[type_name.upper()]
            stored, values.setdefault(layer, {})[name] = random_tensor(rng, kind, shape)
            writer.add_tensor(f"blk.{layer}.{name}", stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return values


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z):
    return np.exp(z) / np.exp(z).sum(-1, keepdims=True)


def swiglu(g, u):
    return g * sigmoid(g) * u


def expert(t, e, x, activation):
    def product(name, v):
        scale = t.get(f"ffn_{name}_exps.scale", np.ones(E))[e]
        return t[f"ffn_{name}_exps.weight"][e] @ v * scale + t.get(f"ffn_{name}_exps.bias", np.zeros(E))[e]

    fused = "ffn_gate_up_exps.weight" in t
    g, u = np.split(product("gate_up", x), 2) if fused else (product("gate", x), product("up", x))
    return product("down", activation(g, u))


def layer_output(t, x, score=softmax, activation=swiglu, scale=1):
    """The ids and y of a layer that renormalises, for the token ids 0, 1, 2 and so on."""
    scores = score(x @ t["ffn_gate_inp.weight"].T + t.get("ffn_gate_inp.bias", 0))
    best = np.argsort(-(scores + t.get("exp_probs_b.bias", 0)), axis=1)[:, :K]
    ids = t.get("ffn_gate_tid2eid.weight", best)[: len(x)]
    weights = np.take_along_axis(scores, ids, 1)
    weights *= scale / weights.sum(1, keepdims=True)
    y = np.array(
        [
            sum(w * expert(t, e, row, activation) for e, w in zip(*slots))
            for row, *slots in zip(x, ids, weights)
        ]
    )
    if "ffn_down_shexp.weight" in t:
        gate, up, down = (
            t[f"ffn_{name}_shexp.weight"].T * t.get(f"ffn_{name}_shexp.scale", 1)
            for name in ("gate", "up", "down")
        )
        mix = sigmoid(x @ t["ffn_gate_inp_shexp.weight"])[:, None] if "ffn_gate_inp_shexp.weight" in t else 1
        y += mix * (activation(x @ gate, x @ up) @ down)
    return ids, y
