"""What a profile depends on, apart from the input's shapes."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import partial
from itertools import chain, starmap, zip_longest
from operator import attrgetter, is_, is_not, methodcaller
from typing import Any

import torch
from torch import nn

from .replay import autocast_types
from .switches import Switches
from .values import tensors_in

SCHEDULES_REMEMBERED = 32
SWITCH = "; switch "
"""In a description, this starts each switch. They come last."""

_KIND = attrgetter("dtype", "device", "requires_grad")


def device_of(modules: Sequence[nn.Module], value: Any) -> torch.device:
    devices = {p.device for m in modules for p in m._parameters.values() if p is not None}
    devices = (devices | {tensor.device for tensor in tensors_in(value)}) - {torch.device("cpu")}
    if len(devices) > 1 or any(device.type != "cuda" for device in devices):
        names = ", ".join(sorted(map(str, devices)))
        raise ValueError(f"a model and its input must be on the CPU or one GPU, not on {names}")
    return devices.pop() if devices else torch.device("cpu")


def describe(modules: Sequence[nn.Module], value: Any, device: torch.device, *more: str) -> str:
    """`modules` are all of the model's, the model itself first."""
    inputs = [f"{t.dtype}{' with gradient' if t.requires_grad else ''}" for t in tensors_in(value)]
    parts = [
        device.type,
        f"autocast {autocast_types(device)[device.type]}",
        f"input {', '.join(inputs)}",
        describe_layers(modules[1:]),
        *more,
    ]
    return SWITCH.join(["; ".join(parts), *Switches(modules[1:]).words()])


def describe_layers(modules: Sequence[nn.Module], in_training: bool = False) -> str:
    """With `in_training`, they are described as they will be after `train()`."""
    layers = [
        (
            type(module).__name__,
            in_training or module.training,
            vars(module).get("inplace") is True,
            [name for name, buffer in module._buffers.items() if buffer is not None],
            *map(_kind, module._parameters.values()),
        )
        for module in modules
    ]
    return f"layers {zlib.crc32(repr(layers).encode()):08x}"


def _kind(weight: nn.Parameter | None) -> object:
    return None if weight is None else (weight.numel(), weight.element_size(), weight.requires_grad)


class Snapshot:
    """While `holds` is true, a model has the same modules, device and description.

    The GPU is idle at the start of a step, so the model is not walked: every loop here runs in C.
    """

    def __init__(self, modules: list[nn.Module], value: Any) -> None:
        self._root, self._modules = modules[0]._modules, modules[1:]
        # A TorchScript module's children are fixed, and are not in a dict.
        self._children = [m._modules for m in modules if isinstance(m._modules, dict)]
        self._tables = [module._parameters for module in modules if module._parameters]
        self._old_children = [children.copy() for children in self._children]
        self._weights = [w for table in self._tables for w in table.values()]
        self._state, self._switches = self._read(value), Switches(self._modules)

    def holds(self, model: nn.Module, value: Any) -> bool:
        weights = chain.from_iterable(map(methodcaller("values"), self._tables))
        return (
            model._modules is self._root
            and self._children == self._old_children
            and all(starmap(is_, zip_longest(weights, self._weights)))
            and self._state == self._read(value)
            and self._switches.are_unchanged()
        )

    def _read(self, value: Any) -> object:
        return (
            [*map(attrgetter("training"), self._modules)],
            [*map(_KIND, filter(partial(is_not, None), self._weights))],
            [(_KIND(tensor), tensor.shape) for tensor in tensors_in(value)],
            autocast_types(torch.device("cuda")),
        )


def shapes_of(value: Any) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(tensor.shape) for tensor in tensors_in(value))


def no_larger(shapes: Sequence[Sequence[int]], limits: Sequence[Sequence[int]]) -> bool:
    return len(shapes) == len(limits) and all(
        len(shape) == len(limit) and all(size <= most for size, most in zip(shape, limit))
        for shape, limit in zip(shapes, limits)
    )
