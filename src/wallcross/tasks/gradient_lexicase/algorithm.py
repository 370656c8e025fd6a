"""Subset gradient descent on copies of a parent network, followed by the selection of the next parent."""

import io
import math
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from torch import nn
from torch.optim.sgd import sgd  # the class SGD imports the compiler, which doubles a job's start-up time

from wallcross.errors import WallcrossError
from wallcross.evolution.algorithm import Algorithm, Row, Validation
from wallcross.selection import LazyFitness, random_selection, streaming_lexicase, tournament
from wallcross.selection.matrix import IndexArray
from wallcross.storage.files import Arrays
from wallcross.tasks.gradient_lexicase.batches import TrainingRows, draw_batches
from wallcross.tasks.gradient_lexicase.networks import compute_logits, create_network
from wallcross.tasks.gradient_lexicase.runtime import use_deterministic_torch, validate_device
from wallcross.tasks.gradient_lexicase.task import GradientLexicase

_MODEL_FORMAT_VERSION = 1
_EVALUATION_BATCH_VALUES = 1024 * 3 * 32 * 32  # it bounds the activations' memory
_MIN_BLOCK_SIZE, _MAX_BLOCK_SIZE = 64, 2048
_BLOCK_LOSS = 8.0  # the summed cross-entropy of a block, at which it usually contains a misclassified row
_NO_CLASS = -1  # the prediction of a network whose logits are not finite


class GradientAlgorithm(Algorithm[GradientLexicase]):
    """Gradient lexicase selection and its controls. A step is one epoch, divided among the candidates.

    Attributes:
        candidates: The networks. The first is the parent between steps, and plain SGD has no other.
    """

    @property
    def network(self) -> nn.Module:
        """The current parent, on `device`."""
        return self.candidates[0]

    def initialize(self, rng: Generator) -> None:
        validate_device(self.device)
        data, settings = self.task.data, self.task.task_settings
        self._rows = TrainingRows(data, settings.padding, settings.flips, self.device)
        network = create_network(settings, data, self.task.initial_seed).to(self.device)
        copy_count = 0 if self._is_plain_sgd else self.settings.population - 1
        self.candidates = [network, *(deepcopy(network) for _ in range(copy_count))]
        self._block_size = _MIN_BLOCK_SIZE
        self._evaluation_batch_size = min(
            max(1, _EVALUATION_BATCH_VALUES // math.prod(data.input_shape)), _MAX_BLOCK_SIZE
        )
        self._momentum_buffers: dict[str, torch.Tensor | None] = {}

    def set_state(self, state: Arrays) -> None:
        self.initialize(self.create_rng("first genomes"))
        if any(not np.array_equal(state[name], value) for name, value in self._get_data_state().items()):
            raise WallcrossError(
                f"data {self.task.task_settings.data} returns other items than when the run started. "
                "It must be deterministic."
            )
        self.network.load_state_dict(self._unpack_tensors(state, "network."))
        self._momentum_buffers.update(self._unpack_tensors(state, "momentum."))

    def get_own_state(self) -> Arrays:
        tensors = {f"network.{name}": tensor for name, tensor in self.network.state_dict().items()}
        for name, buffer in self._momentum_buffers.items():
            if buffer is not None:
                tensors[f"momentum.{name}"] = buffer
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()} | self._get_data_state()

    def advance(self, rng: Generator) -> Row:
        with use_deterministic_torch(int(rng.integers(2**63)), self.device):
            row = self.train_candidates(rng) | self.select_parent(rng)
            return row | {"test_accuracy": float(np.mean(self._predict_test() == self.task.data.test_labels))}

    def train_candidates(self, rng: Generator) -> Row:
        """Copy the parent, and train each copy on its share of one shuffled epoch. Return the metrics."""
        parent_state = self.network.state_dict()
        for candidate in self.candidates[1:]:
            candidate.load_state_dict(parent_state)
        settings, row_count = self.task.task_settings, len(self._rows)
        # Plain SGD uses the same size, so that equal generations mean equal gradient steps.
        batches = draw_batches(
            row_count, min(settings.batch_size, row_count // self.settings.population), rng
        )
        self._rows.redraw(rng)
        phase = math.pi * self.generation / self.settings.generations
        learning_rate = settings.learning_rate * (1 + math.cos(phase)) / 2
        total_loss = sum(
            self._train(candidate, batches[index :: len(self.candidates)], learning_rate)
            for index, candidate in enumerate(self.candidates)
        )
        self._block_size = _choose_block_size(total_loss / row_count)
        return {
            "episodes": row_count,
            "gradient_steps": len(batches),
            "current_learning_rate": learning_rate,
            "training_loss": total_loss / row_count if math.isfinite(total_loss) else math.nan,
        }

    def select_parent(self, rng: Generator) -> Row:
        """Move the selected candidate to index 0, and return the metrics."""
        self._evaluation_count = parent = rows_used = 0
        candidate_count, selector = len(self.candidates), self.settings.selector
        if selector == "lexicase":
            rows = self._sample_selection_rows(rng)
            parent, rows_used = streaming_lexicase(
                lambda candidates, cases: self._evaluate(candidates, rows[cases]),
                (candidate_count, len(rows)),
                block_size=self._block_size,
                stop_if_all_fail=True,
                rng=rng,
            )
        elif selector == "tournament":
            rows = self._sample_selection_rows(rng)
            accuracies = LazyFitness(
                lambda candidates, _: self._evaluate(candidates, rows).mean(axis=1), (candidate_count, 1)
            )
            (parent,) = tournament(accuracies, 1, size=self.settings.tournament_size, rng=rng)
            rows_used = len(rows)
        elif selector == "random":
            (parent,) = random_selection(np.zeros((candidate_count, 1)), 1, rng=rng)
        self.candidates.insert(0, self.candidates.pop(parent))
        return {"selection_rows": rows_used, "selection_evaluations": self._evaluation_count}

    def validate(self) -> Validation:
        data = self.task.data
        test_predictions, training_predictions = (
            self._predict_test(),
            self._predict_classes(data.training_inputs),
        )
        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        model_file = io.BytesIO()
        torch.save(
            {
                "format_version": _MODEL_FORMAT_VERSION,
                "state_dict": weights,
                "mean": torch.tensor(data.mean),
                "scale": torch.tensor(data.scale),
                "class_labels": list(data.class_labels),
            },
            model_file,
        )
        return Validation(
            measures={
                "test_accuracy": float(np.mean(test_predictions == data.test_labels)),
                "training_accuracy": float(np.mean(training_predictions == data.training_labels)),
                "diverged": int((training_predictions == _NO_CLASS).any()),
            },
            table={
                "row": data.test_indices.tolist(),
                "actual": self._get_labels(data.test_labels),
                "predicted": self._get_labels(test_predictions),
            },
            files={"model.pt": model_file.getvalue()},
        )

    def predict(self, inputs: ArrayLike) -> list[str | None]:
        """Classify new rows with the current parent.

        Args:
            inputs: Shape (rows, *input_shape), in the data's own units.

        Returns:
            Each row's class label, or None if its logits are not finite.

        Raises:
            WallcrossError: If `inputs` is not a numeric array of that shape.
        """
        array, shape = np.asarray(inputs), self.task.data.input_shape
        if array.shape[1:] != shape or array.dtype.kind not in "biuf":
            raise WallcrossError(
                f"inputs must be numeric with shape (rows, {', '.join(map(str, shape))}); "
                f"got dtype {array.dtype} and shape {array.shape}."
            )
        return self._get_labels(self._predict_classes(array))

    @property
    def _is_plain_sgd(self) -> bool:
        return self.settings.selector == "sgd"

    def _train(self, network: nn.Module, batches: Sequence[IndexArray], learning_rate: float) -> float:
        """Take one gradient step per batch, and return the loss summed over the rows."""
        settings = self.task.task_settings
        momentum_buffers = self._momentum_buffers if self._is_plain_sgd else {}
        parameters, losses = dict(network.named_parameters()), []
        network.train()
        for indices in batches:
            inputs = self._rows.create_inputs(indices)
            labels = torch.from_numpy(self.task.data.training_labels[indices]).to(self.device)
            with torch.enable_grad():
                loss = nn.functional.cross_entropy(network(inputs), labels)
                torch.autograd.backward(loss)
            gradients = {name: value.grad for name, value in parameters.items() if value.grad is not None}
            buffers = [momentum_buffers.get(name) for name in gradients]
            with torch.no_grad():
                sgd(
                    [parameters[name] for name in gradients],
                    list(gradients.values()),
                    buffers,
                    weight_decay=settings.weight_decay,
                    momentum=settings.momentum,
                    lr=learning_rate,
                    dampening=0,
                    nesterov=False,
                    maximize=False,
                )
            momentum_buffers.update(zip(gradients, buffers, strict=True))
            for name in gradients:
                parameters[name].grad = None
            losses.append(loss.detach())
        network.eval()
        return sum(
            len(batch) * loss for batch, loss in zip(batches, torch.stack(losses).tolist(), strict=True)
        )

    def _evaluate(self, candidate_indices: IndexArray, row_indices: IndexArray) -> NDArray[np.bool_]:
        """Return whether each candidate classifies each row correctly, with shape (candidates, rows)."""
        self._evaluation_count += len(candidate_indices) * len(row_indices)
        networks, blocks = [self.candidates[index] for index in candidate_indices], []
        for start in range(0, len(row_indices), self._evaluation_batch_size):
            rows = row_indices[start : start + self._evaluation_batch_size]
            classes = _classify(networks, self._rows.create_inputs(rows))
            blocks.append(classes == self.task.data.training_labels[rows])
        return np.concat(blocks, axis=1)

    def _sample_selection_rows(self, rng: Generator) -> IndexArray:
        self._rows.redraw(rng)
        row_count, limit = len(self._rows), self.task.task_settings.max_selection_rows
        return (
            rng.choice(row_count, limit, replace=False)
            if limit and limit < row_count
            else np.arange(row_count)
        )

    def _predict_test(self) -> IndexArray:
        return self._predict_classes(self.task.data.test_inputs)

    def _predict_classes(self, inputs: NDArray[Any]) -> IndexArray:
        classes = np.empty(len(inputs), np.intp)
        # A fixed seed gives the history and the validation equal results, even if the network is stochastic.
        with use_deterministic_torch(0, self.device):
            for start in range(0, len(inputs), self._evaluation_batch_size):
                batch = slice(start, start + self._evaluation_batch_size)
                tensor = self.task.data.create_tensor(inputs[batch], self.device)
                classes[batch] = _classify([self.network.eval()], tensor)[0]
        return classes

    def _get_labels(self, classes: IndexArray) -> list[str | None]:
        return [None if index == _NO_CLASS else self.task.data.class_labels[index] for index in classes]

    def _get_data_state(self) -> Arrays:
        if not self.task.task_settings.has_user_defined_data:
            return {}
        return {"data_hash": np.frombuffer(self.task.data.compute_hash().encode(), np.uint8)}

    def _unpack_tensors(self, state: Arrays, prefix: str) -> dict[str, torch.Tensor]:
        return {
            name.removeprefix(prefix): torch.tensor(array, device=self.device)
            for name, array in state.items()
            if name.startswith(prefix)
        }


def _choose_block_size(mean_loss: float) -> int:
    """Return the rows in a selection's first block. A block's overhead equals over 100 rows of the MLP."""
    block_size = _MIN_BLOCK_SIZE
    while block_size < _MAX_BLOCK_SIZE and block_size * mean_loss < _BLOCK_LOSS:
        block_size *= 2
    return block_size


def _classify(networks: Sequence[nn.Module], inputs: torch.Tensor) -> IndexArray:
    """Return the class that each network predicts for each row, with shape (networks, rows)."""
    with torch.no_grad():
        # Each network gets its own tensor, because a user's network may change its input in place.
        tensors = [inputs, *(inputs.clone() for _ in networks[1:])]
        outputs = list(map(compute_logits, networks, tensors, strict=True))
    logits = np.array([output.numpy(force=True) for output in outputs])
    classes: IndexArray = logits.argmax(axis=2)
    if not (is_finite := np.isfinite(logits)).all():
        classes[~is_finite.all(axis=2)] = _NO_CLASS
    return classes
