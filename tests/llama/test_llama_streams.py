"""The GPU's side, on a mock of ggml-hip and ggml-cuda: one stream, and recordings that replay a whole step."""

import dataclasses
import shutil

import pytest
from families import FAMILIES
from llama_rig import took

pytestmark = [pytest.mark.full, pytest.mark.download]

VENDORS = {
    "hip": ("ROCm", "gfx1100", "libamdhip64.so.6", "libhiprtc.so.6"),
    "cuda": ("CUDA", "sm_90", "libcuda.so.1", "libnvrtc.so.13"),
}
# Enough nodes for more than one recording.
LAYERS = 16
DEEP = dataclasses.replace(FAMILIES["qwen3"], keys={"block_count": LAYERS})


class Gpu:
    def __init__(self, rig, vendor):
        name, chip, driver, compiler = VENDORS[vendor]
        self.rig, self.log, folder = rig, rig.folder / "log", rig.folder / "lib"
        folder.mkdir()
        for file in f"libggml-{vendor}.so", driver:
            (folder / file).symlink_to(rig.build / "tests/llama/mock_gpu.so")
        self.compiler = shutil.copy(rig.build / "tests/mocks/compiler.so", folder / compiler)
        self.env = {"MOCK_GGML": name, "MOCK_DEVICES": chip, "MOCK_LOG": self.log, "WAVESMITH_DEVICE": ""}
        self.env |= dict.fromkeys(("LLAMA_BIN", "LD_LIBRARY_PATH", "WAVESMITH_CACHE"), folder)

    def run(self, family, *steps, **environment):
        """Returns the run, and for each step what the GPU would have done, with replays spelt out."""
        run = self.rig.run(self.rig.model(family), steps=steps, **self.env | environment)
        done, recordings, kept = [], {}, set()
        queue = done
        for event, *details in map(str.split, self.log.read_text().splitlines()):
            if event == "begin":
                queue = []
            elif event == "end":
                recordings[details[0]], queue = queue, done
            elif event == "keep":
                kept.add(details[0])
            elif event == "drop":
                kept.remove(details[0])
            elif event == "replay":
                assert details[0] in kept
                done += recordings[details[0]]
            elif event in ("node", "launch"):
                queue.append(" ".join([event, *details]))
        assert not kept
        self.recordings = len(recordings)
        ends = [i + 1 for i, work in enumerate(done) if work.endswith("result_output")]
        return run, [done[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@pytest.fixture(params=VENDORS)
def gpu(rig, request):
    if not rig.device.startswith("sim:"):
        pytest.skip("this machine has a GPU in the mock's place")
    return Gpu(rig, request.param)


def count(step, start):
    return sum(work.startswith(start) for work in step)


def replayed(run):
    return int(run.lines[-1].split(", ")[1].split()[0])


def test_recordings_replay_what_the_first_step_queued(gpu):
    run, steps = gpu.run(DEEP, 1, 1, 1, 1, 40, 1, 1)
    assert run.report == [took(LAYERS, LAYERS)]
    assert len(steps) == 7 and all(step == steps[0] for step in steps[1:4] + steps[5:])
    for step in steps:
        assert count(step, "launch") >= LAYERS and not count(step, "node MUL_MAT_ID")
    assert (run.layers_run, replayed(run)) == (7 * LAYERS, 4 * LAYERS)
    assert gpu.recordings == 2 * 2


def test_a_layer_left_to_ggml_is_not_recorded(gpu):
    family = dataclasses.replace(
        DEEP, scales=("up",), without=tuple(f"k.{n}.ffn_up_exps.s" for n in range(1, LAYERS))
    )
    run, steps = gpu.run(family, 1, 1, 1)
    reason = "only some of their matrices have a bias or a scale"
    assert run.report == [took(LAYERS - 1, LAYERS) + f"; left 1 to ggml: {reason}"]
    assert steps == [steps[0]] * 3 and count(steps[0], "node MUL_MAT_ID") == 3
    assert (run.layers_run, replayed(run)) == (3 * (LAYERS - 1), 2 * (LAYERS - 2))


def test_a_router_left_to_ggml_is_recorded_with_its_experts(gpu):
    family = dataclasses.replace(FAMILIES["qwen3"], formats={"ffn_gate_inp": "q8_0"})
    run, steps = gpu.run(family, 1, 1, 1)
    assert run.report == [took(2, 2, routers=0)]
    assert steps == [steps[0]] * 3 and count(steps[0], "node ARGSORT") == 2
    assert (run.layers_run, replayed(run)) == (6, 4)


@pytest.mark.parametrize("setting", [{"GGML_CUDA_DISABLE_GRAPHS": 1}, {"MOCK_GRAPHS": "refuse"}])
def test_without_graphs_every_step_is_queued(gpu, setting):
    run, steps = gpu.run(FAMILIES["qwen3"], 1, 1, 1, **setting)
    assert steps == [steps[0]] * 3 and count(steps[0], "launch") >= 2
    assert (run.layers_run, replayed(run)) == (6, 0)
    assert (
        gpu.recordings == ("MOCK_GRAPHS" in setting) == any("could not record" in line for line in run.lines)
    )


def assert_left(run, steps, line):
    assert len(run.report) == 1 and run.report[0].startswith(line)
    assert run.layers_run == 0 and steps and not any(count(step, "launch") for step in steps)


def test_experts_on_the_cpu(gpu):
    run, steps = gpu.run(FAMILIES["qwen3"], "cpu-experts", 1, 1, 24)
    assert_left(run, steps, took(0, 2) + "; left 2 to ggml: their experts are on the CPU or another device")
    # For a large batch ggml copies them to the GPU.
    assert [count(step, "node MUL_MAT_ID") for step in steps] == [0, 0, 6]


def test_a_compiler_that_fails(gpu):
    gpu.compiler.write_bytes(b"")
    run, steps = gpu.run(FAMILIES["qwen3"], 1, 1)
    assert_left(run, steps, took(0, 2) + "; left 2 to ggml: no kernel (")
    assert [count(step, "node MUL_MAT_ID") for step in steps] == [6, 6]


def test_concurrent_streams(gpu):
    assert_left(*gpu.run(FAMILIES["qwen3"], 1, GGML_CUDA_GRAPH_OPT=1), "took no layers on ")
