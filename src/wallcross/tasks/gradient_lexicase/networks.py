"""The built-in networks, and the creation of the one that `network` names."""

import inspect
from collections.abc import Iterable
from math import prod
from pkgutil import resolve_name
from typing import cast

import torch
from torch import nn
lazy from torchvision.models import resnet, vgg

from wallcross.errors import WallcrossError
from wallcross.tasks.gradient_lexicase.data import LabelledData, load_user_defined_class
from wallcross.tasks.gradient_lexicase.runtime import use_deterministic_torch
from wallcross.tasks.gradient_lexicase.settings import NETWORKS, GradientSettings

_CNN_KERNEL_SIZES = (5, 3, 3)
_CIFAR_SHAPE = (3, 32, 32)


class Mlp(nn.Sequential):
    """Two hidden ReLU layers on the flattened input."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int, layer_width: int) -> None:
        super().__init__(
            nn.Flatten(),
            nn.Linear(prod(input_shape), layer_width),
            nn.ReLU(inplace=True),
            nn.Linear(layer_width, layer_width),
            nn.ReLU(inplace=True),
            nn.Linear(layer_width, class_count),
        )


class Cnn(nn.Sequential):
    """Three convolutions of stride 2 with batch normalisation and ReLU, then a linear layer.

    The features of a table are treated as a sequence with one channel.
    """

    def __init__(self, input_shape: tuple[int, ...], class_count: int, channels: int) -> None:
        if len(input_shape) > 3:
            raise WallcrossError(f"network cnn requires rows of at most 3 axes; got shape {input_shape}.")
        layers: list[nn.Module] = []
        if len(input_shape) == 1:
            input_shape = (1, *input_shape)
            layers.append(nn.Unflatten(1, input_shape))
        input_channels, *sizes = input_shape
        convolution_type, normalisation_type = (
            (nn.Conv1d, nn.BatchNorm1d) if len(sizes) == 1 else (nn.Conv2d, nn.BatchNorm2d)
        )
        for kernel_size in _CNN_KERNEL_SIZES:
            layers += [
                convolution_type(input_channels, channels, kernel_size, 2, kernel_size // 2, bias=False),
                normalisation_type(channels),
                nn.ReLU(inplace=True),
            ]
            input_channels, sizes = channels, [(size + 1) // 2 for size in sizes]
        super().__init__(*layers, nn.Flatten(), nn.Linear(channels * prod(sizes), class_count))


class Vgg16(nn.Sequential):
    """The convolutions of torchvision's VGG16 with batch normalisation, then one linear layer."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int) -> None:
        _validate_cifar_shape("vgg16", input_shape)
        super().__init__(
            vgg.make_layers(vgg.cfgs["D"], batch_norm=True), nn.Flatten(), nn.Linear(512, class_count)
        )


class ResNet18(nn.Sequential):
    """torchvision's ResNet18, with the 3 x 3 first convolution and no max pooling of its CIFAR variant."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int) -> None:
        _validate_cifar_shape("resnet18", input_shape)
        network = resnet.resnet18(num_classes=class_count)
        network.conv1, network.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
        super().__init__(network)


def create_network(settings: GradientSettings, data: LabelledData, seed: int) -> nn.Module:
    """Create the network that `settings.network` names, on the CPU, and check it on two rows.

    Args:
        settings: The task's settings.
        data: Determines the shapes of the input and the output.
        seed: Determines the initial weights.

    Raises:
        WallcrossError: If the class cannot be loaded, or its instance cannot be trained or checkpointed.
    """
    name = settings.network
    network_class = resolve_name(NETWORKS[name]) if name in NETWORKS else load_user_defined_class(name)
    if not issubclass(network_class, nn.Module):
        raise WallcrossError(f"network {name} must be a subclass of torch.nn.Module.")
    arguments: dict[str, object] = {"input_shape": data.input_shape, "class_count": len(data.class_labels)}
    if name in NETWORKS:
        arguments |= {"layer_width": settings.layer_width, "channels": settings.channels}
    signature = inspect.signature(network_class)
    arguments = {key: value for key, value in arguments.items() if key in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise WallcrossError(
            f"The constructor of network {name} can require only input_shape and class_count: {error}."
        ) from None
    with use_deterministic_torch(seed):
        network: nn.Module = network_class(**arguments)
        _validate_output(network, name, data)  # this call also creates the weights of lazy modules
    _validate_state(network, name)
    return network


def compute_logits(network: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    """Return `network(inputs)`. An `Mlp` has the rows on the last axis, where it multiplies faster."""
    if type(network) is not Mlp:
        return cast(torch.Tensor, network(inputs))
    _, first, _, second, _, last = cast(Iterable[nn.Linear], network)
    values = inputs.flatten(1).T
    for layer in first, second:
        values = torch.addmm(layer.bias.unsqueeze(1), layer.weight, values).relu_()
    return torch.addmm(last.bias.unsqueeze(1), last.weight, values).T


def _validate_cifar_shape(name: str, input_shape: tuple[int, ...]) -> None:
    if input_shape != _CIFAR_SHAPE:
        raise WallcrossError(f"network {name} requires rows of shape {_CIFAR_SHAPE}; got {input_shape}.")


def _validate_output(network: nn.Module, name: str, data: LabelledData) -> None:
    inputs = data.create_tensor(data.training_inputs[:2], "cpu")
    try:
        with torch.no_grad():
            outputs = network.eval()(inputs)
    except (RuntimeError, ValueError) as error:
        raise WallcrossError(
            f"network {name} fails on an input of shape {tuple(inputs.shape)}: {error}"
        ) from error
    expected = len(inputs), len(data.class_labels)
    actual = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
    if actual != expected:
        raise WallcrossError(f"network {name} must return logits of shape {expected}; got {actual}.")


def _validate_state(network: nn.Module, name: str) -> None:
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise WallcrossError(f"network {name} has no trainable parameter.")
    for key, value in network.state_dict().items():
        if not isinstance(value, torch.Tensor) or value.dtype == torch.bfloat16:
            raise WallcrossError(
                f"The state {key} of network {name} cannot be checkpointed: expected a tensor with a NumPy "
                f"dtype; got {getattr(value, 'dtype', type(value).__name__)}."
            )
