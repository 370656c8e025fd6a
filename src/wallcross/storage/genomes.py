"""The container for genomes of variable length, and the array form in which any population is stored."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wallcross.errors import WallcrossError
from wallcross.storage.files import Arrays

# An array of shape (individuals, genes) or a RaggedGenomes, as the task chooses. Code that is independent of
# the task uses only len(), indexing and iteration.
type AnyGenomes = Any


@dataclass(frozen=True, eq=False)
class RaggedGenomes:
    """Genomes of different lengths, concatenated without padding. Indexing works as on the rows of an array.

    Attributes:
        genes: Shape (total length,). The genes of all individuals, in order.
        lengths: Shape (individuals,). The number of genes of each individual, which may be 0.
    """

    genes: NDArray[Any]
    lengths: NDArray[np.int64]

    def __post_init__(self) -> None:
        if (
            self.genes.ndim != 1
            or self.lengths.ndim != 1
            or self.lengths.min(initial=0) < 0
            or self.lengths.sum() != len(self.genes)
        ):
            raise ValueError(
                "genes must be one-dimensional, and lengths must be non-negative and sum to its size; "
                f"got genes of shape {self.genes.shape} and lengths that sum to {self.lengths.sum()}"
            )

    @classmethod
    def from_sequences(cls, genomes: Iterable[ArrayLike]) -> Self:
        """Concatenate `genomes`, each of which is a one-dimensional sequence of numbers.

        Raises:
            ValueError: If there are no genomes, or one is not one-dimensional.
        """
        arrays = [np.asarray(genome) for genome in genomes]
        if not arrays or any(array.ndim != 1 for array in arrays):
            raise ValueError("expected one or more one-dimensional genomes")
        # An empty list has dtype float64, which must not promote the other genomes.
        genes = np.concatenate([array for array in arrays if array.size] or arrays)
        return cls(genes, np.array([len(array) for array in arrays], np.int64))

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Shape (individuals + 1,). Genome `i` is `genes[offsets[i]:offsets[i + 1]]`."""
        return np.cumulative_sum(self.lengths, include_initial=True)

    def get_gene_positions(self) -> NDArray[np.int64]:
        """Return the index of each of `genes` within its own genome."""
        return np.arange(len(self.genes)) - np.repeat(self.offsets[:-1], self.lengths)

    def copy(self) -> Self:
        """Return a copy that shares no memory with this one."""
        return type(self)(self.genes.copy(), self.lengths.copy())

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.genes[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    @overload
    def __getitem__(self, index: int | np.integer) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> Self: ...
    def __getitem__(self, index: Any) -> Any:
        starts, lengths = self.offsets[:-1][index], self.lengths[index]
        if np.ndim(lengths) == 0:
            return self.genes[starts : starts + lengths]
        # Copying whole genomes is several times faster than a gather with an index per gene.
        genomes = [
            self.genes[start:stop]
            for start, stop in zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
        ]
        return type(self)(np.concatenate(genomes or [self.genes[:0]]), lengths)


def reject_loaded_genomes(name: str, value: object) -> None:
    """Raise `WallcrossError` if the argument `name` is the whole result of `load_genomes`."""
    # LoadedGenomes belongs to a higher layer, so it cannot be imported here.
    if isinstance(value, tuple) and hasattr(value, "genomes"):
        raise WallcrossError(
            f"{name} must be an array; got a {type(value).__name__}. Pass its attribute genomes. "
            "Its attribute settings holds the keywords of the model that they evolved under."
        )


def concatenate_genomes(first: AnyGenomes, second: AnyGenomes) -> AnyGenomes:
    """Return the individuals of `first` followed by those of `second`."""
    if isinstance(first, RaggedGenomes):
        return RaggedGenomes.from_sequences([*first, *second])
    return np.concatenate([first, second])


def pack_genomes(genomes: AnyGenomes, name: str = "genomes") -> Arrays:
    """Return the archive entries of `genomes`: `name`, and "genome_lengths" if they are ragged."""
    if isinstance(genomes, RaggedGenomes):
        return {name: genomes.genes, "genome_lengths": genomes.lengths}
    return {name: genomes}


def unpack_genomes(arrays: Mapping[str, Any], name: str = "genomes") -> AnyGenomes:
    """Return the genomes that `pack_genomes` stored in `arrays` under `name`."""
    if "genome_lengths" in arrays:
        return RaggedGenomes(arrays[name], arrays["genome_lengths"])
    return arrays[name]
