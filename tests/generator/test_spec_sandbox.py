"""What a spec cannot do."""

import pytest
from workspace import ROUTER

ENDLESS = {
    "loop": ("while true do end", "time limit"),
    "loop under pcall": ("while true do pcall(function() while true do end end) end", "time limit"),
    "pattern in C": ('("a"):rep(100):find(("a*"):rep(40) .. "b")', "time limit"),
    "allocation": ('local t = {} while true do t[#t + 1] = ("x"):rep(1024):rep(1024) end', "memory limit"),
    "allocation under pcall": ('while true do pcall(string.rep, "x", 1 << 30) end', "memory limit"),
    "allocation in a coroutine": (
        'coroutine.resume(coroutine.create(function() local s = "x" while true do s = s .. s end end))',
        "memory limit",
    ),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_endless_work_is_stopped(work, name):
    code, cause = ENDLESS[name]
    assert cause in work.refuse(f"{ROUTER};{code}", 2)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "code",
    [
        'io.open("made", "w")',
        'os.execute("touch made")',
        'require "core.errors"',
        'dofile "model.lua"',
        'load "return 1"',
        'package.loadlib("absent.so", "f")',
        "debug.getregistry()",
    ],
)
def test_files_processes_and_other_code_are_out_of_reach(work, code):
    assert "a spec runs in a sandbox" in work.refuse(ROUTER + code, 2, cwd=work.folder)
    assert list(work.folder.iterdir()) == [work.spec]


def test_changing_the_libraries_does_not_change_the_output(work):
    changed = 'string.format = nil table.concat = error math.floor = nil pairs = nil\nassert(not getmetatable(""))\n'
    assert work.generate(changed + ROUTER) == work.generate(ROUTER)


def test_printing_goes_to_standard_error_and_is_bounded(work):
    done = work.build(f'for i = 1, 1e5 do print("line", i) end {ROUTER}', "--sources-only")
    assert done.stderr.startswith("line\t1\nline\t2\n")
    assert len(done.stderr) < 1 << 17
    assert "line\t" not in done.stdout


def test_a_spec_gives_one_result_on_every_run(work):
    text = """
        for name in pairs { a = 1, b = 1, c = 1, d = 1, e = 1, f = 1 } do
          router(name) { experts = math.random(8, 4096), k = 2 }
        end
    """
    assert work.generate(text, "--bundle-only") == work.generate(text, "--bundle-only")
    assert list(work.kernels()) == list("abcdef")
