"""ws_generate, called by generate.c."""

import os
import re
import subprocess

import pytest
from workspace import ROUTER

pytestmark = pytest.mark.sanitize

BAD_ARGUMENT = 1
LAYER = """
moe "LIGHT" {
  hidden = 256, intermediate = 256, activation = "swiglu_clamp", limit = 7.5,
  router = { experts = 8, k = 2, scale = tonumber("2.5") },
}
"""


@pytest.fixture
def generate(build_dir, work):
    """Returns what the host printed. The bundle is then `work.bundle`."""

    def run(text, status=0, env=None, **settings):
        work.out.mkdir(exist_ok=True)
        command = [build_dir / "tests/generate", work.bundle, *(f"{k}={v}" for k, v in settings.items())]
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            check=False,
        )
        assert (done.returncode, done.stderr) == (status, ""), done.stdout
        return done.stdout

    return run


def test_the_library_and_the_command_give_the_same_bundle(generate, work):
    text = f'targets {{ "gfx942" }} {ROUTER} {LAYER} gemm "g" {{ n = 64, k = 256 }}'
    for targets in [{}, {"targets": "gfx1201"}]:
        expected = work.generate(text, target=targets.get("targets"))
        assert generate(text, name="model", **targets) == ""
        assert work.bundle.read_bytes() == expected


def test_with_no_options_and_no_targets_every_family_gets_a_source(generate, work):
    assert generate(f'print("dropped") {ROUTER}') == ""
    assert {"gfx906", "gfx942", "gfx1100", "sm_80", "portable32", "portable64"} <= set(work.builds())


def test_a_device_gets_only_its_source_and_loads_it(generate, work):
    assert generate('targets { "gfx942" }' + ROUTER, device="sim:gfx1151") == "loaded gfx1151\n"
    assert list(work.builds()) == ["gfx1151"]


def test_a_card_outside_the_table_gets_its_portable_source(generate, work, build_dir, rocm):
    (work.folder / "libamdhip64.so.6").symlink_to(build_dir / "tests/mocks/driver.so")
    card = {"MOCK_DEVICES": "gfx1010", "LD_LIBRARY_PATH": str(work.folder), "ROCM_PATH": str(rocm)}
    card["ASAN_OPTIONS"] = "detect_leaks=0"  # hipRTC's own
    assert generate(ROUTER, device="hip:0", env=card) == "loaded portable32\n"
    assert list(work.builds()) == ["portable32"]


def test_many_threads_get_one_result(generate, work):
    generate(LAYER, targets="gfx1100")
    alone = work.bundle.read_bytes()
    generate(LAYER, targets="gfx1100", threads=4)
    assert work.bundle.read_bytes() == alone


def test_a_bad_spec_is_named_by_line_and_field(generate):
    message = generate('router "r" {\n experts = 4,\n k = 5 }', name="my model", status=BAD_ARGUMENT)
    assert re.match(r'my model:3: router "r": .*\bk\b', message)
    assert generate("\n\nrouter {{", status=BAD_ARGUMENT).startswith("spec:3: ")
    assert "runs in a sandbox" in generate('io.open("x", "w")', status=BAD_ARGUMENT)
    assert "above the limit" in generate(ROUTER + " " * (4 << 20), status=BAD_ARGUMENT)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": 0}, "set it to sizeof(ws_generate_options)"),
        ({"targets": "gfx110"}, 'unknown target "gfx110"'),
        ({"like": "sm_90"}, '"sm_90" is no AMD chip'),
        ({"targets": "gfx942", "device": "sim:gfx942"}, "both a device and targets"),
    ],
)
def test_bad_options_are_refused(generate, settings, cause):
    assert cause in generate(ROUTER, status=BAD_ARGUMENT, **settings)


def test_printed_lines_reach_the_callback_even_if_the_spec_fails(generate):
    printed = generate('print("a", 1) print() error("stop")', name="s", status=BAD_ARGUMENT)
    assert printed == "warning at 0.5: a\t1\nwarning at 0.5: \ns:1: stop\n"


SPIN = "function() while true do end end"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (f"while true do coroutine.wrap(xpcall)({SPIN}, {SPIN}) end", "million instructions"),
        ('while true do pcall(string.rep, "x", 1 << 30) end', "memory limit"),
    ],
)
def test_a_limit_cannot_be_caught(generate, code, cause):
    message = generate(f"{ROUTER};{code}", status=BAD_ARGUMENT)
    assert message.startswith("spec:2: ")
    assert cause in message


def comma_locale(folder):
    """A locale with a decimal comma, in which "I" has no small letter, as in Turkish with ASCII."""
    codes = "\n".join(f"<U{code:04X}> /x{code:02x}" for code in range(128))
    (folder / "map").write_text(f"<code_set_name> PLAIN\n<escape_char> /\nCHARMAP\n{codes}\nEND CHARMAP\n")
    cases = [(f"<U{code:04X}>", f"<U{code + 32:04X}>") for code in range(65, 91) if chr(code) != "I"]
    (folder / "source").write_text(
        f"LC_CTYPE\ntolower {';'.join(f'({a},{b})' for a, b in cases)}\n"
        f"toupper {';'.join(f'({b},{a})' for a, b in cases)}\nEND LC_CTYPE\n"
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It warns of the missing categories, and so does not give status 0.
    command = ["localedef", "-c", "-f", folder / "map", "-i", folder / "source", folder / "comma"]
    subprocess.run(command, capture_output=True, check=False)
    return {"LOCPATH": str(folder), "ASAN_OPTIONS": "detect_leaks=0"}  # glibc keeps its copy of LOCPATH


def test_the_hosts_locale_changes_nothing_and_is_left_as_it_was(generate, work):
    text = LAYER + 'print(1.5, 2.0, ("I"):lower())'
    assert generate(text, targets="gfx1100") == "warning at 0.5: 1.5\t2.0\ti\n"
    expected = work.bundle.read_bytes()
    printed = generate(text, targets="gfx1100", locale="comma", env=comma_locale(work.folder))
    assert printed == "warning at 0,5: 1.5\t2.0\ti\n"
    assert work.bundle.read_bytes() == expected
