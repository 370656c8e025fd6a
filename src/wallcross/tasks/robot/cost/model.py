"""The cost of a robot replicate, by engine and device."""

from functools import cached_property
from pathlib import Path

import numpy as np

from wallcross.config.replicate import ReplicateSettings
from wallcross.engines.interface import EngineName, FloatArray
from wallcross.evolution.cost import CudaCost, TaskCost, Timing
from wallcross.robot.model import HIDDEN_UNIT_COUNT, INPUT_COUNT, JOINT_COUNT, Model
from wallcross.robot.terrain import MAX_STEPS
from wallcross.tasks.robot.analysis import RobotAnalysis
from wallcross.tasks.robot.cases import CaseSet
from wallcross.tasks.robot.cost.step_counts import estimate_step_count
from wallcross.tasks.robot.probe import MAX_PROBED_SNAPSHOTS, PROBE_GENOME_COUNT, PROBE_HEIGHTS
from wallcross.tasks.robot.settings import RobotSettings
lazy from wallcross.engines.batch_evaluation import evaluate_cases
lazy from wallcross.evolution.loop import Evolution

# On a slow core, for an episode of MAX_STEPS steps.
_EPISODE_SECONDS: dict[EngineName, float] = {"native": 1e-3, "ode": 5e-2}
_MAX_TIMED_POPULATION_ON_ODE = 8
_HIDDEN_UNIT_COST = 0.02  # an upper bound for each further hidden unit, as a fraction of a step's time
_TIMED_PERCENTILES_ON_ODE = np.arange(12, 100, 25)
_CROSSCHECK_GENOME_SECONDS = 3.0
_CROSSCHECK_GENOMES_PER_REPLICATE = 2
_AUTO_CROSSCHECK_FRACTION = 0.1

# Measured on an H200. docs/gpu.md has the method.
CUDA_STEPS_PER_SECOND = 6.5e7
CUDA_GENERATION_LATENCY_SECONDS = 0.3
CUDA_HOST_SECONDS_PER_INDIVIDUAL = 8e-5  # in each generation

# The measured step counts apply only where these settings have the paper's values.
_STEP_COUNT_SETTINGS = (
    "task",
    "sampler",
    "selector",
    "sample_size",
    "pool_size",
    "fuzz",
    "elites",
    "case_order",
    "evaluation",
    "monitored",
    "budget",
)


def resize_genomes(genomes: FloatArray, model: Model) -> FloatArray:
    """Convert `genomes` of the default length for `model`, by dropping hidden units or adding inert ones."""
    kept_count = min(model.hidden_units, HIDDEN_UNIT_COUNT)
    input_weights = genomes[:, : INPUT_COUNT * HIDDEN_UNIT_COUNT].reshape(len(genomes), INPUT_COUNT, -1)
    output_weights = genomes[:, INPUT_COUNT * HIDDEN_UNIT_COUNT :][:, : kept_count * JOINT_COUNT]
    input_weights = np.pad(
        input_weights[..., :kept_count], [(0, 0), (0, 0), (0, model.hidden_units - kept_count)]
    )
    weights = np.hstack([input_weights.reshape(len(genomes), -1), output_weights])
    return np.pad(weights, [(0, 0), (0, model.gene_count - weights.shape[1])])


class RobotCost(TaskCost):
    """Times evolved genomes, because random ones fall early and cost far less."""

    validation_result_bytes = 66

    @property
    def case_count(self) -> int:
        return self._case_set.count

    @property
    def gene_count(self) -> int:
        return self._case_set.model.gene_count

    @property
    def cuda_speedup(self) -> float | None:
        if self._robot_settings.engine != "native":
            return None
        return CUDA_STEPS_PER_SECOND * _EPISODE_SECONDS["native"] / MAX_STEPS

    @property
    def max_timed_population(self) -> int:
        return (
            _MAX_TIMED_POPULATION_ON_ODE
            if self._robot_settings.engine == "ode"
            else super().max_timed_population
        )

    @cached_property
    def _robot_settings(self) -> RobotSettings:
        return RobotSettings.from_settings(self.settings)

    @cached_property
    def _case_set(self) -> CaseSet:
        return self._robot_settings.case_set

    @cached_property
    def _probe_episode_count(self) -> int:
        """The number of episodes per snapshot."""
        return PROBE_GENOME_COUNT * sum(map(len, self._case_set.select_percentiles(PROBE_HEIGHTS).values()))

    def _get_max_episode_seconds(self, engine: EngineName) -> float:
        model = self._case_set.model
        network_factor = 1 + _HIDDEN_UNIT_COST * max(0, model.hidden_units - HIDDEN_UNIT_COUNT)
        return _EPISODE_SECONDS[engine] * network_factor * (model.episode_steps / MAX_STEPS)

    @property
    def _validation_engine(self) -> EngineName:
        return self.study.settings.validation_engine or self._robot_settings.engine

    @property
    def _retest_run_count(self) -> int:
        return RobotAnalysis(self.study, self.settings).retest_run_count

    @cached_property
    def _evolved_genomes(self) -> FloatArray:
        genomes: FloatArray = np.load(
            Path(__file__).with_name(f"genomes_{self._robot_settings.torque_limit}.npy")
        )
        return resize_genomes(genomes, self._case_set.model)

    def get_max_evolution_seconds(self) -> float:
        return self.count_evolution_episodes() * self._get_max_episode_seconds(self._robot_settings.engine)

    def get_max_validation_seconds(self) -> float:
        return (
            self.settings.population
            * self.case_count
            * self._get_max_episode_seconds(self._validation_engine)
        )

    def get_max_probe_seconds(self) -> float:
        return (
            MAX_PROBED_SNAPSHOTS
            * self._probe_episode_count
            * self._get_max_episode_seconds(self._robot_settings.engine)
        )

    def get_max_summary_seconds(self) -> float:
        return (
            self._retest_run_count * self.case_count * self._get_max_episode_seconds(self._validation_engine)
        )

    def prepare_timed_generation(self, evolution: Evolution, generation_index: int) -> None:
        # An evolved population resembles the children of a single genome.
        genomes = self._evolved_genomes
        parents = genomes[np.full(len(evolution.population), generation_index % len(genomes))]
        evolution.population = evolution.task.vary(parents, parents, np.random.default_rng(generation_index))

    def run_validation_sample(self, evolution: Evolution) -> float:
        engine = self._validation_engine
        case_set = self._case_set
        percentiles = _TIMED_PERCENTILES_ON_ODE if engine == "ode" else np.arange(100)
        cases = case_set.to_engine_indices(
            np.concatenate([*case_set.select_percentiles(percentiles).values()])
        )
        results = evaluate_cases(case_set.model, self._evolved_genomes, cases, engine=engine, cores=1)
        return results.size / case_set.count

    def estimate_evolution_seconds(self, timing: Timing, generation_count: float) -> float:
        settings, defaults = self.settings, ReplicateSettings()
        if self._case_set.changed_settings or any(
            getattr(settings, name) != getattr(defaults, name) for name in _STEP_COUNT_SETTINGS
        ):
            return super().estimate_evolution_seconds(timing, generation_count)
        step_count = estimate_step_count(settings.width, generation_count, settings.population)
        return step_count * timing.generation.seconds / timing.generation.steps

    def estimate_validation_seconds(self, timing: Timing, snapshot_count: float) -> float:
        probed_snapshot_count = min(snapshot_count + 1, MAX_PROBED_SNAPSHOTS)  # the final population too
        probe_genome_count = probed_snapshot_count * self._probe_episode_count / self.case_count
        genome_count = self.settings.population + probe_genome_count + self._retest_run_count
        return genome_count * timing.validation_seconds

    def estimate_crosscheck_seconds(self, replicate_seconds: float) -> float:
        study, case_set = self.study, self._case_set
        length_factor = len(case_set.scenarios) * case_set.model.episode_steps / MAX_STEPS
        genome_seconds = _CROSSCHECK_GENOME_SECONDS * length_factor
        if (genome_count := study.settings.crosscheck_genomes) == "auto":
            seconds = _AUTO_CROSSCHECK_FRACTION * replicate_seconds
        else:
            replicate_count = len(study.treatments) * study.settings.replicates
            seconds = genome_count * genome_seconds / replicate_count
        return min(seconds, _CROSSCHECK_GENOMES_PER_REPLICATE * genome_seconds)

    def estimate_cuda_cost(
        self, timing: Timing, generation_count: float, cpu_seconds: float
    ) -> CudaCost | None:
        if self.cuda_speedup is None:
            return None
        host_seconds = generation_count * self.settings.population * CUDA_HOST_SECONDS_PER_INDIVIDUAL
        if self._validation_engine != "native":
            validation_seconds = self.settings.population * timing.validation_seconds
            host_seconds += validation_seconds
            cpu_seconds = self.estimate_evolution_seconds(timing, generation_count)
        step_count = cpu_seconds * timing.generation.steps / timing.generation.seconds
        return CudaCost(
            device_seconds=step_count / CUDA_STEPS_PER_SECOND,
            host_seconds=host_seconds,
            latency_seconds=max(host_seconds, generation_count * CUDA_GENERATION_LATENCY_SECONDS),
        )
