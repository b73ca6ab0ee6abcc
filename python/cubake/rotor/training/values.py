"""What passes between stages: a tensor, or tuples, lists and dicts with tensors in them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Callable

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten


def tensors_in(value: Any) -> list[Tensor]:
    """Each tensor once, in order."""
    leaves = [value] if isinstance(value, Tensor) else tree_leaves(value)
    return list({id(leaf): leaf for leaf in leaves if isinstance(leaf, Tensor)}.values())


def objects_in(value: Any) -> list[Any]:
    """What is passed along beside the tensors."""
    leaves = [] if isinstance(value, Tensor) else tree_leaves(value)
    return [leaf for leaf in leaves if not isinstance(leaf, Tensor)]


def map_tensors(function: Callable[[int, Tensor], Tensor], value: Any) -> Any:
    """Keeps a tensor that occurs twice as one object: attention layers test `query is key`."""
    if isinstance(value, Tensor):
        return function(0, value)
    mapped = {id(tensor): function(i, tensor) for i, tensor in enumerate(tensors_in(value))}
    leaves, structure = tree_flatten(value)
    return tree_unflatten([mapped.get(id(leaf), leaf) for leaf in leaves], structure)


def cloned(value: Any, positions: Collection[int] | None = None) -> Any:
    return map_tensors(lambda i, t: t.clone() if positions is None or i in positions else t, value)


def check_plain(value: Any, what: str) -> None:
    """A tensor that cannot be found can be neither counted nor freed."""
    for leaf in tree_leaves(value):
        if isinstance(leaf, Tensor):
            if leaf.layout != torch.strided or leaf.is_nested:
                raise TypeError(f"{what} is a sparse or nested tensor; stages pass dense tensors")
        elif tensors_in(getattr(leaf, "__dict__", None)):
            raise TypeError(
                f"{what} has tensors inside a {type(leaf).__name__}; "
                "pass them in a tuple, a list or a dict"
            )


class Checkpoint:
    """A value without its history, from which a stage can run again."""

    def __init__(self, value: Any) -> None:
        self._value = map_tensors(lambda _, t: t.detach().requires_grad_(t.requires_grad), value)
        self.tensors = tensors_in(self._value)
        self._versions = [tensor._version for tensor in self.tensors]

    def restore(self) -> Any:
        if self._versions != [tensor._version for tensor in self.tensors]:
            raise RuntimeError("a tensor kept for recomputation was modified in place")
        # Views, because autocast takes a leaf that requires a gradient for a weight.
        return map_tensors(lambda _, t: t.view_as(t) if t.requires_grad else t, self._value)
