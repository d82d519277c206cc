"""`import -o` replaces only its own earlier output, and imported specs can share a folder."""

import resource

import pytest
from checkpoints import MIXTRAL, Q, write_model
from gguf_models import block, write


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model", Q)


def test_no_other_file_is_replaced(wavesmith, model, tmp_path):
    write(tmp_path / "m.gguf", "llama", {0: block()}, split_max_tensors=3)
    first, second = sorted(tmp_path.glob("m-*.gguf"))
    mine = tmp_path / "mine.lua"
    mine.write_text('-- My own.\nrouter "r" { experts = 8, k = 2 }\n')
    for source, output in (model, first), (first, second), (model, model / "config.json"), (model, mine):
        before = output.read_bytes()
        assert str(output) in wavesmith("import", source, "-o", output, status=2).stderr
        assert output.read_bytes() == before


def test_an_earlier_spec_is_replaced_and_keeps_its_mode(wavesmith, model, tmp_path):
    spec = tmp_path / "spec.lua"
    wavesmith("import", model, "-o", spec, "--format", "q8_0")
    spec.chmod(0o600)
    assert wavesmith("import", model, "-o", spec).stdout == ""
    assert spec.read_text() == wavesmith("import", model).stdout and spec.stat().st_mode & 0o777 == 0o600


def test_a_failed_import_leaves_the_old_spec(wavesmith, model, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))

    spec = tmp_path / "out" / "old.lua"
    spec.parent.mkdir()
    wavesmith("import", model, "-o", spec, "--format", "q8_0")
    before = spec.read_text()
    wavesmith("import", model, "-o", spec, "--format", "q4_k", status=2)
    wavesmith("import", model, "-o", spec, status=4, preexec_fn=small_files)
    assert spec.read_text() == before and list(spec.parent.iterdir()) == [spec]


def test_two_imported_specs_build_into_one_folder(wavesmith, tmp_path):
    def build(name, config):
        wavesmith("import", write_model(tmp_path / name, config), "-o", tmp_path / f"{name}.lua")
        wavesmith("build", tmp_path / f"{name}.lua", "-o", tmp_path / "out", "--target", "jit")
        return {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}

    first, both = build("qwen", Q), build("mixtral", MIXTRAL)
    sources = [sum(path.suffix == ".hip" for path in files) for files in (first, both)]
    assert first.items() <= both.items() and sources[1] == 2 * sources[0] > 0
