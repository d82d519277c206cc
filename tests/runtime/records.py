"""Reads a bundle's launch plans by docs/bundles.md, with no help from the runtime."""

import struct
from typing import NamedTuple

from synthetic import SCALAR

KERNEL_BYTES, BUILD_BYTES, ENTRY_BYTES, VARIANT_BYTES, STEP_BYTES, ARG_BYTES = 80, 136, 56, 136, 192, 64


class Step(NamedTuple):
    symbol: str
    block: int
    dynamic_lds: int
    wave: int
    arg_bytes: list


def steps_for(data, target):
    def records(at, size):
        offset, count = struct.unpack_from("<2Q", data, at)
        return range(offset, offset + count * size, size)

    def text(at):
        span = records(at, 1)
        return data[span.start : span.stop].decode()

    def number(at, code):
        return struct.unpack_from("<" + code, data, at)[0]

    builds = [b for kernel in records(48, KERNEL_BYTES) for b in records(kernel + 64, BUILD_BYTES)]
    for build in (b for b in builds if text(b) == target):
        for step in (s for v in records(build + 120, VARIANT_BYTES) for s in records(v + 120, STEP_BYTES)):
            entry = records(build + 104, ENTRY_BYTES)[number(step, "Q")]
            sizes = [4 if number(arg, "I") == SCALAR else 8 for arg in records(step + 176, ARG_BYTES)]
            yield Step(
                text(entry), number(entry + 16, "I"), number(entry + 20, "I"), number(build + 32, "Q"), sizes
            )
