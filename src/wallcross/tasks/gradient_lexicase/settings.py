"""The settings of the gradient lexicase task. Validating them imports neither PyTorch nor a plug-in."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError, ValidatorFunctionWrapHandler, field_validator

from wallcross.config.fields import Integer, Nullable, Real, define_setting, normalize_name
from wallcross.config.plugins import parse_plugin_spec
from wallcross.config.registry import ClassReference, create_component_validator
from wallcross.config.replicate import MAX_GENERATIONS, ReplicateSettings
from wallcross.datasets import Dataset, SplitDataSettings
from wallcross.errors import WallcrossError

# Incremented whenever the task's results change, so that results of different versions are never mixed.
GRADIENT_VERSION = 2

NETWORKS = {
    "mlp": "wallcross.tasks.gradient_lexicase.networks:Mlp",
    "cnn": "wallcross.tasks.gradient_lexicase.networks:Cnn",
    "vgg16": "wallcross.tasks.gradient_lexicase.networks:Vgg16",
    "resnet18": "wallcross.tasks.gradient_lexicase.networks:ResNet18",
}
MIN_BATCH_SIZE = 2  # batch normalisation cannot train on one row

_PUBLISHED_EPOCHS = 200
_MAX_POPULATION = 100
_MAX_FEATURE_MAGNITUDE = 1e150  # its square is finite, as standardisation requires
_WIDTH_PER_PADDING = 8  # the published crop shifts an image of 32 pixels by up to 4


class DataSize(NamedTuple):
    """The size of a data set, with its training and test rows together."""

    row_count: int
    input_shape: tuple[int, ...]


BUILT_IN_SIZES = {
    "digits": DataSize(1797, (1, 8, 8)),
    "mnist1d": DataSize(5000, (1, 40)),
    "cifar10": DataSize(60_000, (3, 32, 32)),
}


class GradientSettings(SplitDataSettings):
    """The network, its data and the parameters of SGD. Those of SGD default to the published values."""

    built_in_data = tuple(BUILT_IN_SIZES)
    data_kind = "classification"
    selectors = ("lexicase", "tournament", "random", "sgd")
    general_settings = ("generations", "population", "selector", "tournament_size")
    defaults: ClassVar[Mapping[str, Any]] = {
        "data": "digits",
        "selector": "lexicase",
        "population": 4,
        "generations": 1000,
    }

    network: Annotated[str, create_component_validator(NETWORKS)] = define_setting(
        "mlp", "The [network](gradient.md#networks): `mlp`, `cnn`, `vgg16`, `resnet18` or `my_file.py:Class`."
    )
    layer_width: Integer = define_setting(100, "Units in each hidden layer of `mlp`.", ge=1, le=4096)
    channels: Integer = define_setting(32, "Output channels of each convolution of `cnn`.", ge=1, le=512)
    batch_size: Integer = define_setting(
        64,
        "Rows per gradient step, or fewer if a candidate would otherwise get no batch.",
        ge=MIN_BATCH_SIZE,
        le=100_000,
    )
    learning_rate: Real = define_setting(
        0.1, "Initial learning rate, which is cosine-annealed to 0 over the run.", gt=0, le=1000
    )
    momentum: Real = define_setting(0.9, "Momentum of SGD.", ge=0, lt=1)
    weight_decay: Real = define_setting(1e-4, "Weight decay of SGD.", ge=0, le=1)
    crop_padding: Annotated[Integer | None, Nullable] = define_setting(
        None,
        "Maximum shift of the random crop. The default is an eighth of the width of built-in data, else 0.",
        ge=0,
        le=1000,
    )
    horizontal_flip: Annotated[bool | None, Nullable] = define_setting(
        None, "Mirror half of the training rows at random. The default is true only for `cifar10`."
    )
    max_selection_rows: Annotated[Integer | None, Nullable] = define_setting(
        None,
        "Training rows that a selection can read, drawn anew each generation. The default is all.",
        ge=1,
        le=10**9,
    )
    data_directory: str = define_setting(
        "data", "Directory that contains `cifar-10-batches-py`.", min_length=1
    )
    download: bool = define_setting(False, "Download CIFAR-10 to `data_directory` if it is missing.")

    @field_validator("data", mode="wrap")
    @classmethod
    def _accept_class(cls, data: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(data, type):
            return ClassReference.from_class(data)
        return data if isinstance(data, ClassReference) else handler(data)

    @classmethod
    def get_defaults(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """A run has 200 epochs of plain SGD, or 200 x (population + 1) generations, as published."""
        population = cls.defaults["population"]
        with suppress(KeyError, ValidationError):  # the field itself reports an invalid population
            population = TypeAdapter(Integer).validate_python(values["population"])
        factor = 1 if normalize_name(values.get("selector")) == "sgd" else population + 1
        return {**cls.defaults, "generations": min(max(1, _PUBLISHED_EPOCHS * factor), MAX_GENERATIONS)}

    @property
    def has_user_defined_data(self) -> bool:
        """Whether `data` names a class."""
        return isinstance(self.data, ClassReference) or parse_plugin_spec(self.data or "") is not None

    @property
    def data_path(self) -> Path | None:
        return None if self.has_user_defined_data else super().data_path

    @property
    def padding(self) -> int:
        """The value of `crop_padding`, with the data set's default applied."""
        if self.crop_padding is not None:
            return self.crop_padding
        size = BUILT_IN_SIZES.get(self.data or "")
        return size.input_shape[-1] // _WIDTH_PER_PADDING if size else 0

    @property
    def flips(self) -> bool:
        """The value of `horizontal_flip`, with the data set's default applied."""
        return self.data == "cifar10" if self.horizontal_flip is None else self.horizontal_flip

    def list_plugin_names(self) -> list[str]:
        return [self.network, self.data or ""]

    def validate_replicate(self, settings: ReplicateSettings) -> None:
        super().validate_replicate(settings)
        if self.data is None:
            raise ValueError(f"data must be a file or one of {', '.join(self.built_in_data)}; got null.")
        if settings.population > _MAX_POPULATION:
            raise ValueError(f"population is {settings.population}, but can be at most {_MAX_POPULATION}.")
        if (
            self.network in ("vgg16", "resnet18")
            and self.data != "cifar10"
            and not self.has_user_defined_data
        ):
            raise ValueError(f"network {self.network} requires 3 x 32 x 32 images, but data is {self.data}.")
        if self.data_path and (self.padding or self.flips):
            raise ValueError(f"crop_padding and horizontal_flip do not apply to the table {self.data}.")
        if size := BUILT_IN_SIZES.get(self.data):
            self.validate_augmentation(size.input_shape)
        if self.data == "digits":
            validate_training_size(
                self.count_training_rows(BUILT_IN_SIZES["digits"].row_count), settings.population
            )

    def validate_augmentation(self, input_shape: tuple[int, ...]) -> None:
        """Raise `WallcrossError` if the crop or the flip does not fit rows of `input_shape`."""
        if (self.padding or self.flips) and self.padding >= min(input_shape[1:], default=0):
            raise WallcrossError(
                f"crop_padding is {self.padding} and horizontal_flip is {str(self.flips).lower()}, which "
                "require a channel axis followed by axes longer than crop_padding; "
                f"data {self.data} has rows of shape {input_shape}."
            )

    def validate_dataset(self, dataset: Dataset, settings: ReplicateSettings) -> None:
        row_count, class_count = len(dataset.target), len(dataset.class_labels)
        if 2 * class_count > row_count:
            raise WallcrossError(
                f"target {dataset.target_name!r} has {class_count} classes in {row_count} rows; "
                "expected a class label, with at least two rows per class on average."
            )
        magnitudes = np.abs(dataset.features).max(axis=0)
        if magnitudes.max() > _MAX_FEATURE_MAGNITUDE:
            raise WallcrossError(
                f"Column {dataset.feature_names[magnitudes.argmax()]!r} of {self.data} has a value of "
                f"magnitude {magnitudes.max():g}; expected at most {_MAX_FEATURE_MAGNITUDE:g}."
            )
        validate_training_size(self.count_training_rows(row_count), settings.population)

    def list_omitted_names(self) -> set[str]:
        return {"data_directory", "download"}  # torchvision verifies the checksums of CIFAR-10

    def get_derived_parameters(self, settings: ReplicateSettings) -> dict[str, Any]:
        plugins = {name: parse_plugin_spec(getattr(self, name)) for name in ("network", "data")}
        return super().get_derived_parameters(settings) | {
            **{f"{name}_code": plugin.compute_code_hash() for name, plugin in plugins.items() if plugin},
            "crop_padding": self.padding,
            "horizontal_flip": self.flips,
            "generations": settings.generations,  # the learning rate's schedule depends on it
            "gradient_version": GRADIENT_VERSION,
        }


def validate_training_size(row_count: int, population: int) -> None:
    """Raise `WallcrossError` if `row_count` training rows cannot give each of `population` a batch."""
    if row_count < MIN_BATCH_SIZE * population:
        raise WallcrossError(
            f"The data has {row_count} training rows, but population {population} requires at least "
            f"{MIN_BATCH_SIZE * population}."
        )
