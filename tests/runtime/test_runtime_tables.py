"""`run` builds a kernel's tables from the stacked files."""

import numpy as np
import pytest
import synthetic

SPEC = """
for _, addressing in ipairs { "stride", "table" } do
  experts("by_" .. addressing) {
    experts = 3, k = 2, hidden = 64, intermediate = 64, addressing = addressing, group = 32, zeros = true,
    formats = { gate = "int4_packed", up = "q8_0", down = "fp8_channel" },
  }
end
"""


def q8_0(random, *shape):
    blocks = random.integers(0, 256, (*shape[:-1], shape[-1] // 32, 34), np.uint8)
    blocks[..., :2] = np.float16([0.01]).view(np.uint8)
    return blocks.reshape(*shape[:-1], -1)


@pytest.mark.sanitize
def test_each_experts_buffer_is_freed(rig):
    """The mock aborts on a copy beyond a buffer, and at exit if one is still held."""
    tabled = synthetic.KERNELS["tabled"]
    steps = [synthetic.variant(1, 5, synthetic.step("two", synthetic.ONE, args=synthetic.MOST_ARGS[:6]))]
    kernel = {"tensors": [*tabled["tensors"][:2], synthetic.ROWS], "scalars": [], "variants": steps}
    rig.install("hip", devices="gfx1100")
    rig.ship("gfx1100", kernels={"tabled": kernel})
    np.save(rig.folder / "codes.npy", np.zeros((3, 4, 34), np.uint8))
    np.save(rig.folder / "scale.npy", np.zeros((3, 4), np.float32))
    rig.call("run", rig.bundle, "tabled", "-o", rig.out, "codes=codes.npy", "scale=scale.npy", "x=x.npy")
    assert rig.events("launch") == ["0 two"]


def test_tables_of_codes_scales_and_zeros_give_the_result_of_strides(rig, wavesmith):
    (rig.folder / "spec.lua").write_text(SPEC)
    wavesmith("build", rig.folder / "spec.lua", "-o", rig.folder / "built", "--target", "jit")
    random = np.random.default_rng(0)
    arrays = {
        "x": random.normal(size=(3, 64)).astype(np.float32),
        "ids": np.int32([[2, 0], [1, 2], [0, 1]]),
        "weights": np.ones((3, 2), np.float32),
        "gate": random.integers(0, 256, (3, 64, 32), np.uint8),
        "gate_scale": random.uniform(0.01, 0.05, (3, 64, 2)).astype(np.float16),
        "gate_zero": random.integers(0, 16, (3, 64, 2), np.uint8),
        "up": q8_0(random, 3, 64, 64),
        "down": random.integers(0, 0x48, (3, 64, 64), np.uint8),
        "down_scale": random.uniform(0.5, 2, (3, 64)).astype(np.float32),
    }
    for name, array in arrays.items():
        np.save(rig.folder / f"{name}.npy", array)
    files = [f"{name}={name}.npy" for name in arrays]
    for kernel in ("by_stride", "by_table"):
        rig.call("run", "built/spec.wsb", kernel, "--device", "sim:gfx1100", "-o", kernel, *files)
    by_stride, by_table = (np.load(rig.folder / kernel / "y.npy") for kernel in ("by_stride", "by_table"))
    assert np.linalg.norm(by_stride, axis=1).min() > 1
    np.testing.assert_array_equal(by_table, by_stride)

    table_args = (rig.folder / "built/spec.h").read_text().split("spec_by_table_args")[1]
    assert "const void *const *gate_zero;" in table_args and "int64_t up_row_stride;" in table_args
    assert "expert_stride" not in table_args and "down_scale_row_stride" not in table_args
