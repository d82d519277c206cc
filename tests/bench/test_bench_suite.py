"""The rules of `make bench`, with scripted times in place of a GPU's."""

import csv
from concurrent.futures import Future

import cases
import pytest
import suite
from binding import INPUT, OUTPUT, TOKENS, Signature, TensorInfo
from builds import Built, Failure
from floors import Ceilings, floor_us
from results import Row, Verdict, judge_cliffs

H200 = Ceilings(4.23e6, 750e6, 0.87)
EDGE = 37


def tensor(name, shape, row_bytes, role=INPUT):
    return TensorInfo(name, "", role, shape, row_bytes, 1)


def layer(bytes_of_256):
    """The Qwen3-30B layer, whose weights take that many bytes for 256 values."""
    tensors = (
        tensor("x", (TOKENS, 2048), 8192),
        tensor("router", (128, 2048), 8192),
        tensor("gate", (128, 768, 2048), 8 * bytes_of_256),
        tensor("up", (128, 768, 2048), 8 * bytes_of_256),
        tensor("down", (128, 2048, 768), 3 * bytes_of_256),
        tensor("y", (TOKENS, 2048), 8192, OUTPUT),
        tensor("ids", (TOKENS, 8), 32, OUTPUT),
    )
    return Signature("layer", "moe", tensors, {})


@pytest.mark.parametrize(("tokens", "us"), [(1, 5.3), (8, 33), (512, 82.5), (4096, 415)])
def test_the_floor_of_a_layer(tokens, us):
    assert floor_us(layer(144), tokens, H200) == pytest.approx(us, rel=0.02)


def test_no_floor_is_under_a_launch():
    router = Signature("route", "router", (tensor("logits", (TOKENS, 512), 2048),), {})
    assert floor_us(router, 1, H200) == 0.87
    assert floor_us(router, 65536, H200) == pytest.approx(31.7, abs=0.1)


def test_a_cliff_is_held_against_every_larger_count():
    times = {1: 10.9, 2: 11.5, 3: None, 4: 10.8, 8: 10.0, 16: 30.0}
    rows = [Row("", "", "", tokens, us) for tokens, us in times.items()]
    judge_cliffs(rows)
    assert [row.verdict for row in rows] == ["holds", "MISSED", "", "holds", "holds", "holds"]
    assert rows[1].note == "15% slower than 8 tokens"


class Scripted:
    """Stands for the builder and the worker. `us` gives a spec's time at a token count."""

    def __init__(self, us):
        self.us = us

    def submit(self, spec):
        future = Future()
        future.set_result(Built(spec, None, "", {"variants": [{"min_tokens": 1}, {"min_tokens": EDGE}]}))
        return future

    def call(self, method, *args):
        if method == "time":
            return self.us(args[0].spec, args[1])
        if method == "scratch_size":
            return 100 * args[1]
        return {"ceilings": H200, "compare": Verdict(True, "equal"), "time_peer": 77.0}[method]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "signature", lambda _: layer(144))

    def section(name, us, card="NVIDIA H200"):
        scripted, path = Scripted(us), tmp_path / "results.csv"
        suite.run(suite.Suite(card, scripted, scripted, suite.sections()[name][0]), [name], path)
        return list(csv.DictReader(path.read_text().splitlines()))

    return section


def missed(rows):
    return [(row["case"], int(row["tokens"])) for row in rows if row["verdict"] == "MISSED"]


def test_bars_are_judged_on_their_own_card_alone(run):
    rows = run("router", lambda *_: 2.0)
    assert missed(rows) == [("router 256/8", 1)]
    assert [rows[0][column] for column in ("pytorch_us", "ggml_recorded_us", "bar_us")] == [
        "77.0",
        "3.93",
        "2.0",
    ]
    assert not any(row["verdict"] for row in run("router", lambda *_: 2.0, card="NVIDIA H100"))


def test_a_failure_loses_one_row(run):
    def us(_, tokens):
        if tokens == 17:
            raise Failure("the worker died")
        return 1.0

    rows = run("gemm", us)
    assert [row["verdict"] for row in rows] == ["holds", "FAILED", "holds", "holds", "holds", "holds"]
    assert rows[1]["note"] == "the worker died"


def test_the_sweep_finds_a_cliff_at_a_variants_edge(run):
    rows = run("sweep", lambda _, tokens: 1000.0 + tokens + 200 * (tokens == EDGE - 1))
    assert missed(rows) == [(case.name, EDGE - 1) for case in cases.SWEPT]
    assert (rows[0]["tokens"], rows[-1]["tokens"]) == ("1", "8192")


@pytest.mark.parametrize(("power", "verdict"), [(0.99, "holds"), (1.01, "MISSED")])
def test_time_grows_no_faster_than_the_tokens(run, power, verdict):
    assert run("growth", lambda _, tokens: tokens**power)[-1]["verdict"] == verdict


def test_formats_under_4_bits_need_a_smaller_share(run):
    rows = run("formats", lambda spec, _: 20.0 if "q4_0" in spec or "q2_k" in spec else 10.0)
    assert len(rows) == 18
    assert missed(rows) == [(f"{cases.FORMAT_MODEL} experts q4_0", 1)]


def test_every_case_is_a_valid_spec(wavesmith, spec, tmp_path):
    texts = (case.spec.replace('" {', f'{i}" {{', 1) for i, case in enumerate(cases.BY_NAME.values()))
    options = ("--target", "sm_90", "--sources-only", "--bundle-only")
    done = wavesmith("build", spec("\n".join(texts)), "-o", tmp_path, *options)
    assert f"{len(cases.BY_NAME)} kernels" in done.stdout
