"""What the libraries leave to the `wavesmith` command."""

import os
import subprocess
import warnings
from pathlib import Path

from wavesmith._native import PROGRAM, BadArgument, Error

BAD_INPUT = 2


def import_spec(model: str | os.PathLike[str], format: str | None = None) -> str:
    """The spec that `wavesmith import` writes for a checkpoint's folder, its config.json or a GGUF file."""
    options = ["--format", format] if format else []
    done = subprocess.run(
        [PROGRAM, "import", Path(model).absolute(), *options],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise (BadArgument if done.returncode == BAD_INPUT else Error)(done.stderr.strip())
    for line in done.stderr.splitlines():
        warnings.warn(line, stacklevel=2)
    return done.stdout
