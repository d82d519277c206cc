"""The package as users get it, away from the checkout. pip fetches its build back end and NumPy."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.full, pytest.mark.download]

SPEC = 'router "route" { experts = 4, k = 1 }'
PROGRAM = f"""
import importlib.metadata, pathlib, numpy, wavesmith
assert wavesmith.__version__ == importlib.metadata.version("wavesmith")
assert (pathlib.Path(wavesmith.__file__).parent / "py.typed").is_file()
route = wavesmith.load({SPEC!r}, device="sim:gfx1100")
print(route(logits=numpy.float32([[0, 1, 3, 2]]))["ids"])
"""


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MAKEFLAGS")
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_has_the_module_and_the_command(root, tmp_path, source):
    checkout, scripts = tmp_path / "the checkout", tmp_path / "an environment/bin"
    shutil.copytree(
        root, checkout, ignore=shutil.ignore_patterns(".git", ".venv", ".tools", "build", ".*_cache")
    )
    run(sys.executable, "-m", "venv", scripts.parent, cwd=tmp_path)
    pip = [scripts / "python", "-m", "pip"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", checkout, cwd=tmp_path)
        (wheel,) = tmp_path.glob("wavesmith-*-py3-none-linux_*.whl")
        run(*pip, "install", wheel, cwd=tmp_path)
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run(*git, *arguments, cwd=checkout)
        run(*pip, "install", f"git+{checkout.as_uri()}", cwd=tmp_path)
    shutil.rmtree(checkout)

    assert run(scripts / "python", "-c", PROGRAM, cwd=tmp_path) == "[[2]]\n"
    (tmp_path / "route.lua").write_text(SPEC)
    assert " 0 failed" in run(scripts / "wavesmith", "test", "route.lua", "-d", "sim:gfx1100", cwd=tmp_path)
