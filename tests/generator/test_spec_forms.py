"""Good specs, however they are saved or spelled, and what their fields make of a kernel."""

import random
import re

import pytest
from cref import FORMATS
from workspace import Workspace

PLAIN = 'router "r" {\n  experts = 512,\n  k = 10,\n}\n'

SAME = {
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "bare CR": "-- a comment\r" + PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN + "-- the end",
    "first line for a shell": "#!/usr/bin/env wavesmith\n" + PLAIN,
    "Latin-1 comment": b"-- 5 \xb5s\n" + PLAIN.encode(),
    "UTF-8 comment": "-- \u8def\u7531\n" + PLAIN,
    "power": PLAIN.replace("512", "2^9"),
    "quotient": PLAIN.replace("512", "1024 / 2"),
    "call": "router('r', { experts = 0x200; ['k'] = 10 })",
    "defaults spelled out": PLAIN.replace("}", 'score = "softmax", renormalize = false, scale = 1 }'),
    "inherited": 'router "r" (setmetatable({ k = 10 }, { __index = { experts = 512, k = 1 } }))',
    "table changed afterwards": 'local t = { experts = 512, k = 10 } router "r" (t) t.k = 999',
}


@pytest.mark.sanitize
@pytest.mark.parametrize("name", SAME)
def test_it_builds_like_the_plain_spec(work, name):
    assert work.generate(SAME[name]) == work.generate(PLAIN)


@pytest.mark.sanitize
def test_paths_stay_text(wavesmith, tmp_path):
    work = Workspace(wavesmith, tmp_path / 'my "models" $(touch made) \u00e9', name="qwen 3.5%s")
    work.build(PLAIN, cwd=tmp_path, env={"TMPDIR": str(work.folder)})
    assert work.builds()["gfx1100"]["object_bytes"] > 0
    assert "qwen_3_5_s_r_launch" in (work.out / "qwen 3.5%s.h").read_text()
    assert list(tmp_path.iterdir()) == [work.folder]
    assert set(work.folder.iterdir()) == {work.spec, work.out, work.cache}


def test_every_shipped_spec_generates(work, root):
    specs = sorted(root.glob("specs/*.lua"))
    assert specs
    for spec in specs:
        assert not work.wavesmith("build", spec, "-o", work.out, "--sources-only", "--bundle-only").stderr


def test_the_manuals_examples_generate(work, root):
    examples = re.findall(r"```lua\n(.*?)```", (root / "docs/specs.md").read_text(), re.DOTALL)
    work.generate("".join(examples), "--bundle-only")
    assert {"route", "proj", "layer", "down_q6_k"} < set(work.kernels())


@pytest.mark.parametrize("operation", ["router", "gemm", "experts", "moe"])
def test_the_manual_has_every_field(work, root, operation):
    fields = work.refuse(f'{operation} "a" {{ zzz = 1 }}', 1).split("The choices are ")[1].strip().split(", ")
    manual = (root / "docs/specs.md").read_text()
    assert [name for name in fields if not re.search(rf"^\|[^|]*`{name}`", manual, re.MULTILINE)] == []


LAYER = "hidden = 256, intermediate = 160"
SIGNATURES = {
    'router "r" { experts = 8, k = 2, select_bias = true, logits_dtype = "bf16", ids_dtype = "i64" }': (
        "logits bf16 T,8; bias f32 8; >ids i64 T,2; >weights f32 T,2"
    ),
    'router "r" { experts = 8, k = 2, select = "given", weights_dtype = "f16" }': (
        "logits f32 T,8; ids i32 T,2; >weights f16 T,2"
    ),
    'gemm "r" { n = 3, k = 5, dtype = "i8", out = "i32" }': "x i8 T,5; w i8 3,5; <>y i32 T,3",
    f'experts "r" {{ experts = 2, k = 4, {LAYER}, activation = "relu2", biases = true, expert_scale = true,'
    ' formats = { up = "fp8_block", down = "q8_0" } }': (
        "x f32 T,256; ids i32 T,4; weights f32 T,4; up fp8_block 2,160,256; down q8_0 2,256,160;"
        " up_scale f32 2,2,2; up_bias f32 2,160; down_bias f32 2,256; expert_scale f32 2; <>y f32 T,256"
    ),
    f'moe "r" {{ {LAYER}, dtype = "f16", router = {{ experts = 4, k = 2, logit_bias = true, hidden = 96 }},'
    ' formats = { router = "bf16", gate = "q4_k" }, shared = { intermediate = 32, gated = true } }': (
        "x f16 T,256; router_x f16 T,96; router bf16 4,96; logit_bias f32 4; gate q4_k 4,160,256;"
        " up f32 4,160,256; down f32 4,256,160; shared_gate q4_k 32,256; shared_up f32 32,256;"
        " shared_down f32 256,32; shared_mix f32 256; <>y f16 T,256; >ids i32 T,2; >weights f32 T,2"
    ),
}


@pytest.mark.parametrize("text", SIGNATURES, ids=lambda text: text.split()[0])
def test_the_tensors_and_their_order(work, text):
    """Callers of ws_launch pass tensors by position, so this order is part of the API."""

    def brief(tensor):
        role = {"input": "", "output": ">", "input_output": "<>"}[tensor["role"]]
        shape = ",".join(map(str, tensor["shape"])).replace("tokens", "T")
        return f"{role}{tensor['name']} {tensor['type']} {shape}"

    work.generate(text)
    assert "; ".join(map(brief, work.kernels()["r"]["tensors"])) == SIGNATURES[text]


def test_a_tile_is_used_and_a_portable_source_that_it_does_not_fit_chooses_its_own(work):
    work.generate(
        'router "r" { experts = 8, k = 1, tile = { rows_per_wave = 64, waves = 3 } }', target="gfx942"
    )
    blocks = {
        target: {entry["block"] for entry in build["entries"]} for target, build in work.builds().items()
    }
    assert 3 * 64 in blocks["gfx942"] & blocks["portable64"]
    assert 3 * 32 not in blocks["portable32"]


def random_kernel(rng, name):
    def size(limit, step=1):
        return step * min(limit // step, int(2 ** rng.uniform(0, limit.bit_length() + 1) / step) + 1)

    def layer():
        formats = ", ".join(f'{matrix} = "{rng.choice(FORMATS)}"' for matrix in ["gate", "up", "down"])
        return (
            f"hidden = {size(1 << 20, 256)}, intermediate = {size(1 << 20, 256)}, formats = {{ {formats} }}"
        )

    experts = size(4096)
    router = f"experts = {experts}, k = {min(experts, size(64))}"
    dtype = rng.choice(["f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8"])
    return [
        f'router "r{name}" {{ {router} }}',
        f'gemm "g{name}" {{ n = {size(1 << 24)}, k = {size(1 << 24)}, dtype = "{dtype}" }}',
        f'experts "e{name}" {{ experts = {size(8192)}, k = {size(1024)}, {layer()} }}',
        f'moe "m{name}" {{ router = {{ {router} }}, {layer()} }}',
    ]


def test_every_legal_size_gets_a_plan_that_the_chip_can_launch(work):
    rng = random.Random(2)
    largest = [
        'router "r" { experts = 4096, k = 64, groups = { count = 4096, keep = 64 } }',
        'experts "e" { experts = 8192, k = 1024, hidden = 2^20, intermediate = 2^20 }',
    ]
    text = "\n".join(largest + [line for i in range(12) for line in random_kernel(rng, i)])
    work.generate(text, "--bundle-only", target="gfx906,gfx942,gfx1100,portable32")
    for kernel in work.kernels().values():
        for build in kernel["builds"]:
            where = (kernel["name"], build["target"])
            assert all(e["block"] <= 1024 and e["lds_bytes"] <= 65536 for e in build["entries"]), where
            covered = 0
            for variant in sorted(build["variants"], key=lambda variant: variant["min_tokens"]):
                if not variant["alignment"] and variant["min_tokens"] <= covered + 1:
                    covered = max(covered, variant["max_tokens"] or 1 << 62)
            assert covered >= 1 << 20, where
