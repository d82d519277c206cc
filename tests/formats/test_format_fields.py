"""The fields that go with formats are refused where they mean nothing."""

import pytest

GOOD = {
    "gemm": "n = 64, k = 192",
    "experts": "experts = 4, k = 2, hidden = 256, intermediate = 320",
    "moe": "hidden = 256, intermediate = 256, router = { experts = 4, k = 2 }",
}

BAD_FIELDS = [
    ("gemm", "group = 64", 'group is for the format "int4_packed", which no matrix has'),
    ("experts", 'zeros = true, formats = { up = "q4_k" }', 'zeros is for the format "int4_packed"'),
    ("moe", 'scale_dtype = "bf16"', 'scale_dtype is for the format "int4_packed"'),
    ("gemm", 'format = "int4_packed", group = 96', "group must be 128, 64 or 32, not 96"),
    ("gemm", 'format = "int4_packed"', "groups of 128 values, which do not divide k = 192"),
    ("gemm", 'format = "iq2_s"', "blocks of 256 values, which do not divide k = 192"),
    (
        "experts",
        'formats = { down = "q1_0" }',
        "blocks of 128 values, which do not divide intermediate = 320",
    ),
    ("gemm", 'format = "q8_0", dtype = "i8"', "dtype is that of x"),
    ("gemm", 'format = "iq3xxs"', 'did you mean "iq3_xxs"?'),
    ("gemm", 'dtype = "i8", k = 131072', "k = 131072 is above the limit of 131071"),
    ("gemm", 'addressing = "table"', 'unknown field "addressing"'),
    ("experts", 'addressing = "pointers"', 'addressing cannot be "pointers"'),
    ("moe", "batch_invariant = 1", "batch_invariant must be true or false"),
]


@pytest.mark.parametrize(("operation", "field", "cause"), BAD_FIELDS)
def test_a_bad_field(wavesmith, tmp_path, operation, field, cause):
    spec = tmp_path / "model.lua"
    spec.write_text(f'{operation} "a" {{ {GOOD[operation]}, {field} }}\n')
    assert cause in wavesmith("build", spec, "-o", tmp_path / "out", status=2).stderr
