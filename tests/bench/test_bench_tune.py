"""`wavesmith tune`, on a scripted card. In a script the first word is the default build's."""

import json
import os
import pty
import subprocess

import pytest

# tests/generator/templates has this operation. Its one tunable has six candidates, and a second has one.
IDLE = 'idle "product" {}'
TWO_TUNABLES = 'idle "layer" { second_tunable = true }'


def tune(card, script, spec, *args, **options):
    """With more time than it can use, so that a busy machine changes nothing."""
    return card(script, "tune", spec, "--seconds", 9999, "-j", 2, *args, **options)


def launch_us(card, script, spec):
    return float(card(script, "bench", spec, "--tokens", 1).stdout.splitlines()[-1].split()[2])


def entries(spec):
    document = json.loads(spec.with_suffix(".tuning.json").read_text())
    assert document["version"] == 1
    return {(entry["kernel"], entry["target"]): entry["choices"] for entry in document["entries"]}


@pytest.mark.sanitize
def test_later_builds_use_the_fastest_candidate_that_is_right(card, spec):
    script, path = "100 wrong fault nan 60 40 120", spec(IDLE)
    assert launch_us(card, script, path) == 100
    done = tune(card, script, path)
    assert launch_us(card, script, path) == 40
    assert "60% less time" in done.stdout
    assert "rejected, since its results differ" in done.stdout
    assert "rejected, since it failed to run" in done.stdout
    assert "\r" not in done.stderr


@pytest.mark.parametrize("script", ["100 120", "100 99", "100 lucky 120"])
def test_the_default_stays_unless_a_candidate_is_clearly_faster_every_time(card, spec, script):
    path = spec(IDLE)
    assert "no candidate is faster" in tune(card, script, path).stdout
    assert not any(entries(path).values())
    assert launch_us(card, script, path) == 100


def test_tuning_again_races_the_untuned_build_and_keeps_other_entries(card, spec):
    path = spec(IDLE)
    other = {"kernel": "product", "target": "gfx942", "choices": {"some": {"size": 2}}}
    saved = "\ufeff" + json.dumps({"version": 1, "entries": [other]}, indent=2).replace("\n", "\r\n")
    path.with_suffix(".tuning.json").write_text(saved)
    tune(card, "100 50 120", path)
    assert launch_us(card, "100 50 120", path) == 50
    tune(card, "100 110 120", path)
    assert launch_us(card, "100 110 120", path) == 100
    assert entries(path)["product", "gfx942"] == other["choices"]


@pytest.mark.parametrize("together", ["wrong", "130"])
def test_winners_are_kept_together_only_if_that_build_wins_too(card, spec, together):
    path = spec(TWO_TUNABLES)
    tune(card, "100 50", path)
    assert set(entries(path)["layer", "gfx1100"]) == {"batch", "second"}
    done = tune(card, f"100 {'50 ' * 6}40 {together}", path)
    assert "only the winner of" in done.stdout
    assert set(entries(path)["layer", "gfx1100"]) == {"second"}


@pytest.mark.parametrize(("script", "cause"), [("nan", "not finite"), ("fault", "Killed")])
def test_a_broken_default_stops_the_tuning_and_loses_no_entry(card, spec, script, cause):
    path = spec(IDLE)
    tune(card, "100 50 120", path)
    before = entries(path)
    assert cause in tune(card, script, path, status=4).stderr
    assert entries(path) == before


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 2, "entries": []}', "newer"), ('{"version": 1, "entr', "tuning.json")]
)
def test_a_file_that_cannot_be_read_is_left_alone(card, spec, text, cause):
    path = spec(IDLE)
    path.with_suffix(".tuning.json").write_text(text)
    assert cause in tune(card, "100", path, status=2).stderr
    assert path.with_suffix(".tuning.json").read_text() == text


@pytest.mark.sanitize
def test_a_bad_output_path_is_refused_before_any_timing(card, spec, tmp_path):
    path = spec(IDLE)
    assert str(path) in tune(card, "100", path, "-o", path / "tuning.json", status=4).stderr
    assert not (tmp_path / "card memory").exists()


def test_a_candidate_that_does_not_fit_is_passed_over(card, spec):
    path = spec('idle "product" { most_waves = 2 }')
    assert "(3 checked, 3 do not fit)" in tune(card, "100 50 120", path).stdout
    assert entries(path)["product", "gfx1100"] == {"batch": {"rows": 2, "waves": 2}}


def limit(path):
    return entries(path)["product", "gfx1100"].get("limit_few", {}).get("tokens")


@pytest.mark.sanitize
@pytest.mark.parametrize("poor", [6, 192])
def test_a_poor_boundary_moves_to_where_the_variants_cross(card, spec, poor):
    path = spec(f'ladder "product" {{ limit = {poor} }}')
    done = tune(card, "named", path)
    assert 24 <= limit(path) <= 36
    assert done.stdout.count("less time") > 1
    timed = card("named", "bench", path, "--tokens", "20,100")
    assert "warning" not in done.stderr + timed.stderr
    assert [float(line.split()[2]) for line in timed.stdout.splitlines()[2:]] == [200, 380]


def test_a_boundary_stays_if_the_total_gains_little_or_one_count_loses(card, spec):
    """From 20, moving to 30 saves 10 us of 1,080. From 30 it can only lose."""
    for start in (20, 30):
        path = spec(f'ladder "product" {{ limit = {start} }}')
        tune(card, "named", path)
        assert limit(path) is None


def test_resuming_starts_from_the_file_and_keeps_what_it_does_not_better(card, spec):
    path = spec(TWO_TUNABLES)
    assert "tuning.json" in tune(card, "100", path, "--resume", status=2).stderr
    choices = {"batch": {"rows": 4, "waves": 2}}
    entry = {"kernel": "layer", "target": "gfx1100", "choices": choices}
    path.with_suffix(".tuning.json").write_text(json.dumps({"version": 1, "entries": [entry]}))
    tune(card, f"100 {'120 ' * 5}50", path, "--resume")
    assert entries(path)["layer", "gfx1100"] == choices | {"second": {"size": 1}}


def test_an_entry_that_another_run_adds_meanwhile_is_kept(card_variables, build_dir, spec):
    path = spec(IDLE)
    file = path.with_suffix(".tuning.json")
    gate = path.with_name("gate")
    os.mkfifo(gate)
    command = [build_dir / "tests/wavesmith-extended", "tune", path, "--seconds", "9999"]
    variables = os.environ | card_variables("100 50 120") | {"CARD_GATE": str(gate)}
    with subprocess.Popen(command, env=variables) as running, gate.open("w"):
        other = {"kernel": "product", "target": "gfx942", "choices": {"batch": {"rows": 2, "waves": 2}}}
        file.write_text(json.dumps({"version": 1, "entries": [other]}))
    assert running.returncode == 0
    assert set(entries(path)) == {("product", "gfx942"), ("product", "gfx1100")}


def test_an_unknown_chip_is_named(card, spec):
    assert "gfx1010 is no known target" in tune(card, "100", spec(IDLE), chip="gfx1010", status=3).stderr


def test_a_terminal_gets_a_progress_bar(card, spec):
    ours, theirs = pty.openpty()
    os.set_blocking(theirs, False)  # nothing reads until the end, so a full terminal must not block
    tune(card, "100", spec(IDLE), preexec_fn=lambda: os.dup2(theirs, 2))
    assert b"product: compiling" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


GEMM = 'gemm "product" { n = 32, k = 256, dtype = "f16", tile = { m = 32, n = 64, k = 64 } }'
LAYER = """moe "layer" { hidden = 256, intermediate = 256, router = { experts = 4, k = 2 },
                         formats = { gate = "q4_k", up = "q4_k", down = "q8_0" } }"""


@pytest.mark.parametrize("text", [GEMM, pytest.param(LAYER, marks=pytest.mark.full)], ids=["gemm", "moe"])
def test_the_simulator_checks_real_results_and_chooses_nothing(wavesmith, spec, text):
    path = spec(text)
    output = wavesmith("tune", path, "--device", "sim:gfx1100", "--seconds", 9999, "-j", 2).stdout
    assert "no candidate is faster" in output
    assert "(0 checked" not in output
    assert "rejected" not in output
    assert not entries(path)
