"""llama.cpp's own programs, with the library loaded."""

import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from families import FAMILIES
from llama_rig import own_lines, took

pytestmark = [pytest.mark.full, pytest.mark.download]

SLOTS, PREDICTED = 4, 6
# A proxy must not get requests for this machine.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(port, page, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/{page}", data, {"Content-Type": "application/json"}
    )
    with DIRECT.open(request, timeout=300) as reply:
        return json.load(reply)


def serve(rig, model, prompts, library):
    """Sends the prompts at once to a server of its own, and returns the replies and the server's log."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    log = rig.folder / "log"
    command = [
        rig.programs / "llama-server",
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--offline",
    ]
    command += ["--parallel", str(SLOTS), "--ctx-size", "1024", "--threads", "1", "--flash-attn", "off"]
    with (
        log.open("w") as out,
        subprocess.Popen(command, env=rig.environment(library), stdout=out, stderr=out) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while "listening on" not in log.read_text(errors="replace"):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
                time.sleep(0.1)
            settings = {"n_predict": PREDICTED, "temperature": 0, "n_probs": 4, "return_tokens": True}
            requests = [settings | {"prompt": prompt, "id_slot": slot} for slot, prompt in enumerate(prompts)]
            with ThreadPoolExecutor(SLOTS) as pool:
                replies = list(pool.map(lambda body: ask(port, "completion", body), requests))
        finally:
            server.terminate()
    return replies, log.read_text(errors="replace")


def test_a_server_with_four_slots(rig):
    model = rig.model(FAMILIES["qwen2"])
    prompts = [np.random.default_rng(slot).integers(0, 128, 5 + 9 * slot).tolist() for slot in range(SLOTS)]
    ours, log = serve(rig, model, prompts, library=True)
    stock, _ = serve(rig, model, prompts, library=False)

    lines = own_lines(log)
    assert [line for line in lines if line.startswith(("took", "left"))] == [took(2, 2, shared=2)]
    assert int(re.match(r"ran (\d+) layers", lines[-1])[1]) >= 2 * PREDICTED
    assert [reply["id_slot"] for reply in ours] == list(range(SLOTS))
    for our_reply, stock_reply in zip(ours, stock, strict=True):
        assert len(our_reply["tokens"]) == PREDICTED and our_reply["tokens"] == stock_reply["tokens"]
        chances = [
            [token["logprob"] for token in r["completion_probabilities"]] for r in (our_reply, stock_reply)
        ]
        assert np.allclose(*chances, atol=0.05)


def test_the_benchmark_drives_llama_bench(rig, root):
    """Times in the simulator mean nothing, so the status is not checked."""
    command = [sys.executable, root / "integrations/llama.cpp/tools/compare_speed.py", "--bin", rig.programs]
    command += ["--build", rig.build, "--shape", "granite-1b-a400m", "--layers", "1"]
    command += ["--prompts", "4", "--generate", "2", "--repetitions", "1"]
    done = subprocess.run(command, env=rig.environment(), capture_output=True, text=True, check=False)
    assert took(1, 1) in done.stdout and not done.stderr, done.stdout + done.stderr
    assert "recorded graphs: the same bits" in done.stdout
    errors = re.search(r"prompt (.*), small batch (.*), single tokens (.*)", done.stdout).groups()
    assert all(0 < float(error) < 2.5e-2 for error in errors)
    assert re.findall(r"^\| (\w+\d) \|", done.stdout, re.MULTILINE) == ["pp4", "tg2"]
