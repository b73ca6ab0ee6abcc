"""The layers of a model, and the runs of layers that a plan treats as one."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from ..profile import StageLayout
from .state import State, Variables
from .values import cloned, objects_in


def layers_of(model: nn.Module, prefix: str = "") -> dict[str, nn.Module]:
    """By name, in order. Nested Sequentials are opened, which gives the solver more choices."""
    layers: dict[str, nn.Module] = {}
    for name, layer in model._modules.items():  # named_children() would skip a repeated layer.
        if layer is None:
            raise TypeError(f"layer {prefix}{name} is None")
        if type(layer) is nn.Sequential and len(layer) and not _has_hooks(layer):
            layers.update(layers_of(layer, f"{prefix}{name}."))
        else:
            layers[prefix + name] = layer
    return layers


def _has_hooks(module: nn.Module) -> bool:
    forward = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    return bool(forward or module._backward_hooks or module._backward_pre_hooks)


class Stage:
    """Never changes its input, so any input can be kept and used again."""

    def __init__(self, model: nn.Module, layout: StageLayout) -> None:
        self.layout = layout
        self.name = "layer " + " to ".join(dict.fromkeys([layout.layers[0], layout.layers[-1]]))
        self.layers = [model.get_submodule(name) for name in layout.layers]
        self.modules = list(nn.ModuleList(self.layers).modules())[1:]
        self.updated_buffers = [
            (model.get_submodule(owner), name)
            for owner, _, name in (buffer.rpartition(".") for buffer in layout.updated_buffers)
        ]
        self._variables = Variables()

    def state(self, value: Any) -> State:
        """What a run on `value` could read or change, apart from weights and buffers."""
        return State(self.modules, self._variables, objects_in(value))

    def __call__(self, value: Any) -> Any:
        if self.layout.overwritten_inputs:
            value = cloned(value, self.layout.overwritten_inputs)
        try:
            for layer in self.layers:
                value = layer(value)
            return value
        finally:
            # Or the low-precision copies of all weights would stay until autocast ends.
            torch.clear_autocast_cache()

    def parameters(self) -> list[nn.Parameter]:
        found = (p for module in self.modules for p in module._parameters.values() if p is not None)
        return list({id(parameter): parameter for parameter in found}.values())
