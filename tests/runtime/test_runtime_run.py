"""The `run` command, its .npy files, and bundles that cannot be read."""

import io
import resource
import struct

import numpy as np
import pytest
import synthetic
from rig import X

pytestmark = pytest.mark.sanitize


@pytest.fixture(autouse=True)
def one_gpu(rig):
    rig.install("hip", devices="gfx1100")
    rig.ship("gfx1100")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def written(array):
    """What `run` writes: NumPy's own bytes, but for two spaces by which it knows its files."""
    return npy(array).replace(b", }  ", b",   }", 1)


def with_header(text):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + X.tobytes()


def with_shape(text):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {text}}}")


GOOD_FILES = {
    "version 2": npy(X, (2, 0)),
    "version 3": npy(X, (3, 0)),
    "big-endian": npy(X.astype(">f4")),
    "Fortran order": npy(np.asfortranarray(X)),
    "both": npy(np.asfortranarray(X.astype(">f4"))),
    "another writer": with_header('{"shape":(5L,8L,),"fortran_order":False,"descr":"<f4"}\n'),
}


@pytest.mark.parametrize("kind", GOOD_FILES)
def test_every_form_of_a_file_gives_the_same_result(rig, kind):
    rig.x.write_bytes(GOOD_FILES[kind])
    rig.axpy()
    assert (rig.out / "y.npy").read_bytes() == written(2 * X)


BAD_FILES = {
    "x is f32 and takes the dtype float32, not float64": npy(X.astype(np.float64)),
    "float32, not int32": npy(X.astype(np.int32)),
    "float32, not bool": npy(X > 0),
    "x takes the shape (tokens, 8), not (8, 5)": npy(X.reshape(8, 5)),
    "not (8,)": npy(X[0]),
    "not (1, 5, 8)": npy(X[None]),
    "not ()": npy(np.array(1, np.float32)),
    "too small for the shape (5, 8)": npy(X)[:-1],
    "too small for the shape (4611686018427387904, 8)": with_shape(f"({2**62}, 8)"),
    "cut short": npy(X)[:30],
    "not a .npy file": b"",
    "numpy.save": b"PK\x03\x04 an archive",
    "version is 4": npy(X).replace(b"NUMPY\x01", b"NUMPY\x04"),
    "header passes": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "'|O' is not a plain number": npy(np.array([None])),
    "does not describe": npy(np.zeros(2, "f4,i4")),
    "array of numbers": with_shape("(-5, 8)"),
    "at most 8 axes": npy(np.zeros([1] * 9, np.float32)),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_named(rig, message):
    rig.x.write_bytes(BAD_FILES[message])
    output = rig.axpy(status=2)
    assert output.startswith(f"{rig.x}: ") and message in output


@pytest.fixture
def probe(rig):
    np.save(rig.folder / "table.npy", np.zeros((3, 4, 34), np.uint8))
    np.save(rig.folder / "bias.npy", np.zeros(8, np.float16))
    return ["run", rig.bundle, "probe", "-o", rig.out, "x=x.npy", "table=table.npy"]


def test_quantised_rows_are_bytes_and_bf16_is_uint16(rig, probe):
    rig.call(*probe, "bias=bias.npy", "beta=-1e-3", "first=-2")
    y = np.load(rig.out / "y.npy")
    assert (y.dtype, y.shape) == (np.uint16, (5, 8))
    assert [path.name for path in rig.out.iterdir()] == ["y.npy"]


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        ([], "the input bias is missing: give bias=FILE.npy, float16 with the shape (8,)"),
        (["bais=bias.npy"], "'bais' is not an input; the inputs are x, table, bias, beta, first"),
        (["y=x.npy"], "'y' is not an input"),
        (["x=x.npy"], "x is given twice"),
        (["bias"], "'bias' is neither"),
        (["bias=absent.npy"], "absent.npy: cannot read bias"),
        (["bias=lib"], "lib: cannot read"),
        (["beta=x.npy"], "beta takes a finite f32 number, not 'x.npy'"),
        (["beta=1e39"], "beta takes a finite"),
        (["first=1.5"], "first takes a 32-bit whole number"),
        (["first=2147483648"], "first takes a 32-bit"),
    ],
)
def test_a_bad_operand_is_named(rig, probe, operands, message):
    assert message in rig.call(*probe, *operands, status=2)


def test_an_unknown_kernel_lists_the_known_ones(rig):
    assert 'no kernel "axpi"; it has axpy, probe' in rig.call(
        "run", rig.bundle, "axpi", "-o", "out", status=2
    )


def test_an_output_may_have_a_start(rig):
    np.save(rig.folder / "y.npy", np.full_like(X, 3))
    rig.axpy("y=y.npy", constant=3)
    np.save(rig.folder / "y.npy", X[:4])
    assert "y has 4 tokens, and x has 5" in rig.axpy("y=y.npy", status=2)


def test_only_an_earlier_output_is_replaced(rig):
    rig.out.mkdir()
    y = rig.out / "y.npy"
    np.save(y, X)
    for operands in ([], [f"y={y}"]):
        assert str(y) in rig.call(*rig.axpy_args(*operands), status=2)
        assert y.read_bytes() == npy(X)
    assert rig.events("launch") == []

    rig.axpy()
    y.chmod(0o600)
    rig.call(*rig.axpy_args(f"y={y}"))
    assert (y.read_bytes(), y.stat().st_mode & 0o777) == (written(4 * X), 0o600)


def test_an_earlier_output_is_kept_while_it_is_another_input(rig):
    rig.axpy()
    rig.x.unlink()
    rig.x.symlink_to(rig.out / "y.npy")
    assert f"would replace the input, {rig.x}" in rig.call(*rig.axpy_args(), status=2)
    assert rig.x.read_bytes() == written(2 * X)


def test_an_empty_batch_launches_nothing(rig):
    np.save(rig.x, X[:0])
    rig.call(*rig.axpy_args())
    assert np.load(rig.out / "y.npy").shape == (0, 8)
    assert rig.events("launch") == []


def test_a_full_disk_leaves_the_old_output(rig):
    rig.axpy()
    np.save(rig.x, np.zeros((1000, 8), np.float32))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "y.npy" in rig.call(*rig.axpy_args(), status=4, preexec_fn=limit)
    assert [path.read_bytes() for path in rig.out.iterdir()] == [written(2 * X)]


BAD_BUNDLES = {
    "it is empty": lambda data: b"",
    "not a Wavesmith bundle": lambda data: b"router 'route' {}",
    "cut short: it has 20 bytes": lambda data: data[:20],
    "cut short: it has 1000 bytes and should have": lambda data: data[:1000],
    "damaged: it has": lambda data: data + b"\n",
    "checksum is wrong": lambda data: data.replace(b"constant=0", b"constant=1"),
    "from a newer Wavesmith: its format version is 3": lambda data: synthetic.sealed(data, 3)[:100],
    "bad tensor record": lambda data: synthetic.sealed(data.replace(b"table\0", b"../ab\0")),
    "bad header record": lambda data: synthetic.sealed(data[:72] + struct.pack("<Q", 1) + data[80:]),
    "bad layers record": lambda data: synthetic.sealed(data[:-8] + struct.pack("<Q", 2**40)),
    "bad kernel record": lambda data: synthetic.sealed(data[:56] + struct.pack("<Q", 2**60) + data[64:]),
}


@pytest.mark.parametrize("message", BAD_BUNDLES)
def test_a_bad_bundle_is_named(rig, message):
    rig.bundle.write_bytes(BAD_BUNDLES[message](rig.bundle.read_bytes()))
    output = rig.axpy(status=2)
    assert output.startswith(f"{rig.bundle}: ") and message in output


@pytest.mark.parametrize(
    ("tensor", "args", "fault"),
    [
        (("w", "f32", synthetic.INPUT, (8,), 32, 4, 1), [], "tensor"),
        (("w", "f32", synthetic.INPUT, (synthetic.TOKENS, 8), 32, 4, 1), [], "tensor"),
        (("w", "f32", synthetic.OUTPUT, (2, 2, 8), 32, 4, 1), [], "tensor"),
        (("w", "f32", synthetic.INPUT, (2, 2, 8), 32, 4, 2), [], "tensor"),
        (("w", "f32", synthetic.INPUT, (2, 2, 8), 32, 4, 1), [synthetic.arg(synthetic.EXPERT_STRIDE)], "arg"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(rig, tensor, args, fault):
    variants = [synthetic.variant(1, 1, synthetic.step("odd", synthetic.ONE, args=args))]
    rig.ship(kernels={"axpy": {"tensors": [tensor], "scalars": [], "variants": variants}})
    assert f"bad {fault} record" in rig.axpy(status=2)


def test_a_bundle_that_is_absent_a_folder_or_huge(rig):
    with rig.bundle.open("wb") as file:
        file.truncate(2**34)
    assert "at most 1 GiB" in rig.axpy(status=2)
    rig.bundle.unlink()
    assert "No such file" in rig.axpy(status=2)
    rig.bundle.mkdir()
    assert "Is a directory" in rig.axpy(status=2)
