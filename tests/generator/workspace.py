"""A spec and its output folder, in a temporary folder."""

import json
import os

ROUTER = 'router "r" { experts = 16, k = 2 }\n'


class Workspace:
    def __init__(self, wavesmith, folder, name="model"):
        folder.mkdir(parents=True, exist_ok=True)
        self.wavesmith, self.folder = wavesmith, folder
        self.spec, self.out = folder / f"{name}.lua", folder / "out"
        self.bundle, self.cache = self.out / f"{name}.wsb", folder / "cache"

    def build(self, text, *flags, target="gfx1100", **options):
        self.spec.write_bytes(text if isinstance(text, bytes) else text.encode())
        flags += ("--target", target) if target else ()
        env = {"WAVESMITH_CACHE": str(self.cache), **options.pop("env", {})}
        return self.wavesmith("build", self.spec, "-o", self.out, *flags, env=env, **options)

    def with_clang(self, script):
        """An environment whose clang-22 is a shell script."""
        clang = self.folder / "bin" / "clang-22"
        clang.parent.mkdir(exist_ok=True)
        clang.write_text(f"#!/bin/sh\n{script}\n")
        clang.chmod(0o755)
        return {"PATH": f"{clang.parent}:{os.environ['PATH']}"}

    def generate(self, text, *flags, **options):
        """Builds without compiling, and returns the bundle's bytes."""
        self.build(text, "--sources-only", *flags, **options)
        return self.bundle.read_bytes()

    def refuse(self, text, line, **options):
        """Returns what follows the FILE:LINE: of a spec's one error."""
        done = self.build(text, status=2, **options)
        place = f"{self.spec}:{line}: "
        assert done.stderr.startswith(place)
        assert done.stderr.count("\n") == 1
        assert not done.stdout
        assert not self.out.exists()
        return done.stderr.removeprefix(place)

    def kernels(self):
        described = json.loads(self.wavesmith("inspect", self.bundle, "--json").stdout)
        return {kernel["name"]: kernel for kernel in described["kernels"]}

    def builds(self, kernel="r"):
        return {build["target"]: build for build in self.kernels()[kernel]["builds"]}

    def files(self):
        paths = [path for path in self.out.rglob("*") if path.is_file()]
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}
