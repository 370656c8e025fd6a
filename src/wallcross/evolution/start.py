"""The initial population from given genomes."""

import numpy as np

from wallcross.errors import WallcrossError
from wallcross.evolution.interfaces import Task
from wallcross.evolution.rng import create_rng
from wallcross.storage.genomes import AnyGenomes, RaggedGenomes, pack_genomes


def build_start_population(task: Task, genomes: AnyGenomes) -> AnyGenomes:
    """Convert `genomes` to the container and dtype of the task's own, and repeat them to fill the population.

    Args:
        task: The replicate's task.
        genomes: The genomes of `load_start_genomes`.

    Raises:
        WallcrossError: If there are more genomes than individuals, or they do not suit the task.
    """
    settings = task.settings
    if len(genomes) > settings.population:
        raise WallcrossError(
            f"start holds {len(genomes)} genomes, but population is {settings.population}. "
            "Raise population, or give fewer genomes."
        )
    examples = task.first_genomes(settings.population, create_rng(settings.seed, "start"))
    if task.variable_length:
        genomes, examples = RaggedGenomes.from_sequences(genomes), RaggedGenomes.from_sequences(examples)
    else:
        examples = np.asarray(examples)
        for index, genome in enumerate(genomes):
            if len(genome) != len(examples[0]):
                raise WallcrossError(
                    f"Genome {index} of start has {len(genome)} genes, "
                    f"but task {settings.task} has {len(examples[0])} with these settings."
                )
        genomes = np.stack(list(genomes))

    genes, dtype = pack_genomes(genomes)["genomes"], pack_genomes(examples)["genomes"].dtype
    with np.errstate(invalid="ignore", over="ignore"):
        converted = genes.astype(dtype)
    is_invalid = ~np.isfinite(converted) if dtype.kind == "f" else converted != genes
    if is_invalid.any():
        raise WallcrossError(
            f"start has the gene {genes[is_invalid][0]}, but the genes of task {settings.task} are {dtype}."
        )
    genomes = RaggedGenomes(converted, genomes.lengths) if task.variable_length else converted
    task.validate_start_genomes(genomes)
    return genomes[np.arange(settings.population) % len(genomes)]
