"""The gradient lexicase task: a classification problem, and the initial weights that treatments share."""

from importlib.util import find_spec
from pathlib import Path

from numpy.random import Generator

from wallcross.config.replicate import ReplicateSettings
from wallcross.errors import WallcrossError
from wallcross.evolution.interfaces import BaseTask
from wallcross.evolution.rng import create_rng
from wallcross.tasks.gradient_lexicase.settings import NETWORKS, GradientSettings, validate_training_size
lazy from wallcross.selection.kernels.compilation import compile_filter_on_block
lazy from wallcross.tasks.gradient_lexicase.data import load_data
lazy from wallcross.tasks.gradient_lexicase.networks import create_network
lazy from wallcross.tasks.gradient_lexicase.runtime import validate_device

# The module that a value of `data` or `network` requires besides torch.
_REQUIRED_MODULES = {
    "digits": "sklearn",
    "mnist1d": "mnist1d",
    "cifar10": "torchvision",
    "vgg16": "torchvision",
    "resnet18": "torchvision",
}


class GradientLexicase(BaseTask):
    """Train a neural network to classify rows. A case is a training row.

    Attributes:
        data: The replicate's training and test rows.
        initial_seed: Seed of the initial weights.
    """

    settings_type = GradientSettings
    algorithm_type = "wallcross.tasks.gradient_lexicase.algorithm:GradientAlgorithm"
    analysis_type = "wallcross.tasks.gradient_lexicase.analysis:GradientAnalysis"
    figures_type = "wallcross.tasks.gradient_lexicase.figures:GradientFigures"
    cost_type = "wallcross.tasks.gradient_lexicase.cost:GradientCost"
    has_compiled_kernels = True

    def __init__(self, settings: ReplicateSettings, rng: Generator) -> None:
        super().__init__(settings, rng)
        self.task_settings = GradientSettings.from_settings(settings)
        _validate_modules(self.task_settings)
        if self.task_settings.data_path:  # `wallcross.evolve` has no planning stage that checks the table
            self.task_settings.validate_dataset(self.task_settings.load_dataset(), settings)
        self.initial_seed = int(rng.integers(2**63))
        self.data = load_data(self.task_settings, rng)
        self.cases = len(self.data.training_labels)
        validate_training_size(self.cases, settings.population)
        self.task_settings.validate_augmentation(self.data.input_shape)

    @classmethod
    def validate_dependencies(cls, settings: ReplicateSettings, validation_engine: str | None) -> None:
        task_settings = GradientSettings.from_settings(settings)
        _validate_modules(task_settings)
        if task_settings.data == "cifar10" and not task_settings.download:
            directory = Path(task_settings.data_directory).expanduser() / "cifar-10-batches-py"
            if not directory.is_dir():
                raise WallcrossError(
                    f"data is cifar10, but {directory.absolute()} does not exist. "
                    "Set download=true to download it (170 MB), or set data_directory."
                )
        # Only a user's code needs a trial, which imports torch. It must not start a download.
        is_user_defined = task_settings.has_user_defined_data or task_settings.network not in NETWORKS
        if is_user_defined and not (task_settings.data == "cifar10" and task_settings.download):
            task = cls(settings, create_rng(settings.seed, "problem", 0))
            create_network(task_settings, task.data, task.initial_seed)

    @classmethod
    def compile_kernels(cls, settings: ReplicateSettings, validation_engine: str | None) -> None:
        _validate_modules(GradientSettings.from_settings(settings))
        compile_filter_on_block()

    @classmethod
    def supports_cuda(cls, settings: ReplicateSettings, validation_engine: str | None = None) -> bool:
        return True

    @classmethod
    def validate_gpu(cls, settings: ReplicateSettings) -> None:
        _validate_modules(GradientSettings.from_settings(settings))
        validate_device("cuda")


def _validate_modules(settings: GradientSettings) -> None:
    for name in "torch", _REQUIRED_MODULES.get(settings.data or ""), _REQUIRED_MODULES.get(settings.network):
        if name and find_spec(name) is None:
            raise WallcrossError(
                f"task gradient_lexicase requires the module {name}, which is not installed. "
                "Install it with `pip install 'path/to/wallcross[torch]'`, "
                "or in a checkout with `scripts/setup.sh torch`."
            )
