"""A generated source holds only what its kernels use."""

import re
from collections import Counter

import pytest
from kernel_rig import lua
from layers import layer

TARGETS = ["gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx950", "sm_90", "portable32"]
KERNELS = {
    "route": ("router", {"experts": 64, "k": 4}),
    "halves": ("gemm", {"n": 512, "k": 512, "dtype": "f16"}),
    "bytes": ("gemm", {"n": 512, "k": 512, "dtype": "i8", "out": "i32"}),
    "weighted": ("gemm", {"n": 512, "k": 512, "dtype": "f32", "format": "iq2_xxs"}),
    "plain": ("experts", layer("bf16", batch_invariant=True)),
    "layer": ("moe", layer("q4_k", "fp8_channel", "q6_k", router={"experts": 8, "k": 2}, addressing="table")),
}


def unused(source):
    """The names that a line at the top level declares, and that nothing but their declarations mentions."""
    code = re.sub(r"//.*", "", source)
    declared = Counter()
    for line in re.findall(r"^(?!WS_KERNEL)\w.*", code, re.MULTILINE):
        line = re.sub(r"^template <.*?> (?=struct|WS_|constexpr|using)", "", line)
        name = re.search(r"(?:struct|using) (?:alignas\(\d+\) )?(\w+)|(\w+)(?:\(|\[| =|;| __attr)", line)
        declared[name and (name[1] or name[2])] += 1
    names = [name for name in declared if name and name.lower().startswith("ws_")]
    assert len(names) > 20
    mentions = Counter(re.findall(r"\w+", code))
    return sorted(name for name in names if mentions[name] <= declared[name])


@pytest.fixture(scope="module")
def sources(wavesmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    spec = "\n".join(f'{operation} "{name}" {lua(fields)}' for name, (operation, fields) in KERNELS.items())
    (folder / "s.lua").write_text(spec)
    wavesmith(
        "build", folder / "s.lua", "-o", folder, "-t", ",".join(TARGETS), "--sources-only", "--bundle-only"
    )
    return lambda target, kernel: (folder / target / f"{kernel}.hip").read_text()


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_declaration_is_unused(sources, kernel):
    assert {target: unused(sources(target, kernel)) for target in TARGETS} == {
        target: [] for target in TARGETS
    }


def test_an_unused_declaration_would_be_seen(sources):
    spare = """
// ws_a and ws_b are only mentioned here.
template <int N, class T = ws_words<N>> WS_FN T ws_a(T v) { return v; }
WS_FN int ws_a(float v) { return 0; }
template <class T> struct ws_b {
};
typedef unsigned ws_c;
constexpr int WS_D = 1;
"""
    source = sources("gfx1100", "route")
    assert set(unused(source + spare)) - set(unused(source)) == {"ws_a", "ws_b", "ws_c", "WS_D"}
