import importlib.machinery
import subprocess
import sys

import numpy as np
import pytest

from wallcross.engines import ode_setup
from wallcross.engines.ode.episode import Episode
from wallcross.errors import WallcrossError
from wallcross.robot.controller import GENES
from wallcross.robot.model import Model
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE, Behaviour, compute_outcomes


@pytest.mark.parametrize("speed", [1000.1, 1e200, np.inf, np.nan])
@pytest.mark.parametrize("setter", ["setLinearVel", "setAngularVel"])
def test_episode_terminates_when_state_diverges(setter, speed):
    episode = Episode(Model(), np.ones(GENES), 20)
    for _ in episode.simulate_steps():
        if episode.steps == 5:
            getattr(episode.scene.bodies[4], setter)((0, speed, 0))
    (outcome,) = compute_outcomes(np.array([episode.get_terminal_state()], TERMINAL_STATE_DTYPE))
    assert (outcome["blew_up"], outcome["steps"], outcome["fitness"]) == (True, 5, -10)
    assert outcome["behaviour"] == Behaviour.DID_NOT_REACH_WALL


@pytest.mark.parametrize("seed", range(10))
def test_episode_below_speed_limit_does_not_abort_libode(seed):
    rng = np.random.default_rng(seed)
    episode = Episode(Model(), rng.normal(size=GENES), 99)
    for body in episode.scene.bodies:
        body.setLinearVel(rng.uniform(-570, 570, 3))
        body.setAngularVel(rng.uniform(-570, 570, 3))
    steps = sum(1 for _ in episode.simulate_steps())
    assert steps >= 1
    assert np.isfinite(
        compute_outcomes(np.array([episode.get_terminal_state()], TERMINAL_STATE_DTYPE))["fitness"]
    ).all()


def test_import_without_pyode_names_setup_command():
    program = "import sys; sys.modules['ode'] = None; import wallcross.engines.ode"
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Run `wallcross setup-ode`" in process.stderr.splitlines()[-1]


def test_setup_without_package_manager_lists_prerequisites(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for variable in ("MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(WallcrossError, match=r"apt-get install .*gcc.*micromamba"):
        ode_setup._install_prerequisites(tmp_path)


def test_setup_does_not_rebuild_working_pyode(monkeypatch):
    monkeypatch.setattr(
        ode_setup, "_install_prerequisites", lambda _: pytest.fail("PyODE is being built again")
    )
    ode_setup.install()
    assert ode_setup.is_installed()


@pytest.mark.parametrize(
    ("file_name", "expected_message"),
    [
        ("ode.py", "`import ode` finds .*ode.py. Rename"),
        ("ode/__init__.py", "`import ode` finds .*__init__.py. Rename"),
        ("ode" + importlib.machinery.EXTENSION_SUFFIXES[0], "cannot be loaded"),
    ],
)
def test_installation_check_rejects_other_ode_module(tmp_path, monkeypatch, file_name, expected_message):
    path = tmp_path / file_name
    path.parent.mkdir(exist_ok=True)
    path.write_text("raise SystemExit('The module was executed.')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ode")
    assert not ode_setup.is_installed()
    with pytest.raises(WallcrossError, match=expected_message):
        ode_setup.validate_installation()


def test_installation_check_rejects_single_precision_libode(monkeypatch):
    class SinglePrecisionWorld(sys.modules["ode"].World):
        def getERP(self):
            return float(np.float32(super().getERP()))

    monkeypatch.setattr("ode.World", SinglePrecisionWorld)
    assert "single-precision" in ode_setup.find_installation_error()
