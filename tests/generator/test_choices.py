"""What `--choose` takes, and what `tune` is offered."""

import pytest
from workspace import ROUTER

GEMM = 'gemm "g" { n = 640, k = 2560, dtype = "bf16" }\n'
KERNELS = f"""{ROUTER}{GEMM}
gemm "weighted" {{ n = 640, k = 2560, dtype = "f32", format = "q8_0" }}
moe "layer" {{
  hidden = 2048, intermediate = 768, router = {{ experts = 128, k = 8 }},
  formats = {{ gate = "q4_k", up = "q4_k", down = "q6_k" }},
}}
"""
OTHER_FAMILIES = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201", "sm_90"]


@pytest.mark.parametrize(
    ("choice", "warning"),
    [
        ("bacth.waves=2", 'has the tunable "bacth"; did you mean "batch"?'),
        ("batch.wave=2", 'batch has no key "wave"; did you mean "waves"?'),
        ("limit_vector.token=3", 'limit_vector has no key "token"; did you mean "tokens"?'),
    ],
)
def test_a_mistyped_choice_gets_one_warning_and_changes_nothing(work, choice, warning):
    plain = work.generate(ROUTER + GEMM, "--bundle-only")
    message = work.build(ROUTER + GEMM, "--bundle-only", "--sources-only", "--choose", choice).stderr
    assert message.startswith("--choose: warning: ")
    assert warning in message
    assert message.count("\n") == 1
    assert work.bundle.read_bytes() == plain


def test_a_choice_that_one_kernel_reads_gets_no_warning(work):
    assert not work.build(ROUTER + GEMM, "--sources-only", "--choose", "batch.waves=2,vector.rows=4").stderr


@pytest.mark.parametrize(
    "chip", ["gfx1100", *(pytest.param(c, marks=pytest.mark.full) for c in OTHER_FAMILIES)]
)
def test_every_offered_candidate_fits(work, chip):
    work.spec.write_text(KERNELS)
    done = work.wavesmith(work.spec, chip, work.out, program="tests/plan_candidates")
    offered = {tuple(line.split()[:2]): int(line.split()[2]) for line in done.stdout.splitlines()}
    assert {kernel for kernel, _ in offered} == {"r", "g", "weighted", "layer"}
    assert offered["layer", "up_16"] > 1
    assert offered["layer", "limit_decode"] > 1
