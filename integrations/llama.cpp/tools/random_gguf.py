"""Writes GGUF models with random weights, quantised by ggml itself."""

import ctypes
import functools
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

Key = bool | int | float | list[int] | list[float]
Shape = tuple[int, ...]  # slowest axis first

# A larger matrix draws its rows from this many, so that gigabytes take seconds.
DISTINCT_ROWS = 4096


@functools.cache
def ggml(folder: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(folder / "libggml-base.so"))
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    library.ggml_quantize_chunk.argtypes = [ctypes.c_int, pointer, pointer, count, count, count, pointer]
    library.ggml_quantize_chunk.restype = ctypes.c_size_t
    return library


def ggml_type(form: str) -> gguf.GGMLQuantizationType:
    return gguf.GGMLQuantizationType[form.upper()]


def row_bytes(form: str, columns: int) -> int:
    values, size = gguf.GGML_QUANT_SIZES[ggml_type(form)]
    return columns // values * size


def quantise(folder: Path, values: NDArray[np.float32], form: str) -> NDArray[np.uint8]:
    rows, columns = values.shape
    blocks = np.empty((rows, row_bytes(form, columns)), np.uint8)
    importance = np.ones(columns, np.float32)
    written = ggml(folder).ggml_quantize_chunk(
        ggml_type(form), values.ctypes.data, blocks.ctypes.data, 0, rows, columns, importance.ctypes.data
    )
    assert written == blocks.nbytes, f"gguf and ggml disagree about {form}"
    return blocks


def random_values(name: str, rows: int, columns: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Sized so that every part of a layer shows in the logits, and nothing overflows."""
    noise = rng.standard_normal((rows, columns), np.float32)
    if name.endswith(("ssm_a", "ssm_a.weight")):
        return -np.abs(noise)
    if re.search(r"^rope|\.scale$|(norm|norm_1|norm_2|output_scale)\.weight$", name):
        return np.exp(noise / 4)
    if name.endswith(".bias"):
        return noise / np.float32(4)
    if name.startswith("token_embd"):
        return noise
    # Attention averages over tokens, and at full size would send them all to the same experts.
    gain = 0.25 if "attn_output" in name else 1.0
    return noise * np.float32(gain / math.sqrt(columns))


def start_model(path: Path, architecture: str, keys: Mapping[str, Key]) -> gguf.GGUFWriter:
    """The model has llama.cpp's tokenizer for tests, whose tokens mean nothing."""
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_tokenizer_model("test")
    words = keys["vocab_size"]
    assert isinstance(words, int)
    writer.add_token_list([f"<{word}>" for word in range(words)])
    kinds = {
        bool: gguf.GGUFValueType.BOOL,
        int: gguf.GGUFValueType.UINT32,
        float: gguf.GGUFValueType.FLOAT32,
    }
    for name, value in keys.items():
        if isinstance(value, list):
            writer.add_array(f"{architecture}.{name}", value)
        else:
            writer.add_key_value(f"{architecture}.{name}", value, kinds[type(value)])
    return writer


def write_model(
    writer: gguf.GGUFWriter, shapes: Mapping[str, Shape], format_of: Callable[[str], str], folder: Path
) -> None:
    """`folder` holds ggml's libraries. A tensor of format "i32" is a table of expert ids."""
    rng = np.random.default_rng(0)
    pools: dict[tuple[str, str, int], NDArray[np.uint8]] = {}

    def blocks(name: str, rows: int, columns: int) -> NDArray[np.uint8]:
        form = format_of(name)
        if form == "i32":
            return rng.integers(0, columns + 1, (rows, columns), np.int32).view(np.uint8)
        # Layers share a pool, unless it is quick to make.
        kind = (re.sub(r"^blk\.\d+", "", name), form, columns)
        if kind not in pools or form == "f32":
            values = random_values(name, min(rows, DISTINCT_ROWS), columns, rng)
            pools[kind] = quantise(folder, values, form)
        return pools[kind][rng.permutation(rows) % len(pools[kind])]

    for name, shape in shapes.items():
        size = math.prod(shape[:-1]) * row_bytes(format_of(name), shape[-1])
        writer.add_tensor_info(name, shape, np.dtype(np.float32), size, ggml_type(format_of(name)))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, shape in shapes.items():
        writer.write_tensor_data(blocks(name, math.prod(shape[:-1]), shape[-1]))
    writer.close()
