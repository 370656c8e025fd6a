from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wallcross
from wallcross import evaluate, load_genomes
from wallcross.cli import main
from wallcross.tasks.robot.rendering import animation

GENOME_FILE = str(Path(__file__).parents[1] / "fixtures/upper.txt")
GENOMES = load_genomes(GENOME_FILE).genomes


def run_replay(output, *options):
    assert main(["replay", GENOME_FILE, "--genome=1", "--width=160", "-o", str(output), *options]) == 0


def compute_frame_count(height):
    return -(-evaluate(GENOMES[1], height)["steps"].item() // 4) + 1


def find_torso_column(image):
    red, _, blue = np.asarray(image.convert("RGB"), int).transpose(2, 0, 1)
    return np.nonzero((red < 40) & (blue > 80))[1].mean()


@pytest.mark.parametrize("engine", ["native", "ode"])
def test_replay_csv_matches_evaluated_episode(tmp_path, engine):
    run_replay(tmp_path / "walk.csv", "--height=95", "--engine", engine)
    table, outcome = pd.read_csv(tmp_path / "walk.csv"), evaluate(GENOMES[1], 95, engine=engine)[0, 0]
    assert table.shape == (outcome["steps"] + 1, 3 + 11 * 13)
    start = table.loc[0, ["time", "distance", "torso_z", "ear1_y", "thigh0_z", "torso_qw"]]
    assert start.tolist() == pytest.approx([0, 2, 0.4, -0.1, 0.3, 1])
    assert min(0, 0.2 - table["distance"].iloc[-1]) == pytest.approx(outcome["fitness"], abs=1e-6)


def test_replay_gif_shows_robot_moving_right(tmp_path):
    run_replay(tmp_path / "walk.GIF", "--height=5")
    with Image.open(tmp_path / "walk.GIF") as gif:
        assert (gif.size, gif.n_frames) == ((160, 90), compute_frame_count(5))
        start = find_torso_column(gif)
        gif.seek(gif.n_frames - 1)
        assert find_torso_column(gif) > start + 60


def test_replay_mp4_has_all_frames_and_repeats_last(tmp_path):
    run_replay(tmp_path / "it's: é.mp4", "--height=5")
    with (tmp_path / "it's: é.mp4").open("rb") as file, av.open(file) as video:
        assert sum(1 for _ in video.decode(video=0)) == compute_frame_count(5) + 50


def test_replay_defaults_to_highest_solved_height(tmp_path, capsys):
    run_replay(tmp_path / "walk.csv")
    assert (
        f"on height {np.flatnonzero(evaluate(GENOMES[1])['fitness'] == 0).max()} " in capsys.readouterr().err
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "walk.avi"], "must end in one of .gif, .mp4, .csv"),
        (["--genome=45"], "are 0 to 44"),
        (["--genome=-1"], "no genome -1"),
        (["--height=100"], "no height 100"),
        (["--width=99999"], "from 160 to 1920"),
        (["-o", "./genomes.csv"], "genomes.csv exists and is not a replay"),
    ],
)
def test_replay_writes_nothing_for_invalid_arguments(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    Path("genomes.csv").write_text(Path(GENOME_FILE).read_text())
    assert main(["replay", "genomes.csv", "--height=0", "-o", "walk.gif", *options]) == 1
    assert message in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "genomes.csv": Path(GENOME_FILE).read_text()
    }


@pytest.mark.parametrize("name", ["walk.csv", "walk.gif", "walk.mp4"])
def test_replay_overwrites_only_replays(tmp_path, capsys, monkeypatch, name):
    monkeypatch.setattr(animation, "_STEPS_PER_FRAME", 500)  # few frames are enough
    path = tmp_path / name
    path.touch()
    run_replay(path, "--height=1")
    first_replay = path.read_bytes()
    run_replay(path, "--height=5")
    assert path.read_bytes() != first_replay

    # A valid file of the same format, and an invalid one.
    other_data = first_replay.replace(b"wallcross", b"elsewhere").replace(b"step,time", b"cost,time")
    for content in (other_data, b"treatment,cpu_hours\n"):
        path.write_bytes(content)
        assert main(["replay", GENOME_FILE, "-o", str(path)]) == 1
        assert "is not a replay" in capsys.readouterr().err
        with pytest.raises(wallcross.WallcrossError, match="is not a replay"):
            wallcross.replay(GENOMES[1], 1, path)
        assert path.read_bytes() == content
    wallcross.replay(GENOMES[1], 1, path, width=160, overwrite=True)
    assert path.read_bytes() == first_replay
