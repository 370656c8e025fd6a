"""The data sources, the augmentation and the networks."""

import hashlib
import pickle
import random

import numpy as np
import pytest
lazy import torch
lazy from torchvision.datasets import CIFAR10

import wallcross
from tests.tasks.gradient_lexicase.helpers import BLOBS, USER_FILE, create_settings, finish_run, start_run
from wallcross.errors import WallcrossError
from wallcross.tasks.gradient_lexicase.task import GradientLexicase
lazy from wallcross.tasks.gradient_lexicase.batches import TrainingRows, draw_batches
lazy from wallcross.tasks.gradient_lexicase.networks import ResNet18, Vgg16, compute_logits


@pytest.fixture
def cifar_images(tmp_path, monkeypatch):
    """Write 12 random images in CIFAR-10's format, whose checksums torchvision accepts, and return them."""
    directory = tmp_path / "cifar-10-batches-py"
    directory.mkdir()

    def write_file(name, content):
        (directory / name).write_bytes(pickle.dumps(content))
        return [name, hashlib.md5((directory / name).read_bytes()).hexdigest()]

    images = np.random.default_rng(0).integers(256, size=(12, 3, 32, 32), dtype=np.uint8)
    names = [name for name, _ in CIFAR10.train_list + CIFAR10.test_list]
    files = [
        write_file(name, {"data": pair.reshape(2, -1), "labels": [index, 9]})
        for index, (name, pair) in enumerate(zip(names, np.split(images, 6), strict=True))
    ]
    _, checksum = write_file("batches.meta", {"label_names": list("abcdefghij")})
    monkeypatch.setattr(CIFAR10, "train_list", files[:5])
    monkeypatch.setattr(CIFAR10, "test_list", files[5:])
    monkeypatch.setitem(CIFAR10.meta, "md5", checksum)
    monkeypatch.setattr("torchvision.datasets.cifar.download_and_extract_archive", pytest.fail)
    return images


def test_cifar10_loads_through_torchvision_and_trains(tmp_path, cifar_images):
    algorithm = start_run(data="cifar10", data_directory=str(tmp_path), download=True, network="cnn")
    data = algorithm.task.data
    np.testing.assert_equal(np.concatenate([data.training_inputs, data.test_inputs]), cifar_images)
    assert (data.training_labels[:4].tolist(), data.test_labels.tolist()) == ([0, 9, 1, 9], [5, 9])
    green = data.create_tensor(data.test_inputs, "cpu")[:, 1]
    np.testing.assert_allclose(green, (cifar_images[10:, 1] / 255 - 0.4822) / 0.1994, atol=1e-5)
    assert np.isfinite(algorithm.step()["training_loss"])
    assert algorithm.validate().table["actual"] == ["f", "j"]


def test_cifar10_rejects_corrupt_file(tmp_path, cifar_images):
    (tmp_path / "cifar-10-batches-py/test_batch").write_bytes(b"truncated")
    with pytest.raises(WallcrossError, match=r"Cannot load CIFAR-10 from data_directory .* corrupted"):
        start_run(data="cifar10", data_directory=str(tmp_path))


def test_published_networks_have_the_sizes_of_their_cifar_variants():
    with torch.device("meta"):
        sizes = [
            sum(map(torch.numel, network_type((3, 32, 32), 10).parameters()))
            for network_type in (Vgg16, ResNet18)
        ]
    assert sizes == [14_728_266, 11_173_962]


def test_mnist1d_has_its_standard_split_and_leaves_global_generators_unchanged():
    python_state, numpy_key = random.getstate(), np.random.get_state()[1]  # noqa: NPY002
    data = start_run(data="MNIST1D", network="cnn").task.data
    assert (data.training_inputs.shape, data.test_inputs.shape) == ((4000, 1, 40), (1000, 1, 40))
    assert np.bincount(np.concatenate([data.training_labels, data.test_labels])).tolist() == [500] * 10
    assert random.getstate() == python_state
    np.testing.assert_equal(np.random.get_state()[1], numpy_key)  # noqa: NPY002


def test_redraw_produces_exactly_the_crops_and_flips_of_a_row():
    data = start_run(**BLOBS).task.data
    rows, rng = TrainingRows(data, 1, True, "cpu"), np.random.default_rng(0)
    padded = np.pad(data.training_inputs[7, 0], 1)
    crops = [padded[top : top + 4, left : left + 4] for top in range(3) for left in range(3)]
    actual = set()
    for _ in range(200):
        rows.redraw(rng)
        actual.add(rows.create_inputs(np.array([3, 7]))[1].numpy().tobytes())
    assert actual == {crop[:, ::step].tobytes() for crop in crops for step in (1, -1)}


@pytest.mark.parametrize(("row_count", "expected"), [(8, [4, 4]), (9, [4, 5]), (10, [4, 4, 2])])
def test_draw_batches_never_leaves_a_single_row(row_count, expected):
    assert list(map(len, draw_batches(row_count, 4, np.random.default_rng(0)))) == expected


@pytest.mark.parametrize("network", ["mlp", "cnn"])
def test_table_is_standardised_on_training_rows_and_predicted_in_its_own_units(tmp_path, network):
    # float32 cannot tell these timestamps apart, and the constant's mean is inexact.
    lines = [f"{1_700_000_000 + index},0.1,{'late' if index >= 30 else 'early'}" for index in range(60)]
    (tmp_path / "times.csv").write_text("\n".join(["time,constant,Kind", *lines]))
    algorithm = start_run(data=str(tmp_path / "times.csv"), target="kind", network=network, generations=12)
    finish_run(algorithm)
    data = algorithm.task.data
    training_indices = np.setdiff1d(np.arange(60), data.test_indices)
    assert len(training_indices) == 42
    assert data.mean[0] - 1_700_000_000 == pytest.approx(training_indices.mean())
    assert data.scale[1] == 1
    assert algorithm.predict([[1_700_000_002, 0.1], [1_700_000_057, 0.1]]) == ["early", "late"]


def create_dataset_class(items):
    class Items(list):
        def __init__(self, train):
            super().__init__(items)

    return Items


def test_evolve_accepts_classes():
    class Network(torch.nn.Linear):
        def __init__(self, input_shape, class_count):
            super().__init__(*input_shape, class_count)

    data = create_dataset_class([([-1.0], 0), ([1.0], 1)] * 8)
    run = wallcross.evolve(
        task="gradient_lexicase", network=Network, data=data, generations=40, progress=False
    )
    assert run.algorithm.predict([[-1], [1]]) == ["0", "1"]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "must have a length of at least 1"),
        ([([0.0], 0), ([0.0, 1.0], 1)], r"item 1 has shape \(2,\); expected \(1,\)"),
        ([([0.0], 0), ([np.nan], 1)], "item 1 must be a non-empty array without NaN"),
        ([([0.0], 0.5)], "item 0 has the class 0.5"),
        ([([0.0], -1)], "item 0 has the class -1"),
        ([([0.0], "cat")], "item 0 must be a numeric array and a class index"),
        ([([0.0], 1)] * 9, "every training item has the class 1"),
        ([([0.0], 0), ([1.0], 1)], "2 training rows, but population 4 requires at least 8"),
    ],
)
def test_validate_dependencies_rejects_invalid_dataset(items, message):
    with pytest.raises(WallcrossError, match=message):
        GradientLexicase.validate_dependencies(create_settings(data=create_dataset_class(items)), None)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"network": f"{USER_FILE}:WrongOutput"}, r"must return logits of shape \(2, 3\); got \(2, 2\)"),
        ({"network": f"{USER_FILE}:WrongInput"}, r"fails on an input of shape \(2, 1, 4, 4\)"),
        ({"network": f"{USER_FILE}:RequiresDepth"}, "only input_shape and class_count: .*'depth'"),
        ({"network": f"{USER_FILE}:Frozen"}, "has no trainable parameter"),
        ({"network": f"{USER_FILE}:Blobs"}, r"must be a subclass of torch\.nn\.Module"),
        ({"network": "vgg16"}, r"requires rows of shape \(3, 32, 32\); got \(1, 4, 4\)"),
        ({"data": f"{USER_FILE}:Linear"}, r"must be callable as Linear\(train=True\)"),
        ({"crop_padding": 4}, "axes longer than crop_padding"),
        ({"data": "cifar10", "data_directory": "missing"}, "Set download=true"),
    ],
)
def test_validate_dependencies_rejects_invalid_network_or_data(values, message):
    with pytest.raises(WallcrossError, match=message):
        GradientLexicase.validate_dependencies(create_settings(**BLOBS | values), None)


def test_compute_logits_of_mlp_equals_its_forward_pass():
    algorithm = start_run(**BLOBS)
    inputs = algorithm.task.data.create_tensor(algorithm.task.data.training_inputs, "cpu")
    torch.testing.assert_close(compute_logits(algorithm.network, inputs), algorithm.network(inputs))
