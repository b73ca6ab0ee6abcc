"""Keeps torch.compile out of the code that runs a plan."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable, TypeVar, cast

import torch
from torch._compile import _disable_dynamo

Function = TypeVar("Function", bound=Callable[..., Any])


def uncompiled(function: Function) -> Function:
    """A compiled layer saves other tensors than the ones that were measured and are recomputed.

    Unlike `torch.compiler.disable`, this does not spend seconds on importing the compiler.
    """
    disabled = _disable_dynamo(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or "torch._dynamo" in sys.modules:
            return disabled(*args, **kwargs)
        return function(*args, **kwargs)

    return cast(Function, call)
