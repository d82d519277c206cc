"""Generated headers: the bundles that they take, and their list of layers."""

import lzma
from pathlib import Path

import pytest
from rig import tool

STORED = Path(__file__).parent / "stored"
ROUTER = 'router "route" {{ experts = 5, k = 2, {} }}'
LAYER = """
moe "{}" {{
  hidden = 32, intermediate = 32, router = {{ experts = 4, k = 2 }}, layers = {{ {} }},
  formats = {{ gate = "f32", up = "f32", down = "f32" }},
}}
"""
ROUTE_ONE_TOKEN = """
#include "model.h"
#include <stdio.h>
int main(int argc, char **argv)
{
    static float logits[5], weights[2];
    static int32_t ids[2];
    ws_error err = {""};
    ws_bundle *bundle;
    ws_device *gpu;
    ws_kernel *route;
    model_route_args args = {.tokens = 1, .logits = logits, .ids = ids, .weights = weights};
    ws_signature signature = {.size = sizeof signature};
    const ws_load_options options = {.size = sizeof options};
    if (ws_bundle_open(argv[argc - 1], &bundle, &err) || ws_device_open("hip:0", &gpu, &err)) return 9;
    if (ws_bundle_signature(bundle, "route", &signature, &err) || signature.tensor_count < 3) return 9;
    if (ws_kernel_load(bundle, gpu, "route", &options, &route, &err)) return 9;
    const ws_status status = model_route_launch(route, &args, &err);
    puts(err.message);
    ws_kernel_close(route);
    return status;
}
"""


@pytest.fixture
def build(rig, wavesmith):
    rig.install("hip", "hiprtc", devices="gfx1100")

    def build(name, spec):
        (rig.folder / f"{name}.lua").write_text(spec)
        wavesmith("build", rig.folder / f"{name}.lua", "-o", rig.out, "--target", "jit")
        return rig.out / f"{name}.wsb"

    return build


def compile_program(rig, text, *include_folders):
    (rig.folder / "main.c").write_text(text)
    lib = rig.build_dir / "lib"
    flags = ["-Wall", "-Wextra", "-Werror", *(f"-I{folder}" for folder in include_folders)]
    flags += [f"-I{rig.build_dir}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lwavesmith"]
    tool("cc", rig.folder / "main.c", *flags, "-o", rig.folder / "main")
    return rig.folder / "main"


def format_1_bundle(rig):
    rig.bundle.write_bytes(lzma.decompress((STORED / "version1.wsb.xz").read_bytes()))
    return rig.bundle


def test_a_header_takes_only_a_bundle_with_its_tensors(rig, build):
    build("model", ROUTER.format(""))
    program = compile_program(rig, ROUTE_ONE_TOKEN, rig.out)
    others = {
        "ids i64 [tokens, 2]": ROUTER.format('ids_dtype = "i64"'),
        "logits f16 [tokens, 5]": ROUTER.format('logits_dtype = "f16"'),
        "weights f32 [tokens, 3]": 'router "route" { experts = 5, k = 3 }',
        "bias f32 [5]": ROUTER.format("select_bias = true"),
    }
    for tensor, spec in others.items():
        message = rig.call(build("other", spec), program=program, status=1)
        assert message.startswith("route: the program was compiled against") and tensor in message
    assert rig.events("launch") == []

    rig.call(build("other", ROUTER.format('score = "sigmoid"')), program=program)
    rig.call(format_1_bundle(rig), program=program)
    assert len(rig.events("launch")) == 2


def test_a_header_refuses_a_format_1_bundle_with_other_tensors(rig, build):
    build("model", 'router "route" { experts = 5, k = 1 }')
    program = compile_program(rig, ROUTE_ONE_TOKEN, rig.out)
    assert "ids i32 [tokens, 2]" in rig.call(format_1_bundle(rig), program=program, status=1)
    assert rig.events("launch") == []


@pytest.mark.parametrize("old", [["model.h"], ["model.h", "wavesmith.h"]])
def test_a_program_with_the_first_releases_headers_still_runs(rig, build, old):
    for name in old:
        (rig.folder / name).write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    program = compile_program(rig, ROUTE_ONE_TOKEN, rig.folder)
    rig.call(format_1_bundle(rig), program=program)
    rig.call(build("rebuilt", ROUTER.format("")), program=program)
    assert len(rig.events("launch")) == 2


def test_the_header_and_the_bundle_name_each_layers_kernel(rig, build):
    many = ", ".join(map(str, range(5, 30)))
    lists = {"early": "3, 1", "late": many + ", 3", "unused": "1"}
    bundle = build("model", ROUTER.format("") + "".join(LAYER.format(*item) for item in lists.items()))
    text = """
    #include "model.h"
    #include <stdio.h>
    static const char *shown(const char *name) { return name ? name : "-"; }
    int main(int argc, char **argv)
    {
        static ws_bundle *bundle;
        if (ws_bundle_open(argv[argc - 1], &bundle, NULL)) return 9;
        for (uint32_t i = 0; i <= model_layer_count; i++)
            printf("%s %s\\n", shown(model_layer_kernel(i)), shown(ws_bundle_layer_kernel(bundle, i)));
    }
    """
    lines = rig.call(bundle, program=compile_program(rig, text, rig.out)).splitlines()
    assert lines == [f"{name} {name}" for name in ["-", "early", "-", "early", "-", *["late"] * 25, "-"]]
