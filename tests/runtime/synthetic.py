"""Writes bundles from docs/bundles.md, with no help from the generator, for the mock driver to run."""

import ctypes
import struct

TOKENS = -1
NO_END = 2**64 - 1
INPUT, OUTPUT, INPUT_OUTPUT = 1, 2, 3
VALUE, SCRATCH, DATA, ROW_STRIDE, EXPERT_STRIDE, SCALAR = range(6)
HEADER_BYTES, SUMMED_FROM = {1: 64, 2: 80}, 32
FAMILIES = ["gfx1030 gfx1036", "gfx1100 gfx1101", "gfx1200 gfx1201", "gfx942", "sm_80 sm_90"]

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.restype, XXH3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]


def sealed(data, version=2):
    body = bytes(data[SUMMED_FROM:])
    return b"WSBUNDLE" + struct.pack("<3Q", version, len(data), XXH3(body, len(body))) + body


def rule(per_token=0, base=0, divisor=1, times=1, plus=0, cap=0, cap_per_unit=0):
    return struct.pack("<7Q", per_token, base, divisor, times, plus, cap, cap_per_unit)


def arg(kind, index=0, **terms):
    return struct.pack("<2I", kind, index) + rule(**terms)


def elf(text):
    """A header whose empty section table marks the end, and the text that the mock reads."""
    body = text.encode() + b"\0"
    return b"\x7fELF\x02\x01".ljust(40, b"\0") + struct.pack("<Q16x", 64 + len(body)) + body


ONE = rule(plus=1)
AXPY_ARGS = [
    arg(DATA),
    arg(ROW_STRIDE),
    arg(DATA, 1),
    arg(ROW_STRIDE, 1),
    arg(VALUE, per_token=1),
    arg(SCALAR),
]
PROBE_ARGS = [
    *[arg(DATA), arg(ROW_STRIDE), arg(DATA, 1), arg(ROW_STRIDE, 1), arg(EXPERT_STRIDE, 1), arg(DATA, 2)],
    *[arg(DATA, 3), arg(SCRATCH, per_token=16), arg(VALUE, per_token=3, base=1, divisor=2, times=5, plus=7)],
    *[arg(SCALAR), arg(SCALAR, 1)],
]
MOST_ARGS = [arg(kind, index) for index in range(64) for kind in (DATA, ROW_STRIDE, DATA)]


def step(symbol, *grid, args=PROBE_ARGS, lds=0):
    return {"symbol": symbol, "grid": [*grid, ONE, ONE][:3], "args": args, "lds": lds}


def variant(low, high, *steps, align=b"", ends=b"", scratch=None):
    return {"range": (low, high), "steps": steps, "align": align, "ends": ends, "scratch": scratch or rule()}


ROWS = ("x", "f32", INPUT, (TOKENS, 8), 32, 4)
KERNELS = {
    # y += factor * x + the source's constant
    "axpy": {
        "tensors": [ROWS, ("y", "f32", INPUT_OUTPUT, (TOKENS, 8), 32, 4)],
        "scalars": [("factor", 0)],
        "variants": [variant(1, NO_END, step("axpy", rule(per_token=1, base=3, divisor=4), args=AXPY_ARGS))],
    },
    # Every kind of tensor, argument and rule.
    "probe": {
        "tensors": [
            ROWS,
            ("table", "q8_0", INPUT, (3, 4, 32), 34, 2),
            ("bias", "f16", INPUT, (8,), 16, 2),
            ("y", "bf16", OUTPUT, (TOKENS, 8), 16, 2),
        ],
        "scalars": [("beta", 0), ("first", 1)],
        "variants": [
            variant(1, 4, step("few", ONE), align=b"\x10", scratch=rule(per_token=1000)),
            variant(1, 4, step("unaligned", ONE)),
            variant(
                5,
                2**40,
                step("capped", rule(per_token=1, cap=50, cap_per_unit=3), lds=60000),
                step("tall", ONE, rule(per_token=1, base=15, divisor=16), rule(per_token=1, cap=2)),
                step("tail", rule(per_token=1, divisor=100)),
                scratch=rule(per_token=64),
            ),
        ],
    },
    # Tables of both ranks, and then as many tensors and arguments as the format allows.
    "tabled": {
        "since": 2,
        "layers": [3, 1, 70000],
        "tensors": [
            ("codes", "q8_0", INPUT, (3, 4, 32), 34, 2, 1),
            ("scale", "f32", INPUT, (3, 4), 16, 4, 1),
            *[(f"plane{i}", "u8", INPUT, (TOKENS, 8), 8, 1) for i in range(62)],
        ],
        "scalars": [],
        "variants": [
            variant(1, NO_END, step("beyond", ONE, args=[]), align=b"\x20"),
            variant(2, 2, step("windows", ONE, args=[]), ends=b"\x08\0\x10".ljust(64, b"\0")),
            variant(1, NO_END, step("fast", ONE, args=MOST_ARGS), align=b"\x10\x10" + bytes(61) + b"\x08"),
            variant(1, NO_END, step("slow", ONE, args=MOST_ARGS)),
        ],
    },
    "wide": {
        "layers": [1, 2],
        "tensors": [ROWS],
        "scalars": [],
        "variants": [variant(1, NO_END, step("wide", rule(per_token=1), args=[arg(DATA)]))],
    },
    "greedy": {
        "tensors": [ROWS],
        "scalars": [],
        "variants": [
            variant(1, NO_END, step("greedy", ONE, args=[], lds=200000)),
        ],
    },
    # Its dynamic LDS alone fills an AMD chip's.
    "brimming": {
        "tensors": [ROWS],
        "scalars": [],
        "variants": [variant(1, NO_END, step("brimming", ONE, args=[], lds=65536))],
    },
}


class Writer:
    def __init__(self, version, constant, flags, extra_source, make_object):
        self.version, self.data = version, bytearray(HEADER_BYTES[version])
        self.constant, self.flags, self.extra_source, self.make_object = (
            constant,
            flags,
            extra_source,
            make_object,
        )

    def span(self, payload, count):
        self.data += bytes(-len(self.data) % 8)
        self.data += payload
        return struct.pack("<2Q", len(self.data) - len(payload), count)

    def text(self, text):
        return self.span(text.encode() + b"\0", len(text.encode()))

    def records(self, records):
        return self.span(b"".join(records), len(records))

    def tensor(self, name, kind, role, shape, row_bytes, alignment, table=0):
        numbers = struct.pack("<I2H3q2Q", role, len(shape), table, *(*shape, 0, 0)[:3], row_bytes, alignment)
        return self.text(name) + self.text(kind) + numbers

    def variant(self, variant, steps, tensors):
        records = [
            struct.pack("<Q", steps.index(s)) + b"".join(s["grid"]) + self.records(s["args"])
            for s in variant["steps"]
        ]
        align = variant["align"].ljust(tensors, b"\0")
        if self.version > 1:
            align = self.span(align, tensors) + self.span(variant["ends"], len(variant["ends"]))
        fixed = struct.pack("<2Q32s", *variant["range"], align) + variant["scratch"]
        return self.text(variant["steps"][0]["symbol"]) + fixed + self.records(records)

    def build(self, kernel, target):
        """`target` is a chip, or with a "+" in front only its source."""
        chip = target.lstrip("+")
        steps = [s for v in kernel["variants"] for s in v["steps"]]
        sizes = {s["symbol"]: "".join("4" if a[0] == SCALAR else "8" for a in s["args"]) for s in steps}
        source = " ".join(f"{symbol}({text})" for symbol, text in sizes.items())
        source += f" constant={self.constant} {self.extra_source}"
        code = self.make_object(f"{chip} {source}") if target == chip else b""
        entries = [self.text(s["symbol"]) + struct.pack("<2I32x", 256, s["lds"]) for s in steps]
        fields = [
            self.text(chip),
            self.text(next((family for family in FAMILIES if chip in family.split()), "")),
            struct.pack("<Q", 64 if chip.startswith(("gfx9", "portable64")) else 32),
            self.text("" if chip.startswith("sm_") else f"{self.flags} -DAMD={chip}"),
            self.text(f"-DNVIDIA={chip}" if chip.startswith(("sm_", "portable32")) else ""),
            self.text(source),
            self.span(code, len(code)),
            self.records(entries),
            self.records([self.variant(v, steps, len(kernel["tensors"])) for v in kernel["variants"]]),
        ]
        return b"".join(fields)

    def kernel(self, name, kernel, targets):
        tensors = self.records([self.tensor(*tensor) for tensor in kernel["tensors"]])
        scalars = self.records([self.text(n) + struct.pack("<Q", kind) for n, kind in kernel["scalars"]])
        builds = self.records([self.build(kernel, target) for target in targets])
        return self.text(name) + self.text("synthetic") + tensors + scalars + builds


def bundle(
    *targets,
    constant=0,
    flags="-O3",
    extra_source="",
    make_object=elf,
    portable=True,
    kernels=KERNELS,
    version=2,
):
    writer = Writer(version, constant, flags, extra_source, make_object)
    kernels = {name: kernel for name, kernel in kernels.items() if kernel.get("since", 1) <= version}
    targets = [*targets, *(["+portable32", "+portable64"] if portable else [])]
    top = writer.text("synthetic") + writer.records([writer.kernel(*k, targets) for k in kernels.items()])
    if version > 1:
        lists = [[struct.pack("<I", n) for n in kernel.get("layers", [])] for kernel in kernels.values()]
        top += writer.records([writer.records(numbers) for numbers in lists])
    writer.data[SUMMED_FROM : HEADER_BYTES[version]] = top
    return sealed(writer.data, version)
