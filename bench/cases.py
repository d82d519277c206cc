"""The benchmark's shapes and their bars, in microseconds on an H200."""

from typing import NamedTuple

BAR_CARD = "H200"
GGML = "ggml d99724f2, CUDA back end, recorded on an H200 and not re-run"


class Case(NamedTuple):
    name: str
    operation: str
    shape: tuple[int | str, ...]  # the arguments of its peer
    spec: str


class Bar(NamedTuple):
    case: Case
    tokens: int
    us: float
    ggml_us: float | None = None


def router(experts: int, k: int) -> Case:
    spec = f'router "route" {{ experts = {experts}, k = {k}, score = "softmax", renormalize = true }}'
    return Case(f"router {experts}/{k}", "router", (experts, k), spec)


def gemm(n: int, k: int, dtype: str) -> Case:
    spec = f'gemm "product" {{ n = {n}, k = {k}, dtype = "{dtype}" }}'
    return Case(f"gemm {n}x{k} {dtype}", "gemm", (n, k, dtype), spec)


def _mlp(hidden: int, intermediate: int, kind: str) -> str:
    formats = f'{{ gate = "{kind}", up = "{kind}", down = "{kind}" }}'
    return f'hidden = {hidden}, intermediate = {intermediate}, activation = "swiglu", formats = {formats}'


def moe(model: str, kind: str) -> Case:
    hidden, intermediate, experts, k = MODELS[model]
    routing = f'{{ experts = {experts}, k = {k}, score = "softmax", renormalize = true }}'
    spec = f'moe "layer" {{ {_mlp(hidden, intermediate, kind)}, router = {routing} }}'
    return Case(f"{model} {kind}", "moe", MODELS[model], spec)


def experts(model: str, kind: str) -> Case:
    hidden, intermediate, count, k = MODELS[model]
    spec = f'experts "layer" {{ {_mlp(hidden, intermediate, kind)}, experts = {count}, k = {k} }}'
    return Case(f"{model} experts {kind}", "experts", MODELS[model], spec)


def _layer_bars(case: Case, bars: tuple[float, ...], ggml: tuple[float, ...]) -> list[Bar]:
    return [Bar(case, *row) for row in zip((1, 8, 512, 4096), bars, ggml, strict=True)]


# Hidden, intermediate, experts, k.
MODELS = {
    "Qwen3-30B": (2048, 768, 128, 8),
    "Qwen3-Next": (2048, 512, 512, 10),
    "gpt-oss-20b": (2880, 2880, 32, 4),
    "DeepSeek-V4-Flash": (4096, 2048, 256, 6),
}
HEADLINE = moe("Qwen3-30B", "q4_k")

BARS = {
    "router": [
        Bar(router(512, 10), 1, 2.0, 3.93),
        Bar(router(512, 10), 65536, 45, 170.7),
        Bar(router(256, 8), 1, 1.8, 3.64),
        Bar(router(256, 8), 65536, 30, 114.8),
        Bar(router(384, 8), 1, 2.0, 18.8),
    ],
    "gemm": [
        Bar(gemm(96, 2560, "bf16"), 16, 4.0),
        Bar(gemm(48, 2560, "bf16"), 17, 4.0),
        Bar(gemm(640, 2560, "f16"), 32, 4.4),
        Bar(gemm(2560, 640, "f16"), 64, 3.5),
        Bar(gemm(512, 2560, "bf16"), 1, 3.0),
        Bar(gemm(4096, 4096, "bf16"), 4096, 335),
    ],
    "layers": [
        *_layer_bars(HEADLINE, (18, 60, 400, 1600), (29.0, 112, 1143, 4154)),
        *_layer_bars(moe("Qwen3-30B", "q8_0"), (22, 90, 450, 1600), (29.9, 139, 1066, 4158)),
        *_layer_bars(moe("Qwen3-30B", "bf16"), (35, 150, 480, 1300), (56.7, 181, 2938, 30861)),
        *_layer_bars(moe("Qwen3-Next", "q4_k"), (18, 60, 700, 1800), (31.0, 108, 3343, 11031)),
        *_layer_bars(moe("gpt-oss-20b", "mxfp4"), (30, 130, 650, 3300), (52.1, 245, 1359, 6513)),
    ],
}

# No call may be this much slower than one with more tokens. The peers run at the powers of two.
CLIFF = 1.10
SWEPT = [router(512, 10), gemm(640, 2560, "f16"), HEADLINE]
PEER_TOKENS = [1 << i for i in range(14)]
SWEEP_TOKENS = sorted(PEER_TOKENS + [3 << i for i in range(12)])

GROWTH_TOKENS = (4096, 40960)

# The share of q8_0's bytes per second that each format must reach on one token. q8_0 comes first.
FORMAT_MODEL = "DeepSeek-V4-Flash"
FORMAT_SHARES = {
    **dict.fromkeys(("q8_0", "f32", "f16", "bf16", "fp8_block", "q4_0", "q4_1", "q5_0", "q5_1"), 0.6),
    **dict.fromkeys(("q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs", "mxfp4"), 0.6),
    **dict.fromkeys(("q2_k", "q3_k", "iq2_xxs"), 0.4),  # under 4 bits a weight
}
FORMAT_CASES = [experts(FORMAT_MODEL, kind) for kind in FORMAT_SHARES]

# The side of the bf16 product and the bytes of the copy that measure the card's ceilings.
CEILING_SIZES = (4096, 256 << 20)

BY_NAME = {case.name: case for case in [*(bar.case for bars in BARS.values() for bar in bars), *FORMAT_CASES]}
