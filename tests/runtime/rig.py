"""A machine with mock GPUs, in a temporary folder."""

import os
import shutil
import subprocess

import numpy as np
import synthetic

X = np.arange(40, dtype=np.float32).reshape(5, 8)
LIBRARIES = {
    "hip": ("driver.so", "libamdhip64.so.6"),
    "hip7": ("driver.so", "libamdhip64.so.7"),
    "hip5": ("rocm5.so", "libamdhip64.so.5"),
    "cuda": ("driver.so", "libcuda.so.1"),
    "hiprtc": ("compiler.so", "libhiprtc.so.6"),
    "nvrtc": ("compiler.so", "libnvrtc.so.13"),
}


def tool(*args):
    return subprocess.run(args, check=True, capture_output=True, text=True).stdout


def symbols(*args):
    return {
        line.split()[0].split("@")[0] for line in tool("nm", "-P", *args).splitlines() if line[-1:] not in ":"
    }


class Rig:
    def __init__(self, build_dir, folder):
        self.build_dir, self.folder = build_dir, folder
        self.lib, self.cache, self.out = folder / "lib", folder / "cache", folder / "out"
        self.bundle, self.x = folder / "a bundle.wsb", folder / "x.npy"
        self.lib.mkdir()
        np.save(self.x, X)
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "HOME"))
        }
        self.set(LD_LIBRARY_PATH=self.lib, WAVESMITH_CACHE=self.cache, MOCK_LOG=folder / "log")
        self.set(ROCM_PATH=folder / "no rocm", CUDA_PATH=folder / "no cuda")

    def set(self, **variables):
        merged = {**self.env, **variables}
        self.env = {name: str(value) for name, value in merged.items() if value is not None}

    def install(self, *libraries, devices=None):
        for library in libraries:
            built, name = LIBRARIES[library]
            source = self.build_dir / "tests" / "mocks" / built
            if built == "compiler.so":
                shutil.copy(source, self.lib / name)
            else:
                (self.lib / name).symlink_to(source)
        if devices is not None:
            self.set(MOCK_DEVICES=devices)

    def ship(self, *targets, **options):
        self.bundle.write_bytes(synthetic.bundle(*targets, **options))

    def start(self, *args, program="wavesmith", **options):
        return subprocess.Popen(
            [self.build_dir / program, *map(str, args)],
            env=self.env,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            **options,
        )

    def call(self, *args, status=0, **options):
        process = self.start(*args, **options)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def axpy_args(self, *extra, out=None):
        return ["run", self.bundle, "axpy", "-o", out or self.out, f"x={self.x}", "factor=2", *extra]

    def axpy(self, *extra, constant=0, status=0, **options):
        """Runs the mock's kernel, checks its result, and returns what the command printed."""
        (self.out / "y.npy").unlink(missing_ok=True)
        output = self.call(*self.axpy_args(*extra), status=status, **options)
        if status == 0:
            np.testing.assert_array_equal(np.load(self.out / "y.npy"), 2 * X + constant)
        else:
            assert not (self.out / "y.npy").exists()
        return output

    def events(self, kind):
        log = self.folder / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line.split(" ", 1)[1] for line in lines if line.startswith(kind + " ")]
