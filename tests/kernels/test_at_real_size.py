"""The generated tests of real models' layers and routers, which only a GPU can afford."""

import binding
import pytest
from kernel_rig import GPU, lua
from layers import TRIPLES, layer

pytestmark = pytest.mark.skipif(not GPU, reason="needs a GPU, which WAVESMITH_TEST_DEVICE names")
SPECS = sorted((binding.ROOT / "specs").glob("*.lua"))


def check_spec(wavesmith, path):
    output = wavesmith("test", path, "--device", GPU).stdout
    print(output)
    assert output.endswith(" 0 failed\n")
    assert "skipped" not in output


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_shipped_spec(wavesmith, path):
    check_spec(wavesmith, path)


@pytest.mark.parametrize("formats", TRIPLES, ids="-".join)
def test_formats_at_the_size_of_qwen3_30b(wavesmith, tmp_path, formats):
    fields = layer(*formats, experts=128, k=8, hidden=2048, intermediate=768)
    (tmp_path / "s.lua").write_text(f'experts "e" {lua(fields)}')
    check_spec(wavesmith, tmp_path / "s.lua")
