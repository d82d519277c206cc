"""The C references, on NumPy arrays. Tensors are bytes, with a row's bytes as the last axis."""

import ctypes as c
import functools
import math

import numpy as np
from binding import BUILD

GGML_FORMATS = [
    *["f32", "f16", "bf16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k"],
    *["iq4_nl", "iq4_xs", "iq3_s", "iq3_xxs", "iq2_s", "iq2_xs", "iq2_xxs", "iq1_m", "iq1_s"],
    *["mxfp4", "nvfp4", "q1_0", "q2_0", "tq1_0", "tq2_0"],
]
# Those whose scales are tensors of their own.
PLANAR_FORMATS = ["fp8_block", "int4_packed", "mxfp4_planar", "nvfp4_planar", "fp8_channel"]
FORMATS = GGML_FORMATS + PLANAR_FORMATS
SCORES = ["softmax", "sigmoid", "sqrt_softplus"]
ACTIVATIONS = ["swiglu", "geglu", "relu2", "swiglu_clamp", "swiglu_late_clamp", "swiglu_oai", "situ"]


def _struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


_Type = _struct(name=c.c_char_p, values=c.c_int, bytes=c.c_int, rounding=c.c_double)
_SIZES = dict.fromkeys(["experts", "rows", "columns", "expert_stride", "row_stride"], c.c_int64)
_Tensor = _struct(name=c.c_char_p, type=c.POINTER(_Type), data=c.c_void_p, **_SIZES)
_Call = _struct(tensors=c.POINTER(_Tensor), count=c.c_int, first_expert=c.c_int32, absent=c.c_void_p)
_RouterRule = _struct(
    **dict.fromkeys(["experts", "k", "score", "groups", "keep"], c.c_int),
    by_max=c.c_bool,
    divisor=c.c_int,
    constant=c.c_float,
    scale=c.c_float,
    given=c.c_bool,
    strata=c.c_bool,
)
_ExpertsRule = _struct(activation=c.c_int, limit=c.c_double, shared_limit=c.c_double, on_input=c.c_bool)


@functools.cache
def _library():
    library = c.CDLL(str(BUILD / "tests" / "libwavesmith_reference.so"))
    library.wsr_type_named.restype = c.POINTER(_Type)
    return library


def _call(function, *args):
    def convert(arg):
        if isinstance(arg, np.ndarray):
            return c.c_void_p(arg.ctypes.data)
        if isinstance(arg, c.Structure):
            return c.byref(arg)
        return {int: c.c_int64, float: c.c_double}.get(type(arg), lambda same: same)(arg)

    getattr(_library(), function)(*map(convert, args))


def _type(name):
    return _library().wsr_type_named(name.encode())


def describe(name):
    """A type's `values` and `bytes` per block, and its `rounding`."""
    return _type(name).contents


def _empty(name, shape):
    info = describe(name)
    return np.empty((*shape[:-1], shape[-1] // info.values * info.bytes), np.uint8)


def encode(name, values):
    values = np.ascontiguousarray(values, np.float64)
    data = _empty(name, values.shape)
    _call("wsr_encode", _type(name), data, values.size, values)
    return data


def decode(name, data):
    data, info = np.ascontiguousarray(data), describe(name)
    values = np.empty((*data.shape[:-1], data.shape[-1] // info.bytes * info.values))
    _call("wsr_decode", _type(name), data, values.size, values)
    return values


def rounded(name, values):
    return decode(name, encode(name, values))


def random(name, shape, rms, seed):
    data = _empty(name, shape)
    _call("wsr_fill", _type(name), data, math.prod(shape), float(rms), seed)
    return data


def hard_logits(name, rows, experts, seed=1):
    data = _empty(name, (rows, experts))
    _call("wsr_fill_logits", _type(name), data, rows, experts, seed)
    return data


def _arguments(tensors, first_expert=0):
    """`tensors` maps a name to its type and its bytes."""
    views = (_Tensor * len(tensors))()
    for index, (name, (kind, data)) in enumerate(tensors.items()):
        data, info = data[(None,) * (3 - data.ndim)], describe(kind)
        shape = (*data.shape[:2], data.shape[2] // info.bytes * info.values)
        views[index] = _Tensor(name.encode(), _type(kind), data.ctypes.data, *shape, *data.strides[:2])
    return _Call(views, len(views), first_expert)


def _planes(kind, rows, columns, group=128, zeros=False, scale_dtype="f16"):
    """The type and the shape of each plane of one matrix."""
    return {
        "fp8_block": {"_scale": ("f32", -(-rows // 128), -(-columns // 128))},
        "fp8_channel": {"_scale": ("f32", rows)},
        "mxfp4_planar": {"_scale": ("u8", rows, columns // 32)},
        "nvfp4_planar": {"_scale": ("u8", rows, columns // 16)},
        "int4_packed": {"_scale": (scale_dtype, rows, columns // group)}
        | ({"_zero": ("u8", rows, columns // group)} if zeros else {}),
    }.get(kind, {})


def fill_matrix(tensors, name, rms, seed):
    """Draws the matrix `name` of `tensors`, and its planes, in place."""
    _call("wsr_fill_matrix", _arguments(tensors), name.encode(), float(rms), seed)


def random_matrix(kind, shape, rms, seed, name="w", global_scales=False, **fields):
    """A matrix and its planes, as `compute` takes tensors. `fields` are the spec's for int4_packed."""
    *experts, rows, columns = shape
    tensors = {name: (kind, _empty(kind, shape))}
    for suffix, (plane_type, *plane_shape) in _planes(kind, rows, columns, **fields).items():
        tensors[name + suffix] = (plane_type, _empty(plane_type, (*experts, *plane_shape)))
    if global_scales or kind == "nvfp4_planar":
        tensors[f"{name}_global"] = ("f32", _empty("f32", experts or [1]))
    fill_matrix(tensors, name, rms, seed)
    return tensors


def dequantise(tensors, name="w"):
    """The weights that the matrix `name` and its planes stand for."""
    call, values = _arguments(tensors), decode(*tensors[name])
    stacked = values.reshape(-1, *values.shape[-2:])
    for expert, row in np.ndindex(stacked.shape[:2]):
        _call("wsr_dequantise", call, name.encode(), expert, row, stacked[expert, row])
    return values


def _router_rule(fields):
    groups, renormalize = fields.get("groups", {}), fields.get("renormalize", False)
    divisor, constant = renormalize is True, 0
    if isinstance(renormalize, dict):
        ((kind, constant),) = renormalize.items()
        divisor = {"epsilon": 2, "floor": 3}[kind]
    return _RouterRule(
        fields["experts"],
        fields["k"],
        SCORES.index(fields.get("score", "softmax")),
        groups.get("count", 0),
        groups.get("keep", 0),
        groups.get("score") == "max",
        divisor,
        constant,
        fields.get("scale", 1),
        fields.get("select") == "given",
        fields.get("numerics") == "strata",
    )


def _experts_rule(fields):
    limit = fields.get("limit", math.inf)
    activation = ACTIVATIONS.index(fields.get("activation", "swiglu"))
    shared_limit = fields.get("shared", {}).get("limit", limit)
    return _ExpertsRule(activation, limit, shared_limit, fields.get("apply_weights") == "input")


def compute(operation, fields, tensors, first_expert=0, absent=None):
    """The outputs of a spec's kernel in f64, before their rounding and without beta. `absent` is an array
    with a bool for each expert."""
    call = _arguments(tensors, first_expert)
    call.absent = None if absent is None else absent.ctypes.data
    tokens = len(tensors["logits" if operation == "router" else "x"][1])
    routing = fields.get("router", fields)
    ids, weights = np.empty((2, tokens, routing["k"] if operation != "gemm" else 0))
    y = np.empty((tokens, fields.get("n") or fields.get("hidden", 0)))
    if operation == "router":
        _call("wsr_router", _router_rule(fields), call, ids, weights)
        return {"ids": ids, "weights": weights}
    if operation == "moe":
        _call("wsr_moe", _router_rule(routing), _experts_rule(fields), call, y, ids, weights)
        return {"y": y, "ids": ids, "weights": weights}
    _call(f"wsr_{operation}", *([] if operation == "gemm" else [_experts_rule(fields)]), call, y)
    return {"y": y}
