"""The built-in data sets, a user's table and a user's `torch.utils.data.Dataset`, as arrays."""

import inspect
import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
lazy from mnist1d.data import make_dataset
lazy from sklearn.datasets import load_digits
lazy from torchvision.datasets import CIFAR10

from wallcross.config.content_hash import hash_bytes
from wallcross.config.plugins import load_plugin_class
from wallcross.config.registry import ClassReference
from wallcross.errors import WallcrossError
from wallcross.storage.locks import hold_lock
from wallcross.tasks.gradient_lexicase.runtime import use_deterministic_torch
from wallcross.tasks.gradient_lexicase.settings import GradientSettings

_DIGIT_LABELS = tuple("0123456789")
# Per channel, as a fraction of 255: the constants of Ding and Spector's scripts.
_CIFAR10_MEAN = (0.4914, 0.4822, 0.4465)
_CIFAR10_SCALE = (0.2023, 0.1994, 0.2010)
_MAX_CLASSES = 100_000
_MAX_DATASET_VALUES = 10**9


@dataclass(frozen=True)
class LabelledData:
    """A replicate's rows. A network receives `(inputs - mean) / scale`.

    Attributes:
        training_inputs: Shape (rows, features), (rows, channels, length) or (rows, channels, height, width).
        training_labels: Shape (rows,). Indices into `class_labels`.
        test_inputs: Like `training_inputs`.
        test_labels: Like `training_labels`.
        test_indices: Shape (test rows,). Each test row's index in the table or in the given test set.
        class_labels: The name of each class.
        mean: It broadcasts against one row. Unless it is a constant, it comes from the training rows alone.
        scale: Like `mean`.
    """

    training_inputs: NDArray[Any]
    training_labels: NDArray[np.int64]
    test_inputs: NDArray[Any]
    test_labels: NDArray[np.int64]
    test_indices: NDArray[np.int64]
    class_labels: tuple[str, ...]
    mean: NDArray[Any]
    scale: NDArray[Any]

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one row."""
        return self.training_inputs.shape[1:]

    def create_tensor(self, inputs: NDArray[Any], device: str) -> torch.Tensor:
        """Return the standardised float32 tensor of `inputs`, which has shape (rows, *input_shape)."""
        # PyTorch allocates with a fixed alignment, on which the rounding of a matrix product can depend.
        tensor = torch.empty(inputs.shape, dtype=torch.float32)
        np.divide(inputs - self.mean, self.scale, out=tensor.numpy())
        return tensor.to(device)

    def compute_hash(self) -> str:
        """Return a hash of the inputs and labels."""
        arrays = self.training_inputs, self.training_labels, self.test_inputs, self.test_labels
        return hash_bytes("".join(hash_bytes(array.tobytes()) for array in arrays).encode())


def load_data(settings: GradientSettings, rng: Generator) -> LabelledData:
    """Load the data that `settings.data` names.

    Args:
        settings: The task's settings.
        rng: Splits the digits or a table. The other sources have a fixed test set.

    Raises:
        WallcrossError: If the data is missing or invalid.
    """
    if settings.has_user_defined_data:
        return _load_user_defined_data(settings.data or "")
    if settings.data == "mnist1d":
        return _generate_mnist1d()
    if settings.data == "cifar10":
        return _load_cifar10(Path(settings.data_directory).expanduser().absolute(), settings.download)
    if settings.data == "digits":
        digits = load_digits()
        inputs, labels, class_labels = digits.images[:, None].astype(np.float32), digits.target, _DIGIT_LABELS
    else:
        dataset = settings.load_dataset()
        inputs, labels, class_labels = dataset.features, dataset.target, dataset.class_labels
    shuffled_indices = rng.permutation(len(labels))
    training, test = map(np.sort, np.split(shuffled_indices, [settings.count_training_rows(len(labels))]))
    axes = (0, *range(2, inputs.ndim))  # one statistic per feature or channel
    training_inputs, labels = inputs[training], labels.astype(np.int64)
    mean, scale = training_inputs.mean(axes, keepdims=True)[0], training_inputs.std(axes, keepdims=True)[0]
    # Rounding can give a constant feature a tiny non-zero deviation.
    scale[(np.ptp(training_inputs, axes, keepdims=True)[0] == 0) | (scale == 0)] = 1
    return LabelledData(
        training_inputs, labels[training], inputs[test], labels[test], test, class_labels, mean, scale
    )


def load_user_defined_class(name: str) -> type:
    """Return the class that the value `name` of `network` or `data` carries, or names as `file.py:Class`."""
    return name.component_class if isinstance(name, ClassReference) else load_plugin_class(name)


def _create_presplit_data(
    training: tuple[Any, Any],
    test: tuple[Any, Any],
    class_labels: tuple[str, ...],
    mean: Any = 0,
    scale: Any = 1,
) -> LabelledData:
    return LabelledData(
        training[0],
        np.asarray(training[1], np.int64),
        test[0],
        np.asarray(test[1], np.int64),
        np.arange(len(test[1])),
        class_labels,
        np.asarray(mean, np.float32),
        np.asarray(scale, np.float32),
    )


@contextmanager
def _preserve_global_rngs() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@cache
def _generate_mnist1d() -> LabelledData:
    with _preserve_global_rngs():  # the generator seeds them
        arrays = make_dataset()
    training_inputs, test_inputs = (arrays[name][:, None].astype(np.float32) for name in ("x", "x_test"))
    return _create_presplit_data(
        (training_inputs, arrays["y"]), (test_inputs, arrays["y_test"]), _DIGIT_LABELS
    )


@cache
def _load_cifar10(directory: Path, download: bool) -> LabelledData:
    try:
        # Parallel jobs would otherwise download to the same file.
        with hold_lock(directory / ".cifar10.lock") if download else nullcontext():
            training, test = (CIFAR10(directory, train, download=download) for train in (True, False))
    except (RuntimeError, OSError) as error:
        raise WallcrossError(f"Cannot load CIFAR-10 from data_directory {directory}: {error}") from None
    return _create_presplit_data(
        (training.data.transpose(0, 3, 1, 2), training.targets),
        (test.data.transpose(0, 3, 1, 2), test.targets),
        tuple(training.classes),
        255 * np.reshape(_CIFAR10_MEAN, (3, 1, 1)),
        255 * np.reshape(_CIFAR10_SCALE, (3, 1, 1)),
    )


def _load_user_defined_data(name: str) -> LabelledData:
    dataset_class = load_user_defined_class(name)
    try:
        inspect.signature(dataset_class).bind(train=True)
    except TypeError as error:
        raise WallcrossError(
            f"data {name} must be callable as {dataset_class.__name__}(train=True): {error}."
        ) from None
    training, test = (_read_items(dataset_class, name, train) for train in (True, False))
    if training[0].shape[1:] != test[0].shape[1:]:
        raise WallcrossError(
            f"data {name} has training inputs of shape {training[0].shape[1:]}, "
            f"but test inputs of shape {test[0].shape[1:]}."
        )
    if len(np.unique(training[1])) < 2:
        raise WallcrossError(
            f"data {name}: every training item has the class {training[1][0]}; expected two or more."
        )
    return _create_presplit_data(training, test, tuple(map(str, range(1 + max(*training[1], *test[1])))))


def _read_items(dataset_class: type, name: str, train: bool) -> tuple[NDArray[np.float32], list[int]]:
    description = f"data {name} with train={train}"
    with use_deterministic_torch(int(train)), _preserve_global_rngs():
        random.seed(int(train))
        np.random.seed(int(train))  # noqa: NPY002
        dataset = dataset_class(train=train)
        if not (hasattr(dataset, "__len__") and len(dataset)):
            raise WallcrossError(f"{description} must have a length of at least 1.")
        shape = _parse_item(dataset[0], f"{description}, item 0")[0].shape
        if (value_count := len(dataset) * int(np.prod(shape))) > _MAX_DATASET_VALUES:
            raise WallcrossError(
                f"{description} has {value_count:,} values; the limit is {_MAX_DATASET_VALUES:,}."
            )
        inputs, labels = np.empty((len(dataset), *shape), np.float32), []
        for index in range(len(dataset)):
            values, label = _parse_item(dataset[index], f"{description}, item {index}")
            if values.shape != shape:
                raise WallcrossError(
                    f"{description}, item {index} has shape {values.shape}; expected {shape}."
                )
            inputs[index] = values
            labels.append(label)
    return inputs, labels


def _parse_item(item: Any, description: str) -> tuple[NDArray[np.float32], int]:
    try:
        inputs, label = item
        values, index = torch.as_tensor(inputs, dtype=torch.float32).numpy(force=True), int(label)
    except (TypeError, ValueError, RuntimeError) as error:
        raise WallcrossError(f"{description} must be a numeric array and a class index: {error}.") from None
    if index != label or not 0 <= index < _MAX_CLASSES:
        raise WallcrossError(
            f"{description} has the class {label!r}; expected an integer from 0 to {_MAX_CLASSES - 1}."
        )
    if not (values.ndim and values.size and np.isfinite(values).all()):
        raise WallcrossError(
            f"{description} must be a non-empty array without NaN or infinity; got {values}."
        )
    return values, index
