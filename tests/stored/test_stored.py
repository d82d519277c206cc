"""A bundle and tuning files of real kernels, which release 0.1.0 wrote. Never edit or rebuild them."""

import json
import lzma
import re
import shutil
from pathlib import Path

import gguf
import numpy as np
import pytest

STORED = Path(__file__).parent
CHIPS = ["gfx906", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "sm_90"]
Q8_0, Q4_K = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.Q4_K


def stored(name):
    data = (STORED / name).read_bytes()
    return lzma.decompress(data) if name.endswith(".xz") else data


@pytest.fixture
def simulate(wavesmith, tmp_path):
    (tmp_path / "old.wsb").write_bytes(stored("kernels1.wsb.xz"))

    def run(kernel, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        files = [f"{name}={name}.npy" for name in arrays]
        wavesmith("run", "old.wsb", kernel, "--device", "sim:gfx1100", "-o", "out", *files, cwd=tmp_path)
        return {path.stem: np.load(path) for path in (tmp_path / "out").iterdir()}

    return run


def assert_near(result, expected, bound):
    assert result.shape == expected.shape
    assert np.all(np.linalg.norm(result - expected, axis=1) <= bound * np.linalg.norm(expected, axis=1))


def random_experts(random, kind):
    """The blocks of four matrices of 256 by 256, and their values."""
    if kind == Q8_0:
        blocks = gguf.quantize(random.normal(0, 1 / 16, (4, 256, 256)).astype(np.float32), kind)
    else:
        blocks = random.integers(0, 256, (4, 256, 144), np.uint8)
        blocks[..., :4] = np.float16([2**-12, 7.5 * 2**-12]).view(np.uint8)
    return blocks, gguf.dequantize(blocks, kind)


def mlp(x, ids, weights, gate, up, down):
    g, u = (np.einsum("tkoi,ti->tko", matrix[ids], x) for matrix in (gate, up))
    return np.einsum("tk,tkoi,tki->to", weights, down[ids], g / (1 + np.exp(-g)) * u)


@pytest.mark.parametrize("tokens", [1, 40])
def test_the_stored_gemm_runs(simulate, tokens):
    random = np.random.default_rng(tokens)
    x, w = (random.normal(size=(rows, 256)).astype(np.float16) for rows in (tokens, 48))
    assert_near(simulate("proj", x=x, w=w)["y"], x.astype(float) @ w.astype(float).T, 1e-4)


@pytest.mark.parametrize("tokens", [1, 40])
def test_the_stored_experts_run(simulate, tokens):
    random = np.random.default_rng(tokens)
    x, weights = random.normal(size=(tokens, 256)).astype(np.float32), random.random((tokens, 2), np.float32)
    ids = np.int32([random.permutation(4)[:2] for _ in range(tokens)])
    blocks, values = zip(*(random_experts(random, Q8_0) for _ in range(3)), strict=True)
    out = simulate("mlp", x=x, ids=ids, weights=weights, gate=blocks[0], up=blocks[1], down=blocks[2])
    assert_near(out["y"], mlp(x, ids, weights, *values), 3e-2)


@pytest.mark.parametrize("tokens", [1, 40])
def test_the_stored_layer_runs(simulate, tokens):
    random = np.random.default_rng(tokens)
    x, router = (random.normal(size=(rows, 256)).astype(np.float32) for rows in (tokens, 4))
    router /= 16
    blocks, values = zip(*(random_experts(random, kind) for kind in (Q4_K, Q4_K, Q8_0)), strict=True)
    out = simulate("layer", x=x, router=router, gate=blocks[0], up=blocks[1], down=blocks[2])
    logits = x.astype(float) @ router.T
    ids = np.argsort(-logits)[:, :2]
    weights = np.exp(np.take_along_axis(logits, ids, 1))
    assert out["ids"].tolist() == ids.tolist()
    assert_near(out["y"], mlp(x, ids, weights / weights.sum(1, keepdims=True), *values), 3e-2)


def numbers(pattern, keys, body):
    found = re.search(pattern, body)
    return dict(zip(keys.split(), map(int, re.findall(r"\d+", found[1])), strict=True)) if found else {}


def schedule_in(source, kernel, tunable, wave):
    """The numbers that the tunable's entry point was generated with, by the keys of a tuning file."""
    entry = re.search(
        rf"^WS_KERNEL\((\d+), \d+\) void {kernel}_(?:routed_)?{tunable}\((.*?)^}}",
        source,
        re.MULTILINE | re.DOTALL,
    )
    assert entry, f"{kernel} has no entry point for {tunable}"
    body = entry[2]
    dots = numbers(r"ws_dot_rows<Piece, (\d+, \d+, \d+)", "lanes rows passes", body)
    return {
        "waves": int(entry[1]) // wave,
        "direct": int("ws_direct_tile<" in body),
        **dots,
        **({"wave_rows": dots["rows"] * dots["passes"] * wave // dots["lanes"]} if dots else {}),
        **numbers(r"WAVE_ROWS = (\d+), SPLIT", "rows", body),
        **numbers(r"\b(M = \d+, N = \d+)", "m n", body),
        **numbers(r"\bSPLIT = (\d+)", "split", body),
        **numbers(r"ws_staged_tile<.*?((?:, \d+){9})>", "bytes m n k _ _ _ _ buffers", body),
        **numbers(r"ws_direct_tile<.*?((?:, \d+){3})(?:, \d+)*> Tile", "m n k", body),
    }


@pytest.fixture
def generate(wavesmith, tmp_path):
    def run(spec, chip, *flags):
        shutil.copy(STORED / spec, tmp_path)
        flags += ("--target", chip, "--sources-only", "--bundle-only")
        assert not wavesmith("build", spec, "-o", "out", *flags, cwd=tmp_path).stderr
        return {path.stem: path.read_text() for path in (tmp_path / "out" / chip).glob("*.hip")}

    return run


def entries_for(chip, name, folder):
    (folder / "old.json").write_bytes(stored(name))
    entries = [entry for entry in json.loads(stored(name))["entries"] if entry["target"] == chip]
    assert entries
    return entries


@pytest.mark.parametrize(
    ("spec", "tuning", "chip"),
    [
        ("kernels1.lua", "kernels1.tuning.json", "gfx1100"),
        *(("tuned1.lua", "tuned1.tuning.json.xz", chip) for chip in CHIPS),
    ],
)
def test_each_stored_choice_takes_effect_with_no_warning(generate, tmp_path, spec, tuning, chip):
    entries = entries_for(chip, tuning, tmp_path)
    sources = generate(spec, chip, "--tuning", "old.json")
    # Where 0.1.0 itself rounded a choice to fit a format or a wave, the numbers in the sources that it wrote.
    rounded = json.loads(stored("rounded1.json.xz"))
    lost = []
    for entry in entries:
        source = sources[entry["kernel"]]
        wave = int(re.search(r"waves of (\d+) lanes", source)[1])
        for name, choice in entry["choices"].items():
            schedule = schedule_in(source, entry["kernel"], name, wave)
            got = {key: schedule.get(key) for key in choice}
            if got != rounded.get(f"{chip} {entry['kernel']} {name}", choice):
                lost.append(f"{entry['kernel']} {name}: {choice} gave {got}")
    assert not lost, "\n".join(lost)


def test_a_stored_choice_gives_what_choose_gives(generate, tmp_path):
    entries = entries_for("gfx1100", "kernels1.tuning.json", tmp_path)
    plain, tuned = (
        generate("kernels1.lua", "gfx1100"),
        generate("kernels1.lua", "gfx1100", "--tuning", "old.json"),
    )
    for entry in entries:
        kernel, choices = entry["kernel"], entry["choices"]
        text = ",".join(f"{name}.{key}={value}" for name in choices for key, value in choices[name].items())
        chosen = generate("kernels1.lua", "gfx1100", "--kernel", kernel, "--choose", text)
        assert chosen[kernel] == tuned[kernel] != plain[kernel]
