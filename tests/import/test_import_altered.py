"""A quantised config with any one value replaced is refused with the file's name, or gives a literal spec."""

import copy
import os
import random

import pytest
from checkpoints import write_model
from spec_reader import kernels_of
from test_import_quantised import READ

VALUES = [
    None,
    True,
    False,
    0,
    -1,
    0.5,
    1e30,
    "",
    "re:(",
    "%s[\0",
    [],
    [[]],
    [None],
    ["*"],
    {},
    {"a": {"b": 1}},
]


def places(value):
    """Each (container, key) within a JSON value, but for the later entries of long ones."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys[:10]:
        yield value, key
        yield from places(value[key])


@pytest.mark.sanitize
def test_an_altered_scheme_is_refused_or_read(wavesmith, tmp_path):
    """ALTERED_CONFIGS makes this a long run."""
    rng, statuses = random.Random(3), set()
    configs = [config for config, *_ in READ.values() if "quantization_config" in config]
    for _ in range(int(os.environ.get("ALTERED_CONFIGS", "60"))):
        config = copy.deepcopy(rng.choice(configs))
        container, key = rng.choice(list(places(config["quantization_config"])))
        container[key] = rng.choice(VALUES)
        done = wavesmith("import", write_model(tmp_path, config), status=None)
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert kernels_of(done.stdout)
        else:
            assert done.returncode == 2 and done.stderr.startswith(f"{tmp_path}/config.json: "), done.stderr
            assert " nil" not in done.stderr
    assert statuses == {0, 2}
