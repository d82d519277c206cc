"""A bad spec exits with 2 and names the file, the line and the cause."""

import pytest
from workspace import ROUTER

pytestmark = pytest.mark.sanitize

GOOD = {
    "router": "experts = 16, k = 4",
    "gemm": "n = 64, k = 64",
    "experts": "experts = 4, k = 2, hidden = 256, intermediate = 320",
    "moe": "hidden = 256, intermediate = 256, router = { experts = 4, k = 2 }",
}
STRATA = 'numerics = "strata", renormalize = { floor = 2^-14 }'

# Lua lets the later of two equal keys win, so a row may replace a good field.
BAD_FIELDS = [
    ("router", "renormalise = true", 'unknown field "renormalise"; did you mean "renormalize"?'),
    ("router", "top_k = 2", 'did you mean "k"?'),
    ("router", "groups = { count = 4, kep = 2 }", 'unknown field "groups.kep"; did you mean "keep"?'),
    ("router", 'score = "sigmod"', 'did you mean "sigmoid"?'),
    ("router", "score = sigmoid", 'unknown name "sigmoid"; text needs quotes'),
    ("router", "renormalize = True", 'did you mean "true"?'),
    ("router", "renormalize = { epsilon = 1, floor = 1 }", "true, false, { epsilon = x } or { floor = x }"),
    ("router", "select_bias = 1", "select_bias must be true or false, not 1"),
    ("router", "scale = 1e39", "scale = 1e+39 is above the limit"),
    ("router", "groups = { count = 3, keep = 1 }", "groups.count = 3 does not divide experts = 16"),
    ("router", "groups = { count = 4, keep = 5 }", "groups.keep = 5 is above groups.count = 4"),
    ("router", "groups = { count = 4 }", "groups.keep is missing"),
    ("router", 'numerics = "strata"', "needs renormalize = { floor = 2^-14 }"),
    ("router", f"{STRATA}, scale = 2", "needs scale = 1"),
    ("router", f'{STRATA}, score = "sigmoid"', 'needs score = "softmax"'),
    ("gemm", 'out = "i32"', 'out = "i32" needs dtype = "i8"'),
    ("gemm", "tile = 64", "tile must be a table of k, m, n, not 64"),
    ("experts", 'formats = { down = "q4_k" }', 'formats.down = "q4_k" has blocks of 256 values'),
    ("experts", 'formats = { up = "Q4_K" }', 'did you mean "q4_k"?'),
    ("experts", 'activation = "swiglu_clamp"', "needs a limit"),
    ("experts", "limit = 7", 'not activation = "swiglu"'),
    ("experts", 'shared = { intermediate = 48, formats = { down = "q8_0" } }', "shared.intermediate = 48"),
    ("moe", "k = 2", "k belongs in router = { ... }"),
    ("moe", "layers = { 1, 1 }", "layers holds 1 twice"),
    ("moe", "layers = { 0, -1 }", "layers[2] = -1 is below the minimum of 0"),
    ("moe", 'formats = { router = "q8_0" }', 'formats.router cannot be "q8_0"'),
]


@pytest.mark.parametrize(("operation", "field", "cause"), BAD_FIELDS)
def test_a_bad_field(work, operation, field, cause):
    message = work.refuse(f'-- {field}\n{operation} "a" {{\n  {GOOD[operation]},\n  {field},\n}}\n', 4)
    assert cause in message


@pytest.mark.parametrize(
    ("experts", "k", "line", "cause"),
    [
        ("8", "9", 3, "k = 9 is above experts = 8"),
        ("128", "80", 3, "k = 80 is above the limit of 64"),
        ("8", "0", 3, "k = 0 is below the minimum of 1"),
        ("4097", "2", 2, "experts = 4097 is above the limit of 4096"),
        ("25 / 2", "2", 2, "experts = 12.5 is not a whole number"),
        ("1 / 0", "2", 2, "experts = inf is above the limit"),
        ("0 / 0", "2", 2, "experts must be a number, not nan"),
        ('"8"', "2", 2, 'experts must be a number, not "8"'),
        ("8, groups = { count = 4, keep = 1 }", "3", 3, "above the 2 experts that the kept groups hold"),
    ],
)
def test_a_bad_size(work, experts, k, line, cause):
    message = work.refuse(f'router "r" {{\n  experts = {experts},\n  k = {k},\n}}', line)
    assert message.startswith('router "r": ')
    assert cause in message


BAD_SPECS = {
    "empty": ("", 1, "declares no kernel"),
    "only targets": ('targets { "gfx1100" }', 1, "declares no kernel"),
    "unknown target": (
        'targets {\n  "gfx1100",\n  "gfx1210",\n}',
        3,
        'unknown target "gfx1210"; did you mean',
    ),
    "no target": ("\ntargets {}", 2, "the list is empty"),
    "targets twice": ('targets "gfx942"\ntargets "gfx90a"', 2, "already given on line 1"),
    "targets assigned": ('targets = { "gfx942" }', 1, "with no = before it"),
    "name twice": (f'{ROUTER}\ngemm "r" {{ n = 1, k = 1 }}', 3, '"r" is used twice; it is already on line 1'),
    "no name": ("router { experts = 8, k = 2 }", 1, "a name in quotes must come first"),
    "no fields": (f'{ROUTER}router "s"', 2, "a table of fields must follow"),
    "missing field": ('\nrouter "r" {\n  experts = 8,\n}', 2, "the field k is missing"),
    "decimal comma": ('router "r" { experts = 8, k = 2, scale = 2,5 }', 1, "5 has no field name"),
    "unknown operation": ('\nruter "r" {}', 2, 'did you mean "router"?'),
    "syntax": ('router "r" {\n  experts = 8\n  k = 2 }', 3, "'}' expected"),
    "comment as in C": (f"\n// a router\n{ROUTER}", 2, "starts with --"),
    "curly quotes": ("\nrouter \u201cr\u201d {}", 2, "curly quote"),
    "no-break space": ('router "r" {\n\u00a0 k = 2 }', 2, "no-break space"),
    "UTF-16": (ROUTER.encode("utf-16"), 1, "save it as UTF-8"),
    "UTF-16 with no mark": (ROUTER.encode("utf-16-le"), 1, "not text in UTF-8"),
    "compiled": (b"\x1bLuaT\x00", 1, "compiled Lua"),
    "raised": (f'{ROUTER}error("no such model")', 2, "no such model"),
    "raised table": (f"{ROUTER}error({{}})", 2, "raised an error"),
    "recursion": ("\nlocal function f() return 1 + f() end f()", 2, "stack overflow"),
    "too many kernels": (
        '\nfor i = 1, 1025 do gemm("g" .. i) { n = 1, k = 1 } end',
        2,
        "more kernels than the limit of 1024",
    ),
    "Windows lines": ('\ufeffrouter "r" {\r\n  experts = 8,\r\n  k = 9,\r\n}\r\n', 3, "k = 9"),
    "named table": ('local t = {\n  experts = 8,\n  k = 9,\n}\nrouter "r" (t)', 3, "k = 9"),
    "assigned field": ('local t = { experts = 8, k = 2 }\nt.k = 9\nrouter "r" (t)', 2, "k = 9"),
    "second kernel": (f'{ROUTER}router "s" {{ --[[ k = 1 }} ]]\n  experts = 8,\n  k = 9 }}', 4, "k = 9"),
    "nested field": (
        'moe "m" {\n  hidden = 32, intermediate = 32,\n  router = {\n    experts = 8,\n    k = 9 } }',
        5,
        "k = 9 is above experts = 8",
    ),
}


@pytest.mark.parametrize("name", BAD_SPECS)
def test_a_bad_spec(work, name):
    text, line, cause = BAD_SPECS[name]
    assert cause in work.refuse(text, line)


@pytest.mark.parametrize("name", ["", "my-router", "2fast", "a b", "../up", "r\\n", "caf\u00e9", "r(){}/*"])
def test_a_name_that_is_not_a_plain_identifier(work, name):
    assert "not a plain identifier" in work.refuse(f'\nrouter "{name}" {{ experts = 8, k = 2 }}', 2)


@pytest.mark.parametrize(
    ("name", "cause"), [("__r", "C reserves"), ("ws", "own prefix"), ("r" * 101, "limit of 100")]
)
def test_a_name_that_generated_code_cannot_use(work, name, cause):
    assert cause in work.refuse(f'router "{name}" {{ experts = 8, k = 2 }}', 1)


@pytest.mark.parametrize(
    ("operation", "tile", "target", "limit"),
    [
        ("gemm", "m = 512, n = 512, k = 256", "gfx1100", "bytes of LDS, above the limit of 65536"),
        ("gemm", "m = 512, n = 512, k = 256", "gfx950", "bytes of LDS, above the limit of 163840"),
        ("gemm", "m = 512, n = 512, k = 16", "gfx1201", "registers, above the limit of"),
        ("gemm", "m = 17", "gfx942", "m = 17 must be a multiple of"),
        ("gemm", "k = 48", "gfx942", "k = 48 must be a power of two"),
        ("experts", "m = 1024, n = 1024, k = 1024", "gfx942", "bytes of LDS, above the limit of 65536"),
        ("moe", "m = 7", "gfx1100", "m = 7 must be a multiple of"),
        ("router", "waves = 32", "gfx942", "2048 threads, above the limit of 1024"),
        ("router", "rows_per_wave = 64", "gfx1100", "32 lanes"),
    ],
)
def test_a_tile_that_cannot_fit_is_refused_with_the_limit(work, operation, tile, target, limit):
    text = f'{operation} "a" {{\n  {GOOD[operation]},\n  tile = {{ {tile} }},\n}}'
    message = work.refuse(text, 3, target=target)
    assert "tile" in message
    assert target in message
    assert limit in message


def test_a_spec_that_cannot_be_read(work):
    work.spec.write_bytes(b" " * (4 << 20) + ROUTER.encode())
    causes = {
        work.spec: "above the limit",
        work.folder / "absent.lua": "No such file",
        work.folder: "directory",
    }
    for path, cause in causes.items():
        message = work.wavesmith("build", path, "-o", work.out, status=2).stderr
        assert message.startswith(f"{path}: ")
        assert cause in message
