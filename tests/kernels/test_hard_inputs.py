"""The generated tests' outliers are as large as they claim, in every format, and meet the weights that they claim."""

import cref
import numpy as np
import pytest
from kernel_rig import lua
from layers import layer

WITHOUT_ZERO = [
    "iq4_nl",
    "iq4_xs",
    "iq2_xxs",
    "iq2_xs",
    "iq2_s",
    "iq3_xxs",
    "iq3_s",
    "iq1_s",
    "iq1_m",
    "q1_0",
]
FORMATS = dict.fromkeys([*cref.FORMATS, *cref.GGML_FORMATS, *cref.PLANAR_FORMATS])


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("name", "fields"),
    [*((name, {"global_scales": name == "nvfp4"}) for name in FORMATS), ("int4_packed", {"zeros": True})],
)
def test_outliers(wavesmith, tmp_path, name, fields):
    (tmp_path / "s.lua").write_text(f'experts "op" {lua(layer(name, **fields))}')
    wavesmith(
        "build",
        tmp_path / "s.lua",
        "-o",
        tmp_path,
        "--target",
        "portable32",
        "--sources-only",
        "--bundle-only",
    )
    output = wavesmith(tmp_path / "s.wsb", program="tests/hard_inputs").stdout
    ratios, met, beside = np.loadtxt(output.splitlines()).T
    # In the intermediate, an expert's global scales move the ratio.
    np.testing.assert_allclose(np.log10(ratios), [2, 4] * 4, atol=0.5)
    assert (met == 0).tolist() == [name not in WITHOUT_ZERO] * 2 + [False] * 2 + (met[:4] == 0).tolist()
    assert met[met > 0].min() > 0.3
    assert beside.min() > 0.3
