"""`wavesmith test` runs every variant in `sim`, however large the model, and finds a fault in each."""

import json
import re
from collections import Counter

import binding
import pytest

# Its variants start at thousands of tokens, and it has more experts than the simulator's budget allows.
MANY_EXPERTS = """experts "layer" {
  experts = 1024, k = 2, hidden = 256, intermediate = 256, formats = { gate = "q4_k", up = "q4_k", down = "q8_0" },
}"""
DEEPSEEK_V3 = """moe "layer" {
  hidden = 7168, intermediate = 2048, shared = { intermediate = 2048 },
  router = {
    experts = 256, k = 8, score = "sigmoid", select_bias = true, groups = { count = 8, keep = 4 }, renormalize = true,
  },
  formats = { gate = "fp8_block", up = "fp8_block", down = "fp8_block" },
}"""
SPECS = [
    pytest.param(MANY_EXPERTS, "gfx1201", id="many-experts"),
    pytest.param(
        'gemm "layer" { n = 4096, k = 4096, dtype = "bf16" }', "gfx942", id="gemm", marks=pytest.mark.full
    ),
    pytest.param(DEEPSEEK_V3, "gfx1201", id="deepseek-v3", marks=pytest.mark.full),
    pytest.param(
        (binding.ROOT / "specs/qwen3-30b-q4_k.lua").read_text(),
        "gfx1100",
        id="qwen3-30b",
        marks=pytest.mark.full,
    ),
]


class Trial:
    """One spec, and the entry points that each of its variants launches."""

    def __init__(self, wavesmith, folder, text, chip):
        self.wavesmith, self.spec, self.chip = wavesmith, folder / "s.lua", chip
        self.spec.write_text(text)
        wavesmith("build", self.spec, "-o", folder, "--target", chip, "--sources-only", "--bundle-only")
        (build,) = json.loads(wavesmith("inspect", folder / "s.wsb", "--json").stdout)["kernels"][0]["builds"]
        self.steps = {v["name"]: [step["symbol"] for step in v["steps"]] for v in build["variants"]}

    def rarest_entry(self, variant):
        uses = Counter(symbol for symbols in self.steps.values() for symbol in symbols)
        return min(self.steps[variant], key=uses.get)

    def run(self, status, **lists):
        env = {name: f" {' '.join(symbols)} " for name, symbols in lists.items()} | {
            "WAVESMITH_SIM": str(binding.BUILD / "tests/libfaulty_sim.so"),
            "REAL_SIM": str(binding.BUILD / "lib/libwavesmith_sim.so"),
        }
        return self.wavesmith(
            "test", self.spec, "-d", f"sim:{self.chip}", "-v", env=env, status=status
        ).stdout


def cases(output):
    """The verdict, the variant and the launches of each case that has tokens."""
    for launches, verdict, variant in re.findall(
        r"((?:^launch .*\n)+)(\w+) +layer (\w+): ", output, re.MULTILINE
    ):
        yield verdict, variant, launches.split()[1::2]


@pytest.mark.parametrize(("text", "chip"), SPECS)
def test_a_right_kernel_passes_in_every_variant(wavesmith, tmp_path, text, chip):
    trial = Trial(wavesmith, tmp_path, text, chip)
    output = trial.run(0)
    launched = {(variant, *launches[: len(trial.steps[variant])]) for _, variant, launches in cases(output)}
    assert launched == {(variant, *symbols) for variant, symbols in trial.steps.items()}
    assert f"in {len(trial.steps)} of {len(trial.steps)} variants" in output
    assert re.search(r"^part layer \w+: \d+ of \d+ tokens", output, re.MULTILINE)
    assert re.search(r"\d+ cases ran on a part", output)


@pytest.mark.parametrize(("text", "chip"), SPECS)
def test_a_fault_in_each_variant_is_found(wavesmith, tmp_path, text, chip):
    """Half of the variants at a time, so that the others show that it is the fault that fails them."""
    trial = Trial(wavesmith, tmp_path, text, chip)
    for half in range(2):
        faulty = {trial.rarest_entry(variant) for variant in list(trial.steps)[half::2]}
        verdicts = {
            (variant, verdict == "FAIL") for verdict, variant, _ in cases(trial.run(1, FAULTY=faulty))
        }
        assert verdicts == {
            (variant, not faulty.isdisjoint(symbols)) for variant, symbols in trial.steps.items()
        }


def test_the_variants_that_a_crash_keeps_from_running_are_named(wavesmith, tmp_path):
    trial = Trial(wavesmith, tmp_path, MANY_EXPERTS, "gfx1201")
    first, second, *later = trial.steps
    output = trial.run(1, FATAL=[trial.rarest_entry(second)])
    assert re.findall(r"FAIL layer (\w+): the variant did not run", output) == [second, *later]
    assert f"part layer {first}:" in output
    assert f"in 1 of {len(trial.steps)} variants" in output
