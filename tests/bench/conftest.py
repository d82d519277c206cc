import pytest


@pytest.fixture
def card_variables(build_dir, tmp_path):
    """What puts a program on a mock GPU that follows a script, which card.c describes."""

    def variables(script, chip="gfx1100"):
        return {
            "LD_LIBRARY_PATH": str(build_dir / "tests/card"),
            "MOCK_DEVICES": chip,
            "CARD_SCRIPT": script,
            "CARD_MEMORY": str(tmp_path / "card memory"),
        }

    return variables


@pytest.fixture
def card(wavesmith, card_variables, tmp_path):
    def run(script, *args, chip="gfx1100", **options):
        env = card_variables(script, chip)
        return wavesmith(*args, env=env, program="tests/wavesmith-extended", cwd=tmp_path, **options)

    return run


@pytest.fixture
def spec(tmp_path):
    """Writes a spec, by default of one small router, in a folder whose name has a space."""

    def write(text='router "route" { experts = 16, k = 2 }'):
        path = tmp_path / "my models" / "model.lua"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write
