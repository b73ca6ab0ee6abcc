"""The arguments of one call of a model, and what a profile depends on in them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from ..conditions import describe
from ..meters import worst_case
from ..switches import is_switch
from ..values import tensors_in


class Arguments:
    def __init__(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        self.args, self.kwargs = args, dict(kwargs)
        named = [*enumerate(args), *sorted(kwargs.items(), key=lambda item: item[0])]
        leaves = [(key, leaf) for key, value in named for leaf in tree_leaves(value)]
        self._passed = [leaf for _, leaf in leaves if isinstance(leaf, Tensor)]
        self._given = [*self._passed, *(t for _, leaf in leaves for t in _tensors_inside(leaf))]
        # Each is an object of its own, so that `labels=input_ids` looks like any two tensors.
        self.tensors = [t.detach().requires_grad_(t.requires_grad) for t in self._given]
        self.shapes = tuple(tuple(tensor.shape) for tensor in self.tensors)
        self.signature = ", ".join(
            f"{key}={_spelled(str(key), leaf)}" for key, leaf in leaves if leaf is not None
        )

    @property
    def uncopied(self) -> int:
        """The bytes that a copy of the arguments lacks: tensors given twice, or inside objects."""
        every, once = (
            sum(worst_case(t.numel() * t.element_size(), t.device) for t in tensors)
            for tensors in (self._given, tensors_in(self._passed))
        )
        return every - once

    def conditions(self, modules: Sequence[nn.Module], device: torch.device) -> str:
        # The model is named twice, because `describe` leaves out the first module.
        return describe([modules[0], *modules], self.tensors, device, self.signature)


def _tensors_inside(leaf: Any) -> list[Tensor]:
    """A batch may be an object, such as a dataclass or a tokeniser's result."""
    if isinstance(leaf, (Tensor, nn.Module)) or callable(leaf):
        return []
    return tensors_in(getattr(leaf, "__dict__", None))


def _spelled(name: str, leaf: Any) -> str:
    """A switch can change what the model does. A number may be another one in each step."""
    if isinstance(leaf, Tensor):
        return "Tensor"
    is_named = isinstance(leaf, bool) or (isinstance(leaf, str) and is_switch(name, leaf))
    return repr(leaf) if is_named else type(leaf).__name__
