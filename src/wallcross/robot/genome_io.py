"""Validate, read and write genomes. `genome_text.py` parses the text formats."""

from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wallcross.errors import WallcrossError
from wallcross.robot.controller import GENES
from wallcross.robot.genome_text import get_hidden_units_by_gene_count, parse_genomes, suggest_hidden_units
from wallcross.storage.files import write_atomically
from wallcross.storage.genomes import reject_loaded_genomes

MAX_GENOMES = 100_000  # the paper's final populations total 40,000
MAX_FILE_BYTES = 2**30


def validate_genomes(genomes: ArrayLike, gene_count: int | None = GENES) -> NDArray[np.float64]:
    """Convert genomes to the array that the engines accept.

    Args:
        genomes: Shape (gene_count,) or (genomes, gene_count).
        gene_count: The model's genome length. None accepts that of any value of `hidden_units`.

    Returns:
        A contiguous array of shape (genomes, gene_count).

    Raises:
        WallcrossError: The shape is wrong, a gene is not a finite number, or there are too many genomes.
    """
    if isinstance(genomes, str | Path):
        raise WallcrossError(
            "genomes must be an array of real numbers; got a path or other text. "
            "To read a file, pass load_genomes(path).genomes."
        )
    reject_loaded_genomes("genomes", genomes)
    try:
        array = np.asarray(genomes)
    except ValueError as error:
        raise WallcrossError(
            f"Genomes differ in length. Each must have {gene_count or 'the same'} genes."
        ) from error
    if array.dtype.kind not in "fiu":
        raise WallcrossError(f"Genes must be real numbers, not {array.dtype.name}.")
    length = array.shape[-1] if array.ndim in (1, 2) else 0
    if gene_count is None:
        gene_count = length if length in get_hidden_units_by_gene_count() else GENES
    if length != gene_count:
        raise WallcrossError(
            f"Genomes must be rows of {gene_count} genes, but their shape is {array.shape}."
            + suggest_hidden_units(length)
        )
    if array.size > MAX_GENOMES * gene_count:
        raise WallcrossError(f"There are more than {MAX_GENOMES:,} genomes, which is the limit. Split them.")
    array = np.require(array.reshape(-1, gene_count), np.float64, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED"])
    if not np.isfinite(array).all():
        row, gene = np.argwhere(~np.isfinite(array))[0]
        raise WallcrossError(f"Gene {gene} of genome {row} is {array[row, gene]}. Genes must be finite.")
    return array


def read_genomes(path: str | Path, gene_count: int = GENES) -> NDArray[np.float64]:
    """Read a genome file.

    Args:
        path: A `.npy` file or UTF-8 text.
        gene_count: The model's genome length.

    Returns:
        An array of shape (genomes, gene_count).

    Raises:
        WallcrossError: The file is unreadable, empty or invalid.
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise WallcrossError(f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        genomes = _map_npy(path) if path.suffix.lower() == ".npy" else _read_text(path, gene_count)
        if not np.size(genomes):
            raise WallcrossError("The file holds no genomes.")
        return validate_genomes(genomes, gene_count)
    except OSError as error:
        raise WallcrossError(f"Cannot read {path}: {error.strerror}.") from error
    except WallcrossError as error:
        raise WallcrossError(f"{path}: {error}") from error


def write_genomes(path: str | Path, genomes: ArrayLike) -> None:
    """Write genomes losslessly, in a format that `load_genomes` reads.

    Args:
        path: The output file. If it exists, it must hold genomes of the same or the default length. A
            `.npy` suffix selects NumPy's format. Any other selects the authors' text format: one genome per
            line, in hexadecimal floats.
        genomes: Shape (genes,) or (genomes, genes), with the gene count of any value of `hidden_units`.

    Raises:
        WallcrossError: The genomes are invalid, `path` holds other data, or it cannot be written.
    """
    path, array = Path(path), validate_genomes(genomes, None)
    if path.suffix.lower() in (".npz", ".json"):
        raise WallcrossError(f"Cannot write genomes to {path}. Use a suffix such as .txt or .npy.")
    if path.exists() and not any(_is_replaceable(path, count) for count in {array.shape[1], GENES}):
        raise WallcrossError(
            f"{path} exists and is not a genome file of {array.shape[1]} genes. "
            "Delete it, or choose another path."
        )
    with write_atomically(path.resolve()) as temporary_path, temporary_path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, array)
        else:
            file.writelines(f"{' '.join(map(float.hex, genome.tolist()))} \n\n".encode() for genome in array)


def _is_replaceable(path: Path, gene_count: int) -> bool:
    try:
        return path.is_file() and (path.stat().st_size == 0 or len(read_genomes(path, gene_count)) > 0)
    except WallcrossError:
        return False


def _read_text(path: Path, gene_count: int) -> ArrayLike:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return np.array(list(islice(parse_genomes(file, gene_count), MAX_GENOMES + 1)))
    except UnicodeError as error:
        raise WallcrossError(
            "The file is not UTF-8 text (it may be UTF-16 or Windows-1252). Save it as UTF-8 or as .npy."
        ) from error


def _map_npy(path: Path) -> ArrayLike:
    # A memory map allocates nothing if the header declares a huge shape, and it rejects pickles.
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError:
        raise
    except Exception as error:  # NumPy parses the header as Python source, which can raise any exception
        raise WallcrossError(f"The file is not a complete .npy array of numbers ({error}).") from error
