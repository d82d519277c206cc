"""Cut and hostile GGUF files are refused within a small budget of memory and processor time."""

import os
import random
import resource
import struct
import subprocess

import gguf
import pytest
from gguf_models import block, write
from spec_reader import kernels_of

HUGE = 2**64 - 1
U32, STRING, ARRAY = 4, 8, 9


def text(value):
    return struct.pack("<Q", len(value)) + value


def key(name, kind, payload):
    return text(name) + struct.pack("<I", kind) + payload


def array(kind, count):
    return struct.pack("<IQ", kind, count)


def tensor(name, dims, kind=0, offset=0):
    return text(name) + struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, kind, offset)


def start(tensors, keys, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys)


def header(keys=(), tensors=()):
    return start(len(tensors), len(keys)) + b"".join([*keys, *tensors])


def number(name, value):
    return key(name, U32, struct.pack("<I", value))


@pytest.fixture
def capped(wavesmith, build_dir):
    """Imports with 128 MiB of address space, unless ASan needs more, and 5 s of processor time."""
    sanitized = b"__asan_init" in (build_dir / "wavesmith").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (20 if sanitized else 5,) * 2)
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (128 << 20,) * 2)

    return lambda path, status=2: wavesmith("import", path, status=status, preexec_fn=limit)


def sparse_file(path, content, size):
    path.write_bytes(content)
    os.truncate(path, size)
    return path


HOSTILE = {
    "not GGUF": (b"version https://git-lfs", "not a GGUF"),
    "version": (start(0, 0, 4), "version 4"),
    "big-endian": (start(0, 0, 3 << 24), "big-endian"),
    "tensor count": (start(HUGE, 0), "limit of 65536"),
    "key count": (start(0, HUGE), "limit of 4096"),
    "most tensors": (start(65536, 0), "twice"),
    "name length": (start(0, 1) + struct.pack("<Q", 1 << 20), "limit of 65535"),
    "tensor name": (header([], [tensor(b"t" * 256, [1])]), "limit of 255"),
    "text length": (header([key(b"a", STRING, struct.pack("<Q", HUGE))]), "past its end"),
    "long text": (header([key(b"a", STRING, struct.pack("<Q", 1 << 36))]), "128 MiB"),
    "list length": (header([key(b"a", ARRAY, array(10, 1 << 61))]), "past its end"),
    "empty strings": (header([key(b"a", ARRAY, array(STRING, 1 << 35))]), "128 MiB"),
    "nesting": (header([key(b"a", ARRAY, array(ARRAY, 1) * 10000)]), "nest"),
    "value type": (header([key(b"a", 99, b"")]), "type 99"),
    "same key": (header([number(b"a\x1b[2J", 1)] * 2), "a?[2J appears twice"),
    "alignment 0": (header([number(b"general.alignment", 0)]), "power of two"),
    "alignment 48": (header([number(b"general.alignment", 48)]), "power of two"),
    "parts": (header([number(b"split.count", 2**32 - 1)]), "split.count"),
    "rank": (header([], [tensor(b"t", [1] * 5)]), "5 dimensions"),
    "overflow": (header([], [tensor(b"t", [1 << 32, 1 << 32])]), "larger than any file"),
    "offset": (header([], [tensor(b"t", [8], offset=HUGE - 31)]), "past its end"),
    "misaligned": (header([], [tensor(b"t", [8], offset=4)]), "not aligned"),
    "part of a block": (header([], [tensor(b"t", [320], kind=12)]), "block of 256"),
    "no architecture": (header(), "general.architecture is missing"),
    "layer": (
        header(
            [key(b"general.architecture", STRING, text(b"llama"))], [tensor(b"blk." + b"9" * 99 + b".x", [1])]
        ),
        "limit of 1024",
    ),
}


@pytest.mark.sanitize
@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_headers(capped, tmp_path, name):
    content, words = HOSTILE[name]
    assert words in capped(sparse_file(tmp_path / "m.gguf", content, 400 << 30)).stderr


def test_a_pipe_is_refused_without_waiting(capped, tmp_path):
    os.mkfifo(tmp_path / "m.gguf")
    assert "regular file" in capped(tmp_path / "m.gguf").stderr


def test_a_model_of_400_gb_imports_from_its_header(capped, tmp_path):
    shapes = {b"gate_inp": [7168, 256], b"gate_exps": [7168, 2048, 256], b"up_exps": [7168, 2048, 256]}
    shapes[b"down_exps"] = [2048, 7168, 256]
    names = [
        (b"blk.%d.ffn_%s.weight" % (layer, name), dims)
        for layer in range(61)
        for name, dims in shapes.items()
    ]
    tensors = [tensor(name, dims, 12 * (len(dims) == 3), i << 31) for i, (name, dims) in enumerate(names)]
    keys = [
        key(b"general.architecture", STRING, text(b"deepseek2")),
        number(b"deepseek2.expert_used_count", 8),
    ]
    path = sparse_file(tmp_path / "m.gguf", header(keys, tensors), (len(tensors) + 1) << 31)
    layer = kernels_of(capped(path, status=0).stdout)["layer"]
    assert (layer["layers"], layer["hidden"], layer["formats"]["down"]) == (list(range(61)), 7168, "q4_k")


@pytest.fixture
def model(tmp_path):
    """A small file's bytes, and the places in its header but for the vocabulary."""
    path = tmp_path / "whole.gguf"
    write(path, "step35", {1: block(32, 32, shared="q8_0")}, {"swiglu_clamp_exp": [0.0, 7.0]})
    reader = gguf.GGUFReader(path)
    places = [*range(120), *range(reader.fields["step35.expert_count"].offset, reader.data_offset)]
    return path.read_bytes(), places


@pytest.mark.sanitize
def test_a_file_cut_anywhere_is_refused(capped, tmp_path, model):
    content, places = model
    for size in [*places[::13], 5000, len(content) // 2, len(content) - 1]:
        error = capped(sparse_file(tmp_path / "cut.gguf", content, size)).stderr
        assert "cut.gguf: " in error and ("is cut" in error or size < 4)


def test_altered_headers_are_refused_or_give_a_literal_spec(capped, tmp_path, model):
    content, places = model
    rng, statuses = random.Random(6), set()
    for _ in range(150):
        altered = bytearray(content)
        altered[rng.choice(places)] = rng.choice([0, 1, 9, 0x7F, 0xFF, rng.randrange(256)])
        (tmp_path / "m.gguf").write_bytes(altered)
        done = capped(tmp_path / "m.gguf", status=None)
        statuses.add(done.returncode)
        assert done.returncode == 2 or kernels_of(done.stdout), done.stderr
    assert statuses == {0, 2}


def test_fuzzer_finds_nothing(root, tmp_path):
    """FUZZ_SECONDS makes this a long run."""
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    keys = [
        number(b"general.alignment", 8),
        key(b"t", STRING, text(b"x")),
        key(b"l", ARRAY, array(1, 2) + b"ab"),
    ]
    (corpus / "whole").write_bytes(
        header(keys, [tensor(b"a", [32, 2], 8), tensor(b"b", [2], 0, 72)]) + bytes(99)
    )
    for name, (content, _) in HOSTILE.items():
        (corpus / name).write_bytes(content[:400])
    sources = ["tests/import/fuzz_gguf.c", "gen/gguf_header.c", "gen/gguf_index.c"]
    flags = ["-I.", "-O1", "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["clang-22", *flags, *sources, "-o", tmp_path / "fuzz"], cwd=root, check=True)
    seconds = os.environ.get("FUZZ_SECONDS")
    length = f"-max_total_time={seconds}" if seconds else "-runs=20000"
    command = [tmp_path / "fuzz", corpus, "-seed=1", "-malloc_limit_mb=16", length]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0, done.stderr[-4000:]
    print(done.stderr.splitlines()[-1])
