"""Reads the metadata and the instructions of a built bundle's code objects."""

import collections
import dataclasses
import functools
import itertools
import json
import re
import subprocess

FAMILIES = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
FLAGSHIPS = ["gfx1100", "gfx1151", "gfx1201", "gfx942"]

# Patterns for instructions, in every family's spelling.
MATRIX = "v_(mfma|wmma)"
VECTOR = "v_(?!mfma|wmma)"
LOAD = "global_load"
WIDE_LOAD = "global_load_(b128|(lds_)?dwordx4)"
NARROW_LDS = r"ds_(?!\w+_b128|swizzle)"  # a swizzle moves between lanes, and touches no bank
ALL_LOADS_AWAITED = r"s_waitcnt .*vmcnt\(0\)|s_wait_loadcnt 0x0$|s_wait_loadcnt_dscnt 0x\w{1,2}$"
FLOAT_ATOMIC = r"(\w+_atomic|ds_(pk_)?(add|min|max))\w*_(b?f\d\d|fmin|fmax)"

LINE = re.compile(r"\t(\w+) *(.*?) *// (\w+):[^<]*(?:<\w+\+0x(\w+)>)?$")


@dataclasses.dataclass(frozen=True)
class Instruction:
    offset: int
    name: str
    operands: str
    jumps_to: int | None


class Code(list):
    """A run of instructions."""

    def matching(self, pattern):
        """Those whose text starts with the pattern."""
        return Code(i for i in self if re.match(pattern, f"{i.name} {i.operands}"))

    def count(self, pattern):
        return len(self.matching(pattern))

    def densest(self, pattern):
        """The run without a branch that has the most such instructions."""
        runs = itertools.groupby(self, lambda instruction: instruction.jumps_to is None)
        return max((Code(run) for _, run in runs), key=lambda run: run.count(pattern))

    def loop_with(self, pattern):
        """The outermost loop round the last such instruction that is in one. Its blocks may lie anywhere."""
        places = {instruction.offset: i for i, instruction in enumerate(self)}
        jumps = [(i, places[one.jumps_to]) for i, one in enumerate(self) if one.jumps_to is not None]
        steps = [(i, i + 1) for i, one in enumerate(self[:-1]) if one.name not in ("s_branch", "s_endpgm")]
        forward = jumps + steps
        backward = [(to, origin) for origin, to in forward]
        for instruction in reversed(self.matching(pattern)):
            start = places[instruction.offset]
            if len(loop := reachable(start, forward) & reachable(start, backward)) > 1:
                return Code(self[i] for i in sorted(loop))
        raise AssertionError(f"no loop holds {pattern}")


def reachable(start, edges):
    following = collections.defaultdict(list)
    for origin, to in edges:
        following[origin].append(to)
    seen, waiting = set(), [start]
    while waiting:
        fresh = set(following[waiting.pop()]) - seen
        seen |= fresh
        waiting += fresh
    return seen


@functools.cache
def disassemble(path):
    """The code of each symbol."""
    text = subprocess.run(["llvm-objdump-22", "-d", path], capture_output=True, text=True, check=True).stdout
    symbols = {}
    for start, symbol, body in re.findall(r"^(\w+) <(\w+)>:\n(.*?)(?=^$|\Z)", text, re.MULTILINE | re.DOTALL):
        symbols[symbol] = Code(
            Instruction(int(line[3], 16) - int(start, 16), line[1], line[2], line[4] and int(line[4], 16))
            for line in map(LINE.match, body.splitlines())
            if line
        )
    return symbols


class Object:
    """One kernel on one target. `entries` is what `inspect` says of each symbol."""

    def __init__(self, bundle, path, build):
        self.bundle = bundle
        self.path, self.wave, self.variants = path, build["wave"], build["variants"]
        self.entries = {entry["symbol"]: entry for entry in build["entries"]}

    def code(self, symbol):
        return disassemble(self.path)[symbol]

    def all_code(self):
        return Code(i for symbol in self.entries for i in self.code(symbol))

    def launches(self, tokens):
        """The symbols that a call with that many tokens runs."""
        variant = next(v for v in self.variants if v["min_tokens"] <= tokens <= (v["max_tokens"] or tokens))
        return [step["symbol"] for step in variant["steps"]]

    def assert_sound(self):
        """No spills, no scratch, no accesses that may be to any memory, and no float atomics."""
        assert self.entries
        for entry in self.entries.values():
            assert (entry["spills"], entry["private_bytes"]) == (0, 0), (self.path, entry)
        strays = self.all_code().matching(f"scratch_|buffer_(load|store)|flat_|{FLOAT_ATOMIC}")
        assert not strays, (self.path, strays)


def read_bundle(wavesmith, bundle):
    """The compiled objects by kernel and target."""
    return {
        (kernel["name"], build["target"]): Object(
            bundle, bundle.parent / build["target"] / f"{kernel['name']}.hsaco", build
        )
        for kernel in json.loads(wavesmith("inspect", bundle, "--json").stdout)["kernels"]
        for build in kernel["builds"]
        if build["object_bytes"]
    }
