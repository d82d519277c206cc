"""A whole small random model of each family that `wavesmith import` knows."""

import sys
from pathlib import Path

import torch
from transformers import AutoModel, Qwen3OmniMoeThinkerTextModel

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("import", "oracle")]
import modelling
from model_families import FAMILIES

VOCABULARY = 64
SMALL = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
# Sizes outside the experts whose defaults do not suit a narrow model, or are slow.
INDEXER = {"n_heads": 2, "kv_heads": 1, "head_dim": 64, "budget": 64, "compress_ratio": 2}
MORE = {
    "gemma4": {"hidden_size_per_layer_input": 0},
    "glm4v_moe": {"head_dim": 128},
    "mimo_v2_flash": {"num_key_value_heads": 2},
    "qwen4_exp": {f"indexer_{name}": size for name, size in INDEXER.items()},
}


def text_config(family):
    config = modelling.load_config(FAMILIES[family][0]).get_text_config()
    config.update(SMALL | MORE.get(family, {}))
    return config


def tiny_model(family, **options):
    """With its sparse layers, by index. Their weights are large enough for the clamps to bite."""
    torch.manual_seed(0)
    make = Qwen3OmniMoeThinkerTextModel._from_config if family == "qwen3_omni_moe" else AutoModel.from_config
    model = make(text_config(family), **options).eval().requires_grad_(False)
    sparse = [
        (i, layer)
        for i, layer in enumerate(model.layers)
        if any(hasattr(m, "experts") for m in layer.modules())
    ]
    return model, {index: modelling.Layer(layer) for index, layer in sparse}
