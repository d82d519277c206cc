"""Wavesmith as its users get it: installed from an archive or a clone, whose source is then deleted."""

import os
import re
import shlex
import shutil
import tarfile

import pytest
from shell import files_under, make, run

# examples/route.c gives expert i the logit (37 i mod 128) / 8.
BEST_EXPERTS = sorted(range(128), key=lambda i: -(i * 37 % 128))[:8]
NO_COMPILE = ["--target", "gfx1100", "--sources-only"]


def write_archive(source, folder):
    make(source, "dist", f"BUILD={folder}")
    (archive,) = folder.glob("wavesmith-*.tar.gz")
    return archive


def unpack(root, folder):
    run("tar", "-xf", write_archive(root, folder), cwd=folder)
    (source,) = (path for path in folder.iterdir() if path.is_dir())
    return source


def clone(root, folder):
    """Through a repository of the working tree, which need not be committed, nor a checkout at all."""
    origin = folder / "origin.git"
    run("git", "init", "--quiet", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={root}"]
    run(*git, "add", "--all")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--quiet", "--no-verify", "--message=Working tree")
    run("git", "clone", "--quiet", origin.as_uri(), folder / "my clone")
    return folder / "my clone"


# Every run also builds and installs an archive, in the test of DESTDIR.
@pytest.fixture(scope="module", params=[pytest.param(unpack, marks=pytest.mark.full), clone])
def prefix(request, root, tmp_path_factory):
    sources = tmp_path_factory.mktemp("source")
    prefix = tmp_path_factory.mktemp("installed") / {unpack: "opt", clone: "my tools"}[request.param]
    source = request.param(root, sources)
    make(source)
    make(source, "install", f"PREFIX={prefix}")
    shutil.rmtree(sources)
    return prefix


@pytest.fixture
def project(root, tmp_path):
    for path in ["examples/model.lua", "examples/route.c"]:
        shutil.copy(root / path, tmp_path)
    shutil.copytree(root / "tests/install/consumer", tmp_path, dirs_exist_ok=True)
    return tmp_path


def pkg_config(prefix, *options, package="wavesmith"):
    return shlex.split(run("pkg-config", *options, package, PKG_CONFIG_PATH=prefix / "lib/pkgconfig").stdout)


def check_route(program, bundle, shared):
    lines = run(program, bundle, "sim:gfx1100").stdout.splitlines()
    assert [int(line.split()[1]) for line in lines] == BEST_EXPERTS
    assert ("libwavesmith.so.0" in run("readelf", "--dynamic", program).stdout) == shared


def test_builds_and_tests_a_spec(prefix, project):
    run(prefix / "bin/wavesmith", "build", "model.lua", "-o", "out", cwd=project)
    assert len(list(project.glob("out/gfx*/route.hsaco"))) == 3
    done = run(prefix / "bin/wavesmith", "test", "model.lua", "--device", "sim:gfx1100", cwd=project)
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed", done.stdout.splitlines()[-1])


def test_pkg_config(prefix, project):
    run(prefix / "bin/wavesmith", "build", "model.lua", "-o", "out", "--target", "gfx1100", cwd=project)
    run("cc", "route.c", "-Iout", *pkg_config(prefix, "--cflags", "--libs"), "-o", "route", cwd=project)
    check_route(project / "route", project / "out/model.wsb", shared=True)
    assert pkg_config(prefix, "--modversion")[0] in run(prefix / "bin/wavesmith", "--version").stdout


@pytest.mark.parametrize("linking", [[], ["-Wl,-Bstatic", "-lwavesmith-gen", "-lwavesmith", "-Wl,-Bdynamic"]])
def test_pkg_config_for_the_generator(prefix, project, linking):
    flags = pkg_config(
        prefix, "--cflags", "--libs", *(["--static"] if linking else []), package="wavesmith-gen"
    )
    run("cc", "generate.c", *linking, "-Wl,--as-needed", *flags, "-o", "generate", cwd=project)
    assert run(project / "generate").stdout == "made\n"
    assert ("libwavesmith-gen.so.0" in run("readelf", "--dynamic", project / "generate").stdout) == (
        not linking
    )


def test_every_example_compiles_as_its_comment_says(prefix, root, tmp_path):
    """graph.c gets HIP's header from the mock, so that this needs no ROCm."""
    examples = shutil.copytree(root / "examples", tmp_path / "examples")
    for spec in examples.glob("*.lua"):
        run(prefix / "bin/wavesmith", "build", spec, "-o", "out", "--embed", *NO_COMPILE, cwd=examples)
    sources = sorted(examples.glob("*.c"))
    assert len(sources) >= 7
    for source in sources:
        (line,) = re.findall(r"^ \* +((?:cc|mpicc) (?:.*\\\n)*.*)", source.read_text(), re.MULTILINE)
        before, after = line.replace("\\\n *", "").split("$(pkg-config --cflags --libs wavesmith)")
        command = [*before.split(), *pkg_config(prefix, "--cflags", "--libs"), *after.split()]
        if source.name == "graph.c":
            command = [
                "cc",
                "-c",
                "graph.c",
                "-Iout",
                f"-I{root}/tests/examples",
                *pkg_config(prefix, "--cflags"),
            ]
        run(*command, cwd=examples)


def test_cmake(prefix, project):
    run("cmake", "-S", project, "-B", project / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "b")
    check_route(project / "b/route_wavesmith", project / "b/out/model.wsb", shared=True)
    check_route(project / "b/route_static", project / "b/out/model.wsb", shared=False)
    assert [run(project / f"b/generate_{name}").stdout for name in ("gen", "gen_static")] == ["made\n"] * 2


def test_cmake_refuses_a_release_that_is_too_old(prefix, project):
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("wavesmith 0.1", "wavesmith 99"))
    done = run("cmake", "-S", project, "-B", project / "b", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert 'requested version "99"' in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    "compiler",
    ["gcc -std=c11", "clang-22 -std=c11", "g++ -x c++ -std=c++11", "clang-22 -x c++ -std=c++20"],
)
def test_headers_are_valid_c11_and_cpp(prefix, root, tmp_path, compiler):
    run(prefix / "bin/wavesmith", "build", root / "examples/tiny.lua", "-o", tmp_path, *NO_COMPILE)
    (tmp_path / "main.c").write_text(
        '#include <wavesmith_gen.h>\n#include "tiny.h"\n'
        "int main(void) { return tiny_layer_launch(NULL, NULL, NULL) == WS_OK; }\n"
    )
    strict = ["-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
    run(*compiler.split(), *strict, "main.c", *pkg_config(prefix, "--cflags", "--libs"), cwd=tmp_path)


def test_a_moved_installation_works_through_a_link(prefix, project):
    moved = prefix.rename(project / "moved")
    try:
        (project / "link").symlink_to(moved / "bin/wavesmith")
        done = run(project / "link", "test", "model.lua", "--device", "sim:gfx1100", cwd=project)
    finally:
        moved.rename(prefix)
    assert done.stdout.endswith(" 0 failed\n")


def test_destdir_stages_files_for_another_prefix_and_uninstall_takes_only_them(root, tmp_path):
    source, stage = unpack(root, tmp_path), tmp_path / "my stage"
    (stage / "usr/lib").mkdir(parents=True)
    (stage / "usr/lib/libother.so").touch()
    place = [f"DESTDIR={stage}", "PREFIX=/usr"]
    make(source, "install", "CFLAGS=-O0", *place)

    assert files_under(stage / "usr") >= {
        "bin/wavesmith",
        "include/wavesmith.h",
        "lib/cmake/wavesmith/wavesmith-config.cmake",
        "lib/cmake/wavesmith-gen/wavesmith-gen-config.cmake",
        "lib/libwavesmith-gen.a",
        "lib/libwavesmith.a",
        "lib/libwavesmith_sim.so",
    }
    assert os.readlink(stage / "usr/lib/libwavesmith.so") == "libwavesmith.so.0"
    assert os.readlink(stage / "usr/lib/libwavesmith-gen.so") == "libwavesmith-gen.so.0"
    description = (stage / "usr/lib/pkgconfig/wavesmith.pc").read_text()
    assert description.startswith("prefix=/usr\n")
    assert "rpath" not in description
    assert not [name for name in files_under(stage) if bytes(stage) in (stage / name).read_bytes()]

    make(source, "uninstall", *place)
    assert files_under(stage) == {"usr/lib/libother.so"}


@pytest.mark.parametrize("place", ["~/.local", "here", '/a"b', "/o'brien"])
def test_a_prefix_that_would_be_misread_is_refused(root, tmp_path, place):
    done = make(root, "install", f"BUILD={tmp_path}", f"DESTDIR={tmp_path}", f"PREFIX={place}", status=2)
    assert "PREFIX" in done.stderr
    assert not files_under(tmp_path)


def test_an_unpacked_archive_gives_the_same_archive(root, tmp_path):
    again = write_archive(unpack(root, tmp_path), tmp_path / "again")
    assert again.read_bytes() == (tmp_path / again.name).read_bytes()


def test_the_archive_holds_every_tracked_file(root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("not a git checkout")
    with tarfile.open(write_archive(root, tmp_path)) as archive:
        packed = {name.split("/", 1)[1] for name in archive.getnames()}
    tracked = run("git", "ls-files", "-z", cwd=root).stdout.split("\0")
    assert not {name for name in tracked if (root / name).is_file()} - packed
