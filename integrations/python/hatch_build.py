"""Puts the libraries and the program into the wheel. `make` builds them."""

import os
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Make(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("there is no editable install: run `make`, and put build/python on PYTHONPATH")
        self.folder = tempfile.TemporaryDirectory()
        command = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={self.folder.name}", "python-package"]
        subprocess.run(command, cwd=self.root, env={"CFLAGS": "-O2", **os.environ}, check=True)
        build_data["force_include"][f"{self.folder.name}/python/wavesmith/native"] = "wavesmith/native"
        # ctypes needs no particular Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
