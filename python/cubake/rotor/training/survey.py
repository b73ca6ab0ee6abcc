"""Finds a model's stages by watching what its layers do."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ..profile import StageLayout
from .replay import copy_of, saving_nothing
from .stage import Stage, layers_of
from .state import State
from .values import Checkpoint, cloned, tensors_in


def find_stages(model: nn.Module, sample: Checkpoint, state: State) -> list[Stage]:
    """A stage is one layer, with three exceptions.

    A simple in-place layer joins the stage before it, which spares a copy of its input. Leading
    layers that have no backward are one stage, which keeps only its output. A layer that
    overwrites one of several views of a tensor joins the stage that made them: copies would part.
    Each pass over the layers starts from `state`.
    """
    groups: list[list[str]] = []
    value = sample
    with state.turned_back():
        for name, layer in layers_of(model).items():
            found, value = _watch(model, StageLayout((name,)), value)
            in_place = found.overwritten_inputs and not layer._modules
            if groups and (in_place or not any(tensor.requires_grad for tensor in value.tensors)):
                groups[-1].append(name)
            else:
                groups.append([name])

    stages: list[Stage] = []
    while len(stages) < len(groups):
        stages, value = [], sample
        with state.turned_back():
            for i, group in enumerate(groups):
                shared = _sharing_memory(value)
                layout, value = _watch(model, StageLayout(tuple(group)), value)
                if i and shared.intersection(layout.overwritten_inputs):
                    groups[i - 1] += groups.pop(i)
                    stages = []
                    break
                stages.append(Stage(model, layout))
    return stages


def _sharing_memory(value: Checkpoint) -> set[int]:
    """The positions of the tensors whose storage another one has too."""
    addresses = [tensor.untyped_storage().data_ptr() for tensor in value.tensors]
    return {i for i, address in enumerate(addresses) if address and addresses.count(address) > 1}


def _watch(
    model: nn.Module, layout: StageLayout, source: Checkpoint
) -> tuple[StageLayout, Checkpoint]:
    """Runs the layers on a copy of the input, and completes their layout."""
    stage = Stage(model, layout)
    value = cloned(source.restore())
    inputs = [(tensor, tensor._version) for tensor in tensors_in(value)]
    buffers = [
        (f"{path}.{name}", module, name, _Before(buffer))
        for layer_name, layer in zip(layout.layers, stage.layers)
        for path, module in layer.named_modules(prefix=layer_name)
        for name, buffer in module._buffers.items()
    ]
    state = stage.state(value)
    with saving_nothing():
        output: Any = stage(value)
        overwritten = [i for i, (tensor, old) in enumerate(inputs) if tensor._version != old]
        if not overwritten and _sharing_memory(source):
            with state.turned_back():
                output = stage(source.restore())  # Views that pass through must stay views.
    updated = [path for path, module, name, old in buffers if old.differs(module._buffers[name])]
    layout = replace(layout, overwritten_inputs=tuple(overwritten), updated_buffers=tuple(updated))
    return layout, Checkpoint(output)


class _Before:
    def __init__(self, buffer: Tensor | None) -> None:
        self._buffer, self._copy = buffer, copy_of(buffer)
        self._version = None if buffer is None else buffer._version

    def differs(self, now: Tensor | None) -> bool:
        if now is None or self._copy is None or now is not self._buffer:
            return now is not self._buffer
        if now._version != self._version:
            return True
        # The kernels of batch norm and of fake quantisation write without a new version, and the
        # second time they see the same input they may write the same value. Such buffers are small.
        return now.layout == torch.strided and (now.dim() <= 1 or not torch.equal(now, self._copy))
