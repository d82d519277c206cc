"""What Wavesmith leaves to ggml, and how it says so."""

import dataclasses

import gguf
import numpy as np
import pytest
from families import BASE, FAMILIES
from llama_rig import STEPS, assert_agree, took

pytestmark = [pytest.mark.full, pytest.mark.download]

QWEN3 = FAMILIES["qwen3"]


def assert_untouched(ours, stock):
    assert ours.layers_run == 0
    assert np.array_equal(ours.logits, stock.logits)


def write_lora(path, target, rows, columns, experts=()):
    writer = gguf.GGUFWriter(path, QWEN3.architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 4)
    rng = np.random.default_rng(1)
    writer.add_tensor(f"{target}.lora_a", rng.standard_normal((*experts, 4, columns), np.float32) / 8)
    writer.add_tensor(f"{target}.lora_b", rng.standard_normal((*experts, rows, 4), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return f"lora={path}"


def test_the_matcher(rig):
    assert "[  PASSED  ] 10 test(s)" in rig.call(rig.build / "tests/llama/matcher", library=False).stderr


@pytest.mark.parametrize(("matrix", "rows", "columns"), [("up", 64, 128), ("down", 128, 64)])
def test_a_lora_keeps_its_layer_with_ggml(rig, tmp_path, matrix, rows, columns):
    lora = write_lora(
        tmp_path / "lora", f"blk.1.ffn_{matrix}_exps.weight", rows, columns, [BASE["expert_count"]]
    )
    model = rig.model(QWEN3)
    ours, stock = rig.both(model, lora)
    assert ours.report == [took(2, 2), took(1, 2) + "; left 1 to ggml: a LoRA changes them"]
    assert ours.layers_run == len(STEPS)
    assert_agree(ours, stock, 1e-2)
    with pytest.raises(AssertionError):
        assert_agree(rig.run(model), stock, 1e-1)


def test_a_lora_that_comes_between_steps(rig, tmp_path):
    lora = write_lora(tmp_path / "lora", "blk.0.ffn_gate_exps.weight", 64, 128, [BASE["expert_count"]])
    model, steps = rig.model(QWEN3), (24, 4, 1, 1, lora, 1, 1, 1)
    ours = rig.run(model, steps=steps)
    assert ours.layers_run == 4 * 2 + 3 * 1
    assert_agree(ours, rig.run(model, steps=steps, library=False), 1e-2)


def test_a_lora_on_the_router_leaves_only_the_router(rig, tmp_path):
    lora = write_lora(tmp_path / "lora", "blk.0.ffn_gate_inp.weight", BASE["expert_count"], 128)
    ours, stock = rig.both(rig.model(QWEN3), lora)
    assert ours.report[-1] == took(2, 2, routers=1)
    assert ours.layers_run == 2 * len(STEPS) - 1
    assert_agree(ours, stock, 1e-2)


def test_an_unknown_activation(rig):
    kimi = FAMILIES["kimi-k3"]
    ours, stock = rig.both(
        rig.model(dataclasses.replace(kimi, keys=kimi.keys | {"activation.situ_beta": 2.0}))
    )
    assert ours.report == [took(0, 2) + "; left 2 to ggml: Wavesmith does not know their activation"]
    assert_untouched(ours, stock)


def test_a_program_that_watches_the_products(rig):
    ours, stock = rig.both(rig.model(QWEN3), "watch")
    assert ours.report == [took(2, 2), "left a layer to ggml after all: the program computes it in pieces"]
    assert_untouched(ours, stock)


def test_a_device_that_has_no_kernel(rig):
    if not rig.device.startswith("sim:"):
        pytest.skip("this machine has a GPU in the simulator's place")
    ours, stock = rig.both(rig.model(QWEN3), WAVESMITH_SIM=rig.folder / "missing.so")
    (line,) = ours.report
    assert line.startswith(took(0, 2) + "; left 2 to ggml: no kernel (cannot load the simulator")
    assert_untouched(ours, stock)


def test_a_device_that_llama_cpp_lacks(rig):
    ours, stock = rig.both(rig.model(QWEN3), WAVESMITH_DEVICE="hip:31")
    assert ours.report == ["took no layers: llama.cpp has no device hip:31 (WAVESMITH_DEVICE)"]
    assert_untouched(ours, stock)


@pytest.mark.parametrize(
    ("difference", "words"),
    [("version", "this is ggml 0.9.4"), ("interface", "with interface 4."), ("operations", "other layouts")],
)
def test_another_ggml(rig, difference, words):
    other = rig.build / "tests/llama/other_ggml.so"
    ours, stock = rig.both(
        rig.model(QWEN3), loader="GGML_BACKEND_PATH", LD_PRELOAD=other, OTHER_GGML=difference
    )
    (line,) = ours.lines
    assert line.startswith("not loaded: it was built for ggml") and words in line
    assert_untouched(ours, stock)


def test_the_library_exports_only_its_two_ways_in(rig):
    """And a program without ggml, as `nm` is, starts with it preloaded."""
    listing = rig.call("nm", "--dynamic", "--defined-only", "--format=just-symbols", rig.library).stdout
    assert listing.split() == ["ggml_backend_init", "llama_backend_init"]
