"""The references of the safetensors formats against compressed-tensors and transformers, on random bits."""

import cref
import numpy as np
import pytest

pytestmark = [pytest.mark.full, pytest.mark.download]

ROWS, COLUMNS = 64, 512


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def random_bytes(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)


def decompress(layout, weights, **state):
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme

    scheme = QuantizationScheme(targets=["Linear"], weights=QuantizationArgs(**weights))
    state = {f"weight{suffix}": value for suffix, value in state.items()}
    state["weight"] = state.pop("weight_codes", None)
    return BaseCompressor.get_value_from_registry(layout).decompress(state, scheme)["weight"].double().numpy()


def assert_same_but_for_rounding(tensors, theirs, roundings, kind):
    """They compute in `kind`, whose range is shorter than ours."""
    ours = cref.dequantise(tensors)
    held = np.isfinite(cref.rounded(kind, ours)) | np.isnan(ours)
    assert held.mean() > 0.9
    smallest = 2.0**-24 if kind == "f16" else 2.0**-126
    np.testing.assert_allclose(ours[held], theirs[held], roundings * cref.describe(kind).rounding, smallest)


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize(("group", "scale_dtype"), [(128, "f16"), (64, "bf16"), (32, "f16")])
def test_int4_packed(torch, group, scale_dtype, zeros):
    from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32

    codes, scales = random_bytes(ROWS, COLUMNS // 2), random_bytes(ROWS, COLUMNS // group * 2)
    scales[:, 1::2] &= 0xEF  # no infinity
    tensors = {"w": ("int4_packed", codes), "w_scale": (scale_dtype, scales)}
    state = {
        "_packed": torch.from_numpy(codes).view(torch.int32),
        "_scale": torch.from_numpy(scales).view({"f16": torch.float16, "bf16": torch.bfloat16}[scale_dtype]),
        "_shape": torch.tensor([ROWS, COLUMNS]),
    }
    if zeros:
        points = random_bytes(ROWS, COLUMNS // group) & 15
        tensors["w_zero"] = ("u8", points)
        state["_zero_point"] = pack_to_int32(torch.from_numpy(points).to(torch.int8) - 8, 4, packed_dim=0)
    weights = {"num_bits": 4, "strategy": "group", "group_size": group, "symmetric": not zeros}
    assert_same_but_for_rounding(tensors, decompress("pack-quantized", weights, **state), 1, scale_dtype)


def test_mxfp4_planar(torch):
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    codes, scales = random_bytes(ROWS, COLUMNS // 2), random_bytes(ROWS, COLUMNS // 32)
    scales.flat[:256] = range(256)
    tensors = {"w": ("mxfp4_planar", codes), "w_scale": ("u8", scales)}
    blocks = torch.from_numpy(codes).view(1, ROWS, -1, 16)
    theirs = convert_moe_packed_tensors(blocks, torch.from_numpy(scales)[None], dtype=torch.float64)
    np.testing.assert_array_equal(cref.dequantise(tensors), theirs[0].T.numpy())

    scales[scales == 255] = 254  # which compressed-tensors reads as infinite
    weights = {"num_bits": 4, "type": "float", "strategy": "group", "group_size": 32}
    state = {"_packed": torch.from_numpy(codes), "_scale": torch.from_numpy(scales)}
    assert_same_but_for_rounding(tensors, decompress("mxfp4-pack-quantized", weights, **state), 1, "bf16")


def test_nvfp4_planar(torch):
    """compressed-tensors stores the reciprocal of our global scale."""
    codes, scales = random_bytes(ROWS, COLUMNS // 2), random_bytes(ROWS, COLUMNS // 16)
    scales.flat[:256] = range(256)
    tensors = {"w": ("nvfp4_planar", codes), "w_scale": ("u8", scales)}
    tensors["w_global"] = ("f32", cref.encode("f32", [1 / 512]))
    weights = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}
    state = {
        "_packed": torch.from_numpy(codes),
        "_scale": torch.from_numpy(scales).view(torch.float8_e4m3fn),
        "_global_scale": torch.tensor([512.0]),
    }
    assert_same_but_for_rounding(tensors, decompress("nvfp4-pack-quantized", weights, **state), 0, "bf16")


def test_fp8_channel(torch):
    codes, scales = random_bytes(ROWS, COLUMNS), cref.random("f32", (ROWS,), 0.01, 1)
    tensors = {"w": ("fp8_channel", codes), "w_scale": ("f32", scales)}
    state = {
        "_codes": torch.from_numpy(codes).view(torch.float8_e4m3fn),
        "_scale": torch.from_numpy(scales).view(torch.float32)[:, None],
    }
    weights = {"num_bits": 8, "type": "float", "strategy": "channel"}
    assert_same_but_for_rounding(tensors, decompress("float-quantized", weights, **state), 1, "f32")
