import numpy as np
import pytest

from wallcross.errors import WallcrossError
from wallcross.storage.checkpoints import read_checkpoint
from wallcross.storage.files import CorruptFileError
from wallcross.storage.genomes import RaggedGenomes, concatenate_genomes
from wallcross.storage.history import History
from wallcross.storage.population import read_population, write_population

SEQUENCES = [[1, 2, 3], [], [4], [5, 6]]
GENOMES = RaggedGenomes.from_sequences(SEQUENCES)


def to_lists(genomes):
    return [genome.tolist() for genome in genomes]


@pytest.mark.parametrize(
    "index", [slice(1, None), slice(0, 0), [3, 0, 1, 0], np.array([True, False, False, True])], ids=str
)
def test_ragged_indexing_matches_array_indexing(index):
    assert to_lists(GENOMES[index]) == [SEQUENCES[row] for row in np.arange(4)[index]]


def test_ragged_genomes_retain_dtype_and_support_scalar_index():
    assert GENOMES.genes.dtype == np.int64 and GENOMES[np.int64(-1)].tolist() == [5, 6]
    assert to_lists(concatenate_genomes(GENOMES[:1], GENOMES[1:])) == SEQUENCES


def test_ragged_genomes_reject_inconsistent_lengths():
    with pytest.raises(ValueError, match="sum to 4"):
        RaggedGenomes(np.arange(3), np.array([2, 2]))


def test_ragged_population_round_trips_through_archive(tmp_path):
    write_population(tmp_path / "population.npz", GENOMES, {})
    assert to_lists(read_population(tmp_path / "population.npz").genomes) == SEQUENCES
    with pytest.raises(CorruptFileError, match="not a checkpoint"):
        read_checkpoint(tmp_path / "population.npz")


def test_history_writes_unknown_value_as_empty_cell_and_reads_it_as_nan():
    history = History()
    history.append({"generation": 0, "tiebreaks": None})
    history = History.pop_from_arrays(history.to_arrays())
    history.append({"tiebreaks": 3, "generation": 1})
    assert history.get_text() == "generation,tiebreaks\n0,\n1,3\n"
    np.testing.assert_equal(history.get_numeric_columns()["tiebreaks"], [np.nan, 3])
    with pytest.raises(WallcrossError, match="only some generations have size"):
        history.append({"generation": 2, "tiebreaks": 0, "size": 1})
