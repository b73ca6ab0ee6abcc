"""Finds the checkpointing that a model does by itself, where it would get in the way of a plan."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import CheckpointFunction


def with_switch(modules: Iterable[nn.Module]) -> list[nn.Module]:
    """The modules that have Hugging Face's switch for gradient checkpointing.

    Where the blocks have switches of their own, the switch of the stack around them does nothing.
    """
    found = {m for m in modules if isinstance(getattr(m, "gradient_checkpointing", None), bool)}
    return [module for module in found if found.intersection(module.modules()) == {module}]


def any_switched_on(switched: Iterable[nn.Module]) -> bool:
    return any(module.gradient_checkpointing and module.training for module in switched)


def is_inside_function() -> bool:
    """An autograd function, such as a reentrant checkpoint, also turns off forward gradients."""
    return not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()


def refuse_reentrant(name: str, tensors: Iterable[Tensor], seen: set[Any]) -> None:
    """Searches the history of the tensors, apart from the nodes in `seen`, and adds to those."""
    nodes: list[Any] = [tensor.grad_fn for tensor in tensors]
    while nodes:
        if (node := nodes.pop()) is None or node in seen:
            continue
        seen.add(node)
        if getattr(node, "_forward_cls", None) is CheckpointFunction:
            raise ValueError(
                f"{name} calls torch's checkpoint with use_reentrant=True, which rotor cannot "
                "measure; remove that checkpoint, because the plan takes its place"
            )
        nodes += [earlier for earlier, _ in node.next_functions]
