"""What `build` writes, and what it leaves when it fails."""

import os
import re
import shutil
import subprocess

import pytest
from workspace import ROUTER, Workspace

OTHER = 'router "s" { experts = 8, k = 1 }\n'
PORTABLE = {"portable32", "portable64"}


def counts(done):
    return tuple(map(int, re.search(r"(\d+) compiled, (\d+) up to date", done.stdout).groups()))


@pytest.mark.sanitize
def test_the_output_folder(work):
    work.build('targets { "gfx1100", "gfx942" }' + ROUTER, target=None)
    files = work.files()
    compiled = {f"{chip}/r.hsaco" for chip in ["gfx1100", "gfx942"]}
    texts = {f"{target}/r{end}" for target in {"gfx1100", "gfx942"} | PORTABLE for end in [".hip", "_test.c"]}
    assert set(files) == {"model.wsb", "model.h"} | compiled | texts
    for name in compiled:
        assert files[name].startswith(b"\x7fELF")
        assert f"amdhsa--{name.split('/')[0]}".encode() in files[name]
    assert all(files[name] in files["model.wsb"] for name in files if name.endswith((".hip", ".hsaco")))


def test_a_source_compiles_alone_by_the_command_in_its_comment(work):
    work.build(ROUTER)
    source = work.out / "gfx1100/r.hip"
    assert "#include" not in source.read_text()
    command = re.search(r"//   clang (.*\n(?://     .*\n)*)", source.read_text())[1].replace("//", "").split()
    subprocess.run(["clang-22", *command, source, "-o", work.folder / "r.hsaco"], check=True)
    assert (work.folder / "r.hsaco").read_bytes() == (work.out / "gfx1100/r.hsaco").read_bytes()


def test_target_replaces_the_specs_targets(work):
    work.generate('targets { "gfx942" }' + ROUTER, target="gfx1201, gfx906;gfx906")
    assert set(work.builds()) == {"gfx1201", "gfx906"} | PORTABLE


@pytest.mark.parametrize("target", ["jit", None])
def test_jit_ships_a_source_for_every_chip_and_needs_no_compiler(work, target):
    done = work.build(ROUTER, target=target, env={"PATH": "", "ROCM_PATH": str(work.folder)})
    assert ("no targets are given" in done.stderr) == (target is None)
    builds = work.builds()
    assert all(build["source_bytes"] and not build["object_bytes"] for build in builds.values())
    assert PORTABLE < set(builds)
    chips = [chip for build in builds.values() for chip in build["chips"].split()]
    numbers = [
        906,
        908,
        "90a",
        942,
        950,
        *range(1030, 1037),
        *range(1100, 1104),
        *range(1150, 1154),
        1200,
        1201,
    ]
    assert sorted(chips) == sorted([f"gfx{number}" for number in numbers] + ["sm_80", "sm_90"])


def test_jit_beside_a_chip_compiles_that_chip_alone(work):
    work.build(ROUTER, target="jit,gfx1151")
    assert [target for target, build in work.builds().items() if build["object_bytes"]] == ["gfx1151"]
    assert "gfx942" in work.builds()


def test_kernel_builds_one_alone(work):
    work.generate(ROUTER + OTHER, "--kernel", "s")
    assert list(work.kernels()) == ["s"]
    assert 'no kernel "t"' in work.build(ROUTER + OTHER, "--kernel", "t", status=2).stderr


def test_the_same_spec_gives_the_same_bytes_anywhere(wavesmith, tmp_path):
    first, second = Workspace(wavesmith, tmp_path / "a"), Workspace(wavesmith, tmp_path / "some other/place")
    first.build(ROUTER, "--embed", "-j1", target="gfx1100,gfx942")
    elsewhere = {"TMPDIR": str(second.folder), "TZ": "Asia/Tokyo", "LC_ALL": "C"}
    second.build("\n\n" + ROUTER, "--embed", "-j2", target="gfx942,gfx1100", env=elsewhere, cwd=second.folder)
    assert first.files() == second.files()
    assert not any(str(tmp_path).encode() in data for data in first.files().values())


def test_every_operation_generates_the_same_bytes_on_every_run(work, root):
    text = (root / "specs/deepseek-v4-flash.lua").read_text() + 'gemm "g" { n = 99, k = 640, dtype = "fp8" }'
    work.generate(text, target="jit")
    first = work.files()
    shutil.rmtree(work.out)
    work.generate(text, target="jit")
    assert work.files() == first


@pytest.mark.sanitize
def test_a_rebuild_compiles_only_what_changed(work):
    log = work.folder / "compiles"
    env = work.with_clang(f"echo >> '{log}'; exec '{shutil.which('clang-22')}' \"$@\"")

    def rebuild(text):
        log.write_text("")
        compiled, reused = counts(work.build(text, env=env))
        assert log.read_text().count("\n") == compiled
        return compiled, reused

    def times():
        return {name: (work.out / name).stat().st_mtime_ns for name in work.files()}

    assert rebuild(ROUTER + OTHER) == (2, 0)
    first, first_times = work.files(), times()
    assert rebuild("-- a comment\n" + ROUTER + OTHER) == (0, 2)
    assert times() == first_times
    assert rebuild(ROUTER + OTHER.replace("k = 1", "k = 2")) == (1, 1)
    assert work.bundle.read_bytes() != first["model.wsb"]

    (work.out / "gfx1100/r.hsaco").write_bytes(first["gfx1100/r.hsaco"][:-1] + b"?")
    assert rebuild(ROUTER + OTHER) == (0, 2)
    assert work.files() == first

    for entry in work.cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert rebuild(ROUTER + OTHER) == (2, 0)
    assert work.files() == first

    os.utime(work.folder / "bin/clang-22", (1, 1))
    assert rebuild(ROUTER) == (1, 0)
    assert list(work.kernels()) == ["r"]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo out of luck >&2; exit 1", "could not compile it for gfx1100\nout of luck"),
        ("kill -SEGV $$", "crashed while compiling it"),
        ("exit 0", "could not compile it"),
        ("echo text", "no ELF file"),
    ],
)
def test_a_failed_compile_leaves_the_previous_bundle_whole(work, script, cause):
    before = work.generate(ROUTER), (work.out / "model.h").read_bytes()
    temporary = work.folder / "tmp"
    temporary.mkdir()
    done = work.build(ROUTER + OTHER, env={**work.with_clang(script), "TMPDIR": str(temporary)}, status=4)
    assert re.search(r"gfx1100/[rs]\.", done.stderr)
    assert cause in done.stderr
    assert (work.bundle.read_bytes(), (work.out / "model.h").read_bytes()) == before
    assert not list(temporary.iterdir())


def test_a_source_that_fails_is_kept_until_it_compiles(work):
    work.generate(ROUTER)
    before, failed = work.files(), work.out / "gfx1100/s.failed.hip"
    assert work.build(OTHER, env=work.with_clang("exit 1"), status=4).stderr.startswith(f"{failed}: ")
    source = failed.read_bytes()
    assert work.files() == {**before, "gfx1100/s.failed.hip": source}
    work.build(OTHER)
    assert work.files()["gfx1100/s.hip"] == source
    assert not failed.exists()


def test_a_build_needs_no_cache(work):
    work.cache.write_text("no folder")
    assert [counts(work.build(ROUTER)) for _ in range(2)] == [(1, 0), (1, 0)]


def test_a_killed_build_leaves_the_previous_bundle_whole(work):
    before = work.generate(ROUTER)
    work.build(
        OTHER,
        env={**work.with_clang("kill -KILL 0"), "TMPDIR": str(work.folder)},
        status=-9,
        start_new_session=True,
    )
    assert work.bundle.read_bytes() == before
    assert counts(work.build(OTHER)) == (1, 0)


def test_a_bad_spec_changes_nothing(work):
    work.generate(ROUTER)
    before = work.files()
    work.build(OTHER + 'gemm "g" { n = 8, k = 8, tile = { m = 17 } }', status=2)
    assert work.files() == before


def test_a_full_disk_is_named(work):
    before = work.generate(ROUTER)
    (work.out / "gfx1100/s.hip").symlink_to("/dev/full")
    assert "s.hip: cannot write: No space left on device" in work.build(OTHER, status=4).stderr
    assert work.bundle.read_bytes() == before


def test_an_output_folder_that_is_a_file(work):
    work.out.write_text("mine")
    assert "Not a directory" in work.build(ROUTER, status=4).stderr
    assert work.out.read_text() == "mine"


def test_a_bundle_that_is_a_link_stays_one(work):
    shipped = work.folder / "shipped.wsb"
    old = work.generate(OTHER)
    work.bundle.rename(shipped)
    work.bundle.symlink_to(shipped)
    assert work.generate(ROUTER) == shipped.read_bytes() != old
    assert work.bundle.is_symlink()


EMBEDDING = """
#include <stdio.h>
#include "3d-model.h"
int main(void)
{
    static spec_3d_model_m_args args;
    args.gate_expert_stride = args.y_row_stride = args.first_expert = 1;
    fwrite(spec_3d_model_bundle, 1, spec_3d_model_bundle_size, stdout);
    return 0;
}
"""


@pytest.mark.parametrize("compiler", ["cc -std=c11", "clang++-22 -x c++ -std=c++11"])
def test_embed_and_the_header_serve_c_and_cpp(wavesmith, tmp_path, root, compiler):
    work = Workspace(wavesmith, tmp_path, name="3d-model")
    layer = 'moe "m" { hidden = 32, intermediate = 32, router = { experts = 4, k = 2 } }'
    bundle = work.generate(ROUTER + 'gemm "int" { n = 1, k = 1 }' + layer, "--embed")
    main, program = work.out / "main.c", tmp_path / "program"
    main.write_text(EMBEDDING)
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{root}/runtime", "-o", program]
    subprocess.run([*compiler.split(), *flags, main, work.out / "3d-model_bundle.c"], check=True)
    assert subprocess.run([program], capture_output=True, check=True).stdout == bundle
