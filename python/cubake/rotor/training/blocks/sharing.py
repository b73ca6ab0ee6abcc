"""Code that is bound to the original model must see and set the attributes of its planned twin."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Callable

import torch
from torch import Tensor, nn
from torch.utils.hooks import unserializable_hook

from ..compiling import uncompiled
from ..state import is_installed
from .finding import tensors_of_output

FORWARD_HOOKS = ("_forward_pre_hooks", "_forward_hooks")
_BACKWARD_HOOKS = ("_backward_pre_hooks", "_backward_hooks")
_WEIGHT_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")


class Twinned:
    """The forward of a twin."""

    original: nn.Module


@contextmanager
def same_attributes(twin: nn.Module) -> Iterator[None]:
    """Inside it, the original has the twin's attributes in place of its own."""
    forward = vars(twin).get("forward")
    # If the original has such a forward, another call will put its attributes back.
    if not isinstance(forward, Twinned) or isinstance(
        vars(forward.original).get("forward"), Twinned
    ):
        yield
        return
    own = vars(forward.original)
    object.__setattr__(forward.original, "__dict__", vars(twin))
    try:
        yield
    finally:
        object.__setattr__(forward.original, "__dict__", own)


def _is_own(hook: object) -> bool:
    """Whether it is the user's code. torch wraps some hooks, and names the inner one `hook`."""
    inner = getattr(hook, "func", None) or getattr(hook, "hook", None)
    if inner is not None and not hasattr(hook, "__code__"):
        return _is_own(inner)
    return not is_installed(getattr(hook, "__module__", None))


def has_own_hooks(owners: Iterable[nn.Module | Tensor], tables: Iterable[str]) -> bool:
    found = (getattr(owner, table, None) or {} for owner in owners for table in tables)
    return any(_is_own(hook) for table in found for hook in table.values())


def has_own_backward_hooks(model: nn.Module) -> bool:
    on_modules = has_own_hooks(model.modules(), _BACKWARD_HOOKS)
    return on_modules or has_own_hooks(model.parameters(), _WEIGHT_HOOKS)


class _SharingHook:
    """A class and not a closure, so that the model can be copied and pickled."""

    def __init__(self, hook: Callable[..., Any]) -> None:
        self.hook = hook

    @uncompiled
    def __call__(self, twin: nn.Module, /, *args: Any) -> Any:
        with same_attributes(twin):
            return self.hook(twin, *args)


def share_in_outer_hooks(twin: nn.Module) -> None:
    """The hooks on the model itself run before or after its forward and backward."""
    for table in (vars(twin)[name] for name in (*FORWARD_HOOKS, *_BACKWARD_HOOKS)):
        for key, hook in list(table.items()):
            if _is_own(hook) and not isinstance(hook, _SharingHook):
                table[key] = _SharingHook(hook)


def share_in_backward(twin: nn.Module, output: Any) -> None:
    """From the first gradient of the output to the end of that backward."""
    model = weakref.ref(twin)  # It may hold its output.

    @unserializable_hook  # type: ignore[untyped-decorator]
    def begin(_: Tensor) -> None:
        if (alive := model()) is None:
            return
        shared = ExitStack()
        shared.enter_context(same_attributes(alive))

        def end() -> None:
            shared.close()

        # A backward that fails drops its callbacks without calling them.
        weakref.finalize(end, shared.close)
        torch.autograd.Variable._execution_engine.queue_callback(end)

    for tensor in tensors_of_output(output):
        if tensor.grad_fn is not None:
            tensor.register_hook(begin)  # type: ignore[no-untyped-call]
            hooks: Any = tensor._backward_hooks
            for earlier in list(hooks)[:-1]:  # They may be the model's, so they go last.
                hooks[earlier] = hooks.pop(earlier)
