"""Gives a shallow copy of a planned model a forward of its own.

The model's class is not ours to change, but `copy` and `pickle` look up `__reduce_ex__` and
`__setstate__` on the object.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

from torch import nn


def call_on_copies(model: nn.Module, repair: Callable[[nn.Module], None]) -> None:
    """Each copy is passed to `repair` once it has its attributes."""
    vars(model)["__reduce_ex__"] = partial(_reduce, model, repair)


def _reduce(model: nn.Module, repair: Callable[[nn.Module], None], protocol: int) -> Any:
    reduced: Any = type(model).__reduce_ex__(model, protocol)
    if len(reduced) < 3 or reduced[2] is None:  # The class builds its copies without a state.
        return reduced
    return (_blank, (repair, *reduced[:2]), *reduced[2:])


def _blank(repair: Callable[[nn.Module], None], make: Any, arguments: Any) -> nn.Module:
    model: nn.Module = make(*arguments)

    def set_state(state: Any) -> None:
        del vars(model)["__setstate__"]
        model.__setstate__(state)  # type: ignore[no-untyped-call]
        call_on_copies(model, repair)
        repair(model)

    vars(model)["__setstate__"] = set_state
    return model
