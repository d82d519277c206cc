"""Runs commands as a user's shell would, outside the make that started the tests."""

import os
import subprocess

KEPT = ("PATH", "HOME", "TMPDIR", "ROCM_PATH", "CUDA_PATH", "WAVESMITH_CACHE")


def run(*command, cwd=None, status=0, **variables):
    environment = {name: os.environ[name] for name in KEPT if name in os.environ} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def make(source, *words, **options):
    return run("make", "-s", "-j2", *words, cwd=source, **options)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
