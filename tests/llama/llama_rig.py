"""Writes tiny models, and runs llama.cpp on them with and without the library."""

import dataclasses
import os
import re
import subprocess

import numpy as np
import random_gguf
from families import BASE

# A prompt, a batch that wants no logits, a few tokens, and then one at a time.
STEPS = (24, -5, 4, 1, 1, 1, 1, 1)
# Optional tensors that every loader accepts and few files have.
RARE = (".input_scale", "_vl")


@dataclasses.dataclass
class Run:
    logits: np.ndarray
    lines: list

    @property
    def report(self):
        return [line for line in self.lines if line.startswith(("took", "left", "not loaded"))]

    @property
    def specs(self):
        return "\n".join(line for line in self.lines if line.startswith("loaded: "))

    @property
    def layers_run(self):
        return sum(map(int, re.findall(r"^ran (\d+) layers", "\n".join(self.lines), re.MULTILINE)))


def own_lines(text):
    return re.findall(r"wavesmith: (.*)", text)


def took(taken, layers, routers=None, shared=0):
    routers = taken if routers is None else routers
    return (
        f"took {taken} of {layers} MoE layers, {routers} with their router and {shared} with a shared expert"
    )


def assert_agree(ours, stock, bar):
    """A token whose experts nearly tie may get another from rounding alone, so a few may differ."""
    assert np.isfinite(stock.logits).all() and np.isfinite(ours.logits).all()
    errors = np.linalg.norm(ours.logits - stock.logits, axis=1) / np.linalg.norm(stock.logits, axis=1)
    for batch in errors[:24], errors[24:28], errors[28:]:
        assert np.median(batch) < bar, errors
    assert np.mean(errors < bar) > 0.85, errors


class Rig:
    def __init__(self, build, programs, device, folder):
        self.build, self.programs, self.device, self.folder = build, programs, device, folder
        self.library = build / "lib/libwavesmith-llama.so"

    def environment(self, library=True, loader="LD_PRELOAD", **changes):
        env = {
            **os.environ,
            "LLAMA_BIN": str(self.programs),
            "WAVESMITH_VERBOSE": "1",
            "GGML_NO_BACKTRACE": "1",
        }
        if library:
            env |= {loader: str(self.library), "WAVESMITH_DEVICE": self.device}
        return env | {name: str(value) for name, value in changes.items()}

    def call(self, *command, **options):
        done = subprocess.run(
            list(map(str, command)),
            env=self.environment(**options),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done

    def shapes(self, family):
        """Asks llama.cpp which tensors a model with the family's keys may have."""
        path = self.folder / "keys.gguf"
        writer = random_gguf.start_model(path, family.architecture, BASE | family.keys)
        random_gguf.write_model(writer, {}, str, self.programs)
        listing = self.call(self.build / "llama/probe", "shapes", path, library=False).stdout
        scales = tuple(f"ffn_{matrix}_exps.scale" for matrix in family.scales)
        shapes = {}
        for name, *shape in map(str.split, listing.splitlines()):
            unwanted_scale = name.endswith(".scale") and not name.endswith((*scales, "ffn_gate_inp.scale"))
            if unwanted_scale or any(part in name for part in RARE + family.without):
                continue
            shape = tuple(map(int, shape))
            if "gate_up_exps.weight" in name and not family.merged:
                for matrix in "gate", "up":
                    shapes[name.replace("gate_up", matrix)] = (shape[0], shape[1] // 2, shape[2])
            else:
                shapes[name] = shape
        return shapes

    def model(self, family):
        def format_of(name):
            formats = {"tid2eid": "i32"} | family.formats
            return next((form for part, form in formats.items() if part in name), "f32")

        path = self.folder / "model.gguf"
        shapes = self.shapes(family)
        writer = random_gguf.start_model(path, family.architecture, BASE | family.keys)
        random_gguf.write_model(writer, shapes, format_of, self.programs)
        return path

    def run(self, model, *options, steps=STEPS, **environment):
        out = self.folder / "logits"
        done = self.call(self.build / "llama/probe", "logits", model, out, *options, *steps, **environment)
        return Run(np.fromfile(out, np.float32).reshape(-1, BASE["vocab_size"]), own_lines(done.stderr))

    def both(self, model, *options, **environment):
        return self.run(model, *options, **environment), self.run(model, *options, library=False)
