"""The time of selection in gradient lexicase, and a check of its CUDA path.

Run it with `python -m benchmarks.gradient [--cuda]`.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy import torch
lazy from sklearn.datasets import load_iris

from benchmarks.rows import HEADER, Row, create_upper_bound_row
from wallcross.config.device import DeviceName
from wallcross.config.replicate import create_replicate_settings
from wallcross.evolution.algorithm import create_algorithm
lazy from wallcross.tasks.gradient_lexicase.runtime import use_deterministic_torch


class _Stripes:
    """Noisy images whose class is the channel that has horizontal stripes."""

    def __init__(self, train: bool) -> None:
        self.labels = np.arange(512) % 3
        self.images = np.random.default_rng(int(train)).normal(size=(512, 3, 32, 32))
        self.images[np.arange(512), self.labels, ::2] += 2

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.images[index], self.labels[index]


class _Iris(list[tuple[Any, int]]):
    """A table so small that a selection's fixed cost matters. Every third row is a test row."""

    def __init__(self, train: bool) -> None:
        features, labels = load_iris(return_X_y=True)
        is_included = (np.arange(len(labels)) % 3 > 0) == train
        standardised = (features - features.mean(axis=0)) / features.std(axis=0)
        super().__init__(zip(standardised[is_included], labels[is_included], strict=True))


# Whole runs, because selection reads more rows as the candidates improve.
RUNS: dict[str, dict[str, Any]] = {
    "default": {},
    "digits, cnn": {"network": "cnn", "generations": 200},
    "mnist1d, mlp": {"data": "mnist1d", "generations": 100},
    "mnist1d, cnn": {"data": "mnist1d", "network": "cnn", "generations": 25},
    # Without augmentation the candidates soon classify every training row.
    "digits, mlp, no crop": {"crop_padding": 0, "generations": 200},
    "digits, cnn, no crop": {"network": "cnn", "crop_padding": 0, "generations": 100},
    "iris, mlp": {"data": _Iris, "generations": 300},
    "stripes, cnn": {"data": _Stripes, "network": "cnn", "generations": 20, "learning_rate": 0.02},
}


def measure_gradient(runs: dict[str, dict[str, Any]] = RUNS) -> Iterator[Row]:
    """Yield the percentage of each run's training and selection time that selection takes."""
    for name, values in runs.items():
        settings = create_replicate_settings({"task": "gradient_lexicase"} | values)
        create_algorithm(settings, "warm-up", 0).step()  # loads the compiled code
        algorithm = create_algorithm(settings, name, 0)
        training_seconds = selection_seconds = row_count = 0.0
        with use_deterministic_torch(0):
            for algorithm.generation in range(settings.generations):
                rng, start_time = algorithm.create_rng(algorithm.generation), time.process_time()
                algorithm.train_candidates(rng)
                selection_time = time.process_time()
                row_count += algorithm.select_parent(rng)["selection_rows"]
                selection_seconds += time.process_time() - selection_time
                training_seconds += selection_time - start_time
        seconds = training_seconds + selection_seconds
        details = (
            f"{settings.generations:,} generations of {1000 * seconds / settings.generations:.3g} ms; "
            f"{row_count / settings.generations:.0f} of {algorithm.task.cases:,} rows per selection"
        )
        percentage = 100 * selection_seconds / seconds
        yield create_upper_bound_row(
            f"Gradient lexicase, {name}", percentage, "% in selection", 10, details=details
        )


def check_gradient_cuda(device: DeviceName = "cuda", networks: tuple[str, ...] = ("mlp", "cnn")) -> None:
    """Check that a run on `device` learns, and is bit-identical when repeated and when resumed.

    Args:
        device: Where to train.
        networks: The values of `network` to check. `vgg16` and `resnet18` require torchvision.

    Raises:
        AssertionError: If a repeated or resumed run has other weights.
        RuntimeError: If a network is on another device, or `mlp` or `cnn` does not learn.
    """

    class DropoutNetwork(torch.nn.Sequential):
        def __init__(self) -> None:
            super().__init__(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(3 * 32 * 32, 3))

    common = {"task": "gradient_lexicase", "data": _Stripes, "generations": 8, "learning_rate": 0.02}
    common |= {"batch_size": 32, "crop_padding": 4, "horizontal_flip": True}
    for network in *networks, DropoutNetwork:
        for selector in "lexicase", "sgd":
            settings = create_replicate_settings(common | {"network": network, "selector": selector})
            whole, repeated = (create_algorithm(settings, "check", 0, device=device) for _ in range(2))
            for generation in range(settings.generations):
                if generation == settings.generations // 2:
                    resumed = create_algorithm(settings, "check", 0, whole.get_state(), device)
                whole.step()
            for algorithm in repeated, resumed:
                while not algorithm.finished:
                    algorithm.step()
                np.testing.assert_equal(algorithm.get_state(), whole.get_state())
            accuracy = whole.validate().measures["test_accuracy"]
            actual_device = next(whole.network.parameters()).device.type
            result = f"{settings.network.rpartition('.')[2]}, {selector}: "
            result += f"test accuracy {accuracy:.3f} on {actual_device}"
            if actual_device != device or (network in ("mlp", "cnn") and accuracy < 0.9):
                raise RuntimeError(f"{result}; expected at least 0.9 on {device}.")
            print(f"{result}; bit-identical when repeated and when resumed", flush=True)


if __name__ == "__main__":
    if "--cuda" in sys.argv[1:]:
        check_gradient_cuda()
    else:
        print(HEADER)
        for row in measure_gradient():
            print(row, flush=True)
