import numpy as np
import pytest

from wallcross.errors import WallcrossError
from wallcross.storage.files import (
    CorruptFileError,
    read_arrays,
    read_json,
    write_arrays,
    write_atomically,
    write_csv,
)
from wallcross.storage.population import read_population, write_population


def test_population_round_trip_is_bit_identical_and_readable_with_numpy(tmp_path):
    genomes = np.random.default_rng(0).normal(size=(3, 396))
    write_population(tmp_path / "p.npz", genomes, {"settings": {"study": "é"}})
    stored_genomes, metadata = read_population(tmp_path / "p.npz")
    assert stored_genomes.tobytes() == genomes.tobytes()
    assert metadata == {"format": 1, "settings": {"study": "é"}}
    with np.load(tmp_path / "p.npz", allow_pickle=False) as archive:
        assert archive["record"].item().startswith(b'{"format":1')


def test_write_csv_stores_metadata_in_sidecar(tmp_path):
    write_csv(tmp_path / "t.csv", "a\n1\n", {"settings": {}})
    assert (tmp_path / "t.csv").read_text() == "a\n1\n"
    assert read_json(tmp_path / "t.csv.json") == {"format": 1, "settings": {}}


def test_write_atomically_leaves_only_old_file_when_write_fails(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    with pytest.raises(WallcrossError, match=r"old\.txt: No space"), write_atomically(path) as temporary_path:
        temporary_path.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("old.txt", "old")]


def test_arrays_reject_pickles_on_write_and_read(tmp_path):
    objects = np.array([{}], object)
    with pytest.raises(ValueError, match="allow_pickle"):
        write_arrays(tmp_path / "p.npz", {"genomes": objects}, {})
    np.savez(tmp_path / "p.npz", genomes=objects, record=b'{"format":1}')
    with pytest.raises(CorruptFileError):
        read_population(tmp_path / "p.npz")


def test_read_arrays_never_returns_wrong_values_when_any_byte_is_corrupt(tmp_path):
    path, values = tmp_path / "a.npz", np.arange(20.0)
    write_arrays(path, {"values": values}, {"settings": 1})
    content = path.read_bytes()
    for index in range(len(content)):
        path.write_bytes(content[:index])
        with pytest.raises(CorruptFileError):
            read_arrays(path, "values")
        path.write_bytes(content[:index] + bytes([content[index] ^ 4]) + content[index + 1 :])
        try:
            arrays, metadata = read_arrays(path, "values")
        except WallcrossError:
            continue
        assert (arrays["values"].tobytes(), metadata) == (values.tobytes(), {"format": 1, "settings": 1})


def test_read_json_advises_upgrade_for_later_format(tmp_path):
    (tmp_path / "d.json").write_text('{"format": 2}')
    with pytest.raises(WallcrossError, match="Upgrade wallcross"):
        read_json(tmp_path / "d.json")
