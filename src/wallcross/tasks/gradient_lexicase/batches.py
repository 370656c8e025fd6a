"""Augmented batches of training rows."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from wallcross.selection.matrix import IndexArray
from wallcross.tasks.gradient_lexicase.data import LabelledData
from wallcross.tasks.gradient_lexicase.settings import MIN_BATCH_SIZE


class TrainingRows:
    """The training rows, each randomly cropped and mirrored anew by `redraw`.

    Args:
        data: The replicate's data.
        padding: Zeros on each side of each spatial axis, and so the maximum shift of a crop.
        flips: Whether half of the rows are mirrored along the last axis.
        device: Where the batches are created.
    """

    def __init__(self, data: LabelledData, padding: int, flips: bool, device: str) -> None:
        spatial_shape = data.input_shape[1:]
        self._data, self._padding, self._flips, self._device = data, padding, flips, device
        inputs = data.training_inputs
        if padding:
            inputs = np.pad(inputs, [(0, 0)] * 2 + [(padding, padding)] * len(spatial_shape))
        # A view of shape (rows, *offsets, channels, *spatial_shape).
        crops = sliding_window_view(inputs, spatial_shape, tuple(range(2, inputs.ndim)))
        self._crops = np.moveaxis(crops, 1, 1 + len(spatial_shape))
        self._offsets = np.full((len(spatial_shape), len(inputs)), padding)
        self._is_mirrored = np.zeros(len(inputs), np.bool_)

    def __len__(self) -> int:
        return len(self._crops)

    def redraw(self, rng: Generator) -> None:
        """Draw every row's crop and flip, so that they do not depend on how the rows are batched."""
        if self._padding:
            self._offsets = rng.integers(2 * self._padding + 1, size=self._offsets.shape)
        if self._flips:
            self._is_mirrored = rng.random(len(self)) < 0.5

    def create_inputs(self, indices: IndexArray) -> torch.Tensor:
        """Return the standardised inputs of the rows at `indices`, which has shape (rows,)."""
        if self._padding:
            inputs = self._crops[indices, *self._offsets.take(indices, 1)]
        else:
            inputs = self._data.training_inputs.take(indices, 0)
        if self._flips:
            is_mirrored = self._is_mirrored[indices]
            inputs[is_mirrored] = inputs[is_mirrored, ..., ::-1]
        return self._data.create_tensor(inputs, self._device)


def draw_batches(row_count: int, batch_size: int, rng: Generator) -> list[IndexArray]:
    """Split the shuffled indices below `row_count` into batches. A single last row joins the one before."""
    return np.split(rng.permutation(row_count), range(batch_size, row_count - MIN_BATCH_SIZE + 1, batch_size))
