"""The fastest activation-checkpointing schedule for a chain of layers under a memory budget.

Only `measure` and `checkpointed` import torch.
"""

from typing import TYPE_CHECKING, Any

from .chain import Chain
from .plan import Plan, simulate
from .planning import curve, smallest_budget, solve
from .profile import Profile
from .solving import Infeasible, Point

if TYPE_CHECKING:
    from .training import checkpointed, measure

__all__ = [
    "Chain",
    "Infeasible",
    "Plan",
    "Point",
    "Profile",
    "checkpointed",
    "curve",
    "measure",
    "simulate",
    "smallest_budget",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name in ("checkpointed", "measure"):
        from . import training

        return getattr(training, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
