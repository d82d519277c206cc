"""A whole small random model of each family that `wavesmith import` knows."""

import sys
from pathlib import Path

import torch
from transformers import AutoModel

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("import", "oracle")]
import modelling
from model_families import FAMILIES

VOCABULARY = 64
SMALL = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
# Sizes outside the experts whose defaults do not suit a narrow model, or are slow.
MORE = {
    "gemma4": {"hidden_size_per_layer_input": 0},
}


def text_config(family):
    keys = FAMILIES[family][0]
    more = SMALL | MORE.get(family, {})
    keys = keys | ({"text_config": keys["text_config"] | more} if "text_config" in keys else more)
    return modelling.load_config(keys).get_text_config()


def tiny_model(family, **options):
    """With its sparse layers, by index. Their weights are large enough for the clamps to bite."""
    torch.manual_seed(0)
    model = AutoModel.from_config(text_config(family), **options).eval().requires_grad_(False)
    sparse = [
        (i, layer)
        for i, layer in enumerate(model.layers)
        if any(hasattr(m, "experts") for m in layer.modules())
    ]
    return model, {index: modelling.Layer(layer) for index, layer in sparse}
