"""Subset gradient descent, selection and resumption."""

import io
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
lazy import torch

from tests.tasks.gradient_lexicase.helpers import BLOBS, USER_FILE, finish_run, start_run
from wallcross.errors import WallcrossError

STOCHASTIC = BLOBS | {"network": f"{USER_FILE}:Stochastic", "crop_padding": 1, "horizontal_flip": True}


def record_batches(algorithm, monkeypatch):
    """Return a list that receives the row indices of every batch."""
    batches, create_inputs = [], algorithm._rows.create_inputs

    def record_batch(indices):
        batches.append(indices)
        return create_inputs(indices)

    monkeypatch.setattr(algorithm._rows, "create_inputs", record_batch)
    return batches


def train_reference(network, batches, data, learning_rate, momentum_buffers):
    """SGD with momentum 0.9 and weight decay 1e-4, from its definition."""
    for indices in batches:
        logits = network(torch.tensor(data.training_inputs[indices]))
        loss = -logits.log_softmax(1)[range(len(indices)), data.training_labels[indices]].mean()
        parameters = list(network.parameters())
        for index, gradient in enumerate(torch.autograd.grad(loss, parameters)):
            weights = parameters[index].data
            momentum_buffers[index] = 0.9 * momentum_buffers.get(index, 0) + gradient + 1e-4 * weights
            weights -= learning_rate * momentum_buffers[index]


@pytest.mark.parametrize(("selector", "candidate_count"), [("random", 4), ("sgd", 1)])
def test_train_candidates_matches_reference_sgd_on_disjoint_batches(selector, candidate_count, monkeypatch):
    algorithm = start_run(**BLOBS | {"generations": 3, "selector": selector})
    batches, momentum_buffers = record_batches(algorithm, monkeypatch), {}
    for learning_rate in 0.1, 0.075, 0.025:
        parent = deepcopy(algorithm.network)
        batches.clear()
        row = algorithm.step()
        assert (row["gradient_steps"], row["episodes"]) == (8, 49)
        assert sorted(np.concatenate(batches)) == list(range(49))
        actual = torch.stack([network[1].weight.detach() for network in algorithm.candidates])
        for share in np.split(np.arange(8), candidate_count):
            expected = deepcopy(parent)
            buffers = momentum_buffers if selector == "sgd" else {}
            train_reference(
                expected, [batches[i] for i in share], algorithm.task.data, learning_rate, buffers
            )
            assert (actual - expected[1].weight).abs().amax((1, 2)).min() < 1e-6


def count_parents(selector, failed_rows, monkeypatch, **values):
    """Return each candidate's frequency in 600 selections, given the rows that each misclassifies."""
    algorithm = start_run(**BLOBS, selector=selector, population=len(failed_rows), **values)
    passes = np.array([~np.isin(np.arange(49), rows) for rows in failed_rows])
    monkeypatch.setattr(algorithm, "_evaluate", lambda candidates, rows: passes[np.ix_(candidates, rows)])
    candidates, counts, rng = list(algorithm.candidates), Counter(), np.random.default_rng(0)
    for _ in range(600):
        algorithm.candidates = list(candidates)
        algorithm.select_parent(rng)
        counts[candidates.index(algorithm.network)] += 1
    return [counts[index] / 600 for index in range(len(candidates))]


@pytest.mark.parametrize(
    ("selector", "failed_rows", "expected"),
    [
        ("lexicase", [[0], [], [0]], [0, 1, 0]),
        ("lexicase", [[0], [1, 2, 3]], [3 / 4, 1 / 4]),
        # Row 0 comes first in half of the events, and then the parent is drawn at random.
        ("lexicase", [[0], [0, 1]], [3 / 4, 1 / 4]),
        ("tournament", [[0, 1], [2]], [1 / 4, 3 / 4]),
        ("random", [[0, 1], []], [1 / 2, 1 / 2]),
    ],
)
def test_select_parent_has_expected_probabilities(selector, failed_rows, expected, monkeypatch):
    actual = count_parents(selector, failed_rows, monkeypatch, tournament_size=2)
    assert actual == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("selector", ["lexicase", "tournament"])
def test_select_parent_prefers_trained_network_to_diverged_ones(selector):
    algorithm = start_run(**BLOBS, selector=selector, tournament_size=100)
    finish_run(algorithm)
    expected = algorithm.candidates[2]
    for network in set(algorithm.candidates) - {expected}:
        network[1].bias.data[0] = np.nan
    algorithm.select_parent(np.random.default_rng(0))
    assert algorithm.network is expected


@pytest.mark.parametrize("selector", ["lexicase", "tournament"])
def test_max_selection_rows_bounds_a_selection_that_no_row_decides(selector, monkeypatch):
    algorithm, rng = start_run(**BLOBS, selector=selector, max_selection_rows=5), np.random.default_rng(0)
    monkeypatch.setattr(
        "wallcross.tasks.gradient_lexicase.algorithm._classify",
        lambda networks, inputs: np.tile(batches[-1] % 3, (len(networks), 1)),
    )
    batches = record_batches(algorithm, monkeypatch)
    assert [algorithm.select_parent(rng)["selection_rows"] for _ in range(2)] == [5, 5]
    first_rows, second_rows = map(set, batches)
    assert len(first_rows) == 5 and first_rows != second_rows


@pytest.mark.parametrize("selector", ["lexicase", "tournament", "random", "sgd"])
def test_resumed_run_is_bit_identical(selector):
    whole, part = start_run(**STOCHASTIC, selector=selector), start_run(**STOCHASTIC, selector=selector)
    expected_rows = finish_run(whole)
    rows = [part.step(), part.step()]
    torch.manual_seed(123)
    resumed = start_run(part.get_state(), **STOCHASTIC, selector=selector)
    assert rows + finish_run(resumed) == expected_rows
    np.testing.assert_equal(resumed.get_state(), whole.get_state())
    assert resumed.validate().files == whole.validate().files


def test_step_ignores_and_restores_global_thread_count_and_generator():
    states, previous_count = [], torch.get_num_threads()
    for thread_count in 3, 1:
        torch.set_num_threads(thread_count)
        generator_state = torch.get_rng_state()
        algorithm = start_run(network="cnn", channels=4, training_fraction=0.2)
        algorithm.step()
        assert torch.get_num_threads() == thread_count
        assert torch.equal(torch.get_rng_state(), generator_state)
        states.append(algorithm.get_state())
    torch.set_num_threads(previous_count)
    np.testing.assert_equal(*states)


def test_resume_rejects_nondeterministic_data():
    values = BLOBS | {"data": f"{USER_FILE}:UnseededBlobs"}
    with pytest.raises(WallcrossError, match="returns other items"):
        start_run(start_run(**values).get_state(), **values)


def test_treatments_share_split_and_initial_weights_within_a_replicate():
    first, second = start_run(treatment="a"), start_run(treatment="b", selector="sgd")
    other = start_run(treatment="a", replicate=1)
    np.testing.assert_equal(first.get_state(), second.get_state())
    np.testing.assert_equal(first.task.data.test_indices, second.task.data.test_indices)
    assert not np.array_equal(first.task.data.test_indices, other.task.data.test_indices)
    assert not torch.equal(first.network[1].weight, other.network[1].weight)


def test_default_task_learns_digits_and_its_model_file_reproduces_the_predictions():
    algorithm = start_run(generations=20)
    rows, validation, data = finish_run(algorithm), algorithm.validate(), algorithm.task.data
    assert validation.measures["test_accuracy"] == rows[-1]["test_accuracy"] > 0.6
    assert np.mean([row["selection_evaluations"] for row in rows]) < algorithm.task.cases / 2

    model = torch.load(io.BytesIO(validation.files["model.pt"]), weights_only=True)
    network = start_run().network
    network.load_state_dict(model["state_dict"])
    classes = network((torch.tensor(data.test_inputs) - model["mean"]) / model["scale"]).argmax(1)
    expected = [model["class_labels"][index] for index in classes]
    assert validation.table["predicted"] == algorithm.predict(data.test_inputs) == expected
    with pytest.raises(WallcrossError, match=r"shape \(rows, 1, 8, 8\); got dtype float64 and shape \(8,\)"):
        algorithm.predict(np.zeros(8))


def test_validate_reports_divergence_and_no_accuracy():
    algorithm = start_run(**BLOBS)
    algorithm.network[1].weight.data.fill_(np.inf)
    assert np.isnan(algorithm.step()["training_loss"])
    assert algorithm.validate().measures == {"test_accuracy": 0, "training_accuracy": 0, "diverged": 1}


def test_every_candidate_trains_when_batch_size_exceeds_its_share():
    assert start_run(**BLOBS | {"batch_size": 64}).step()["gradient_steps"] == 4
