"""The references of the types and formats, against the gguf package and NumPy."""

import cref
import gguf
import numpy as np
import pytest

NOT_IN_GGUF = ["q1_0", "q2_0"]


def every_code(size):
    return np.arange(256**size, dtype=f"<u{size}").view(np.uint8)


@pytest.mark.parametrize("name", [name for name in cref.GGML_FORMATS if name not in NOT_IN_GGUF])
def test_format_equals_gguf_on_random_bits(name):
    kind = gguf.GGMLQuantizationType[name.upper()]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    assert (cref.describe(name).values, cref.describe(name).bytes) == (values, size)
    blocks = np.random.default_rng(1).integers(0, 256, (4096, size), np.uint8)
    with np.errstate(all="ignore"):
        theirs = gguf.dequantize(blocks, kind)
        ours = cref.decode(name, blocks).astype(np.float32)
    assert np.isfinite(theirs).mean() > 0.9
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("name", "levels"), [("q1_0", [-1, 1]), ("q2_0", [-1, 0, 1, 2])])
def test_formats_that_gguf_lacks(name, levels):
    blocks, width = np.random.default_rng(1).integers(0, 256, (4096, 18), np.uint8), len(levels) // 2
    codes = np.unpackbits(blocks[:, 2:], 1, bitorder="little").reshape(4096, -1, width) @ 2 ** np.arange(
        width
    )
    with np.errstate(all="ignore"):
        want = blocks[:, :2].copy().view(np.float16) * np.array(levels, float)[codes]
    np.testing.assert_array_equal(cref.decode(name, blocks), want)


@pytest.mark.parametrize(
    ("name", "bias", "nans", "largest"), [("fp8", 7, [0x7F, 0xFF], 448), ("fp8_fnuz", 8, [0x80], 240)]
)
def test_every_fp8_code(name, bias, nans, largest):
    code = np.arange(256)
    exponent, fraction = code >> 3 & 15, (code & 7) / 8
    want = (-1.0) ** (code >> 7) * np.where(exponent, 1 + fraction, 2 * fraction) * 2.0 ** (exponent - bias)
    want[nans] = np.nan
    np.testing.assert_array_equal(cref.decode(name, every_code(1)), want)
    assert np.nanmax(want) == largest


def test_fp8_block_is_ocp():
    np.testing.assert_array_equal(cref.decode("fp8_block", every_code(1)), cref.decode("fp8", every_code(1)))


@pytest.mark.parametrize("name", ["f16", "bf16", "fp8", "fp8_fnuz"])
def test_encoding_rounds_to_nearest_even(name):
    size = cref.describe(name).bytes
    values = cref.decode(name, every_code(size))[: 256**size // 2]
    values = values[np.isfinite(values)]
    codes, middle = np.arange(len(values)), (values[:-1] + values[1:]) / 2

    def encoded(numbers):
        return cref.encode(name, numbers).view(f"<u{size}")

    np.testing.assert_array_equal(encoded(values), codes)
    np.testing.assert_array_equal(encoded(np.nextafter(middle, 0)), codes[:-1])
    np.testing.assert_array_equal(encoded(np.nextafter(middle, np.inf)), codes[1:])
    np.testing.assert_array_equal(encoded(middle), (codes[:-1] + 1) // 2 * 2)
    np.testing.assert_array_equal(cref.rounded(name, -values), -values)


def test_f16_overflows_as_numpy_does():
    values = np.array([65519.9, 65520, 1e300, -1e5, np.inf, np.nan, -0.0, 1e-300])
    with np.errstate(over="ignore"):
        assert cref.encode("f16", values).tobytes() == values.astype(np.float16).tobytes()


@pytest.mark.parametrize("global_scales", [False, True])
@pytest.mark.parametrize("name", cref.FORMATS)
def test_random_matrices_are_seeded_centred_and_of_the_size_asked(name, global_scales):
    def draw(seed):
        return cref.dequantise(
            cref.random_matrix(name, (16, 2, 2048), 0.02, seed, global_scales=global_scales)
        )

    values = draw(5)
    assert 0.6 < values.std() / 0.02 < 1.5
    assert abs(values.mean()) / 0.02 < 0.05
    assert np.array_equal(values, draw(5))
    assert not np.array_equal(values, draw(6))


@pytest.mark.parametrize("name", cref.FORMATS[3:])
def test_every_bit_of_a_block_is_drawn(name):
    info = cref.describe(name)
    sizes = 2.0 ** np.arange(-12, 18)
    blocks = np.concatenate(
        [cref.random(name, (64, info.values), rms, seed) for seed, rms in enumerate(sizes)]
    )
    share = np.unpackbits(blocks, 1).mean(0)
    assert 0 < share.min() <= share.max() < 1


def test_overlapping_experts_are_filled_whole():
    rows = np.zeros((5 + 2 * 3, 64), np.uint8)
    experts = np.lib.stride_tricks.as_strided(rows, (4, 5, 64), (2 * 64, 64, 1))
    cref.fill_matrix({"w": ("f32", experts)}, "w", 1, 1)
    assert cref.decode("f32", rows).all()


def test_hard_logits_hold_every_kind_of_row():
    rows = cref.decode("f32", cref.hard_logits("f32", 24, 512))
    plain = rows[np.isfinite(rows).all(1)]
    assert {0, 2, 80} <= set(np.round(plain.std(1) / 2) * 2) | set(np.round(plain.std(1), -1))
    assert any((row * 4 % 1 == 0).all() and row.std() > 1 for row in plain)
    assert (np.isnan(rows).sum(1) == 1).any()
    assert np.isposinf(rows).any()
    assert np.isneginf(rows).any()
