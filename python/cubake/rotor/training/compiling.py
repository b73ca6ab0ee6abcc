"""Keeps torch.compile out of the code that runs a plan."""

from __future__ import annotations

import functools
from typing import Any, Callable, TypeVar, cast

import torch
from torch._compile import _disable_dynamo

_frames: Any = torch._C._dynamo.eval_frame

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_watched() -> bool:
    """Whether the compiler looks at each call, as it does between the parts that it has traced."""
    callback = getattr(_frames, "get_eval_frame_callback", None)
    return callback is None or callback() is not None


def uncompiled(function: Function) -> Function:
    """A compiled layer saves other tensors than the ones that were measured and are recomputed.

    Unlike `torch.compiler.disable`, this neither imports the compiler nor slows a call down.
    """
    disabled = _disable_dynamo(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or _is_watched():
            return disabled(*args, **kwargs)
        return function(*args, **kwargs)

    if hasattr(_frames, "set_code_exec_strategy"):
        # Or the compiler would trace `call` again for each function, and warn that it does.
        skip = _frames._FrameAction.SKIP
        _frames.set_code_exec_strategy(
            cast(Any, call).__code__, _frames._FrameExecStrategy(skip, skip)
        )
    return cast(Function, call)
