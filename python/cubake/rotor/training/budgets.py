"""The budgets that depend on the model: a share of its plain step, and "auto"."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, Callable

import torch
from torch import nn

from ..chain import Chain
from ..host import available_memory
from ..plan import keep_everything
from ..quantities import parse_budget, parse_share
from .sharding import local_part, sharded_among

_OPTIMISER_COPIES = 2  # Adam's two moments, each of the weight's own type.
_USABLE = Fraction(9, 10)  # The rest is for the gaps between the allocator's blocks.


def read_budget(budget: Any) -> Callable[[Chain, nn.Module, torch.device], int]:
    """Checks a budget now, and gives its bytes once the model has been measured."""
    text = budget.strip().lower() if isinstance(budget, str) else ""
    if text == "auto":
        return lambda _, model, device: _left_for_activations(model, device)
    if (share := parse_share(budget)) is not None:
        return lambda chain, _, __: int(keep_everything(chain).peak * share)
    try:
        size = parse_budget(budget)
    except ValueError:
        if isinstance(budget, (int, float)):
            raise
        raise ValueError(
            f"budget must be a size such as '8GiB', a share such as '50%' or 'auto', not {budget!r}"
        ) from None
    return lambda *_: size


def _left_for_activations(model: nn.Module, device: torch.device) -> int:
    copies = _OPTIMISER_COPIES
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    if is_distributed and not sharded_among(model.modules()):
        copies += 1  # DDP's buckets.
    to_come = sum(
        local_part(weight).nbytes * (copies + (weight.grad is None))
        for weight in model.parameters()
        if weight.requires_grad and weight.device == device
    )
    return max(0, int((_free_memory(device) - to_come) * _USABLE))


def _free_memory(device: torch.device) -> int:
    if device.type != "cuda":
        return available_memory()
    free, total = torch.cuda.mem_get_info(device)
    allowed = int(total * torch.cuda.get_per_process_memory_fraction(device))
    reachable = min(allowed, free + torch.cuda.memory_reserved(device))
    return reachable - torch.cuda.memory_allocated(device)
