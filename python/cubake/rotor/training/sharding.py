"""What rotor must know about FSDP2."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn


def sharded_among(modules: Iterable[nn.Module]) -> list[Any]:
    """The modules that `fully_shard` was applied to."""
    kind = getattr(sys.modules.get("torch.distributed.fsdp"), "FSDPModule", None)
    return [module for module in modules if isinstance(module, kind)] if kind else []


def share_sharding(model: nn.Module, twin: nn.Module) -> None:
    """FSDP's methods look up their state by the module's identity."""
    for root in sharded_among([model]):
        from torch.distributed._composable_state import _insert_module_state

        _insert_module_state(twin, root._get_fsdp_state())


def local_part(weight: Tensor) -> Tensor:
    """The part of a weight that this process holds."""
    return getattr(weight, "_local_tensor", weight)
