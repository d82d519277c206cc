"""The JIT cache."""

import ctypes
import os
import resource
import stat
import time

import numpy as np
import pytest
from rig import X

pytestmark = pytest.mark.sanitize
MIB = 2**20


@pytest.fixture(autouse=True)
def jit_bundle(rig):
    rig.install("hip", "hiprtc", devices="gfx1100,gfx1101")
    rig.ship("+gfx1100")


def compiles(rig, *extra, **options):
    before = len(rig.events("compile"))
    output = rig.axpy(*extra, **options)
    compiled = len(rig.events("compile")) > before
    assert ("compiled)" if compiled else "cached)") in output
    return compiled


def grow(path):
    path.write_bytes(path.read_bytes() + b"\0")


def test_a_second_load_does_not_compile_and_the_entry_is_private(rig):
    assert [compiles(rig, umask=0), compiles(rig)] == [True, False]
    (entry,) = rig.cache.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (rig.cache, entry)] == [0o700, 0o600]


def test_the_key_covers_the_source_flags_and_chip(rig):
    assert compiles(rig)
    rig.ship("+gfx1100", constant=5)
    assert compiles(rig, constant=5)
    rig.ship("+gfx1100", flags="-O2")
    assert compiles(rig)
    assert compiles(rig, "--device", "hip:1")
    rig.ship("+gfx1100")
    assert not compiles(rig)


@pytest.mark.parametrize(
    "change",
    [
        lambda rig: grow(rig.lib / "libhiprtc.so.6"),
        lambda rig: os.utime(rig.lib / "libhiprtc.so.6", (1, 1)),
        lambda rig: grow(rig.lib / "libamd_comgr.so.2"),
        lambda rig: rig.set(HIPRTC_COMPILE_OPTIONS_APPEND="-O1"),
        lambda rig: rig.set(AMD_COMGR_DRIVER_OPTIONS_APPEND="-O1"),
        lambda rig: rig.set(GPU_ENABLE_WGP_MODE="0"),
    ],
)
def test_the_key_covers_the_compiler(rig, change):
    (rig.lib / "libamd_comgr.so.2").touch()
    assert compiles(rig)
    change(rig)
    assert [compiles(rig), compiles(rig)] == [True, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2]),
        lambda entry: entry.write_bytes(entry.read_bytes().replace(b"constant=0", b"constant=9")),
        lambda entry: entry.write_bytes(b""),
        grow,
        lambda entry: entry.chmod(0o666),
        lambda entry: (entry.unlink(), os.mkfifo(entry, 0o600)),
    ],
)
def test_a_damaged_entry_is_replaced(rig, damage):
    assert compiles(rig)
    damage(*rig.cache.iterdir())
    assert [compiles(rig), compiles(rig)] == [True, False]


def test_an_entry_under_another_key_is_not_served(rig):
    assert compiles(rig)
    (first,) = rig.cache.iterdir()
    rig.ship("+gfx1100", constant=5)
    assert compiles(rig, constant=5)
    first.replace(*(set(rig.cache.iterdir()) - {first}))
    assert compiles(rig, constant=5)


def test_eight_processes_race_beside_one_that_is_killed_while_it_compiles(rig):
    rig.set(MOCK_COMPILER="hang")
    stuck = rig.start(*rig.axpy_args())
    rig.set(MOCK_COMPILER=None)
    try:
        while not rig.events("compile"):
            assert stuck.poll() is None
            time.sleep(0.01)
        racers = [rig.start(*rig.axpy_args(out=f"out{i}")) for i in range(8)]
        outputs = [racer.communicate()[0] for racer in racers]
    finally:
        stuck.kill()
        stuck.communicate()
    assert [racer.returncode for racer in racers] == [0] * 8, outputs
    for i in range(8):
        np.testing.assert_array_equal(np.load(rig.folder / f"out{i}" / "y.npy"), 2 * X)
    assert not compiles(rig)
    assert len(list(rig.cache.iterdir())) == 1


def test_where_the_cache_goes(rig):
    rig.set(WAVESMITH_CACHE=None, HOME=rig.folder / "home", XDG_CACHE_HOME=rig.folder / "xdg")
    assert compiles(rig) and list(rig.folder.glob("xdg/wavesmith/*.wsc"))
    rig.set(XDG_CACHE_HOME="relative")
    assert compiles(rig) and list(rig.folder.glob("home/.cache/wavesmith/*.wsc"))


def obey_modes():
    """Root's next program loses the capability that lets it write to any folder."""
    pr_capbset_drop, cap_dac_override = 24, 1
    assert os.geteuid() != 0 or ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0) == 0


@pytest.mark.parametrize("home", ["read-only", "a file", None])
def test_a_load_needs_no_cache(rig, home):
    (rig.folder / "read-only").mkdir(0o500)
    (rig.folder / "a file").touch()
    rig.set(WAVESMITH_CACHE=None, HOME=home and rig.folder / home)
    assert [compiles(rig, preexec_fn=obey_modes) for _ in range(2)] == [True, True]
    assert not list((rig.folder / "read-only").iterdir())


def test_a_read_only_cache_serves_what_it_has(rig):
    assert compiles(rig)
    rig.cache.chmod(0o500)
    assert not compiles(rig, preexec_fn=obey_modes)
    assert [compiles(rig, "--device", "hip:1", preexec_fn=obey_modes) for _ in range(2)] == [True, True]


def test_a_full_disk_leaves_no_entry(rig):
    rig.ship("+gfx1100", extra_source="x" * 5000)
    assert compiles(rig, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert not list(rig.cache.iterdir())


def sparse_file(path, size, date):
    path.touch()
    os.truncate(path, size)
    os.utime(path, (date, date))
    return path


def test_the_least_used_entries_go_first_and_other_files_stay(rig):
    assert compiles(rig)
    (used,) = rig.cache.iterdir()
    os.utime(used, (1, 1))
    names = ["a" * 32 + ".wsc.1f.tmp", "b" * 32 + ".wsc", "c" * 32 + ".wsc", "d" * 32 + ".wsc"]
    ours = [sparse_file(rig.cache / name, 100 * MIB, 10 + i) for i, name in enumerate(names)]
    theirs = [sparse_file(rig.cache / name, 300 * MIB, 2) for name in ("notes.wsc", "e" * 32 + ".wsc.bak")]
    assert not compiles(rig)
    assert compiles(rig, "--device", "hip:1")
    assert [path.exists() for path in (used, *ours, *theirs)] == [True, False, False, True, True, True, True]
