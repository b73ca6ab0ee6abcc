"""Finds the chain of blocks in a model by watching one forward."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import or_
from typing import Any, Callable

import torch
from torch import Tensor, UntypedStorage, nn
from torch.autograd.graph import saved_tensors_hooks

from ..compiling import uncompiled
from ..own_checkpointing import refuse_reentrant
from ..values import tensors_in
from .operators import Intercepting, flat, has_storage, traits_of

_LISTS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)
_MOST_NAMED = 6


@dataclass(eq=False)
class _Call:
    module: nn.Module
    bit: int
    sources: int
    """The bits of the earlier calls that its inputs were computed from."""
    children: list[_Call] = field(default_factory=list)
    saved: int = 0
    """The bytes that it and its children save for the backward."""
    has_gradient: bool = False


class Survey:
    """`undo` learns how to put back the weights that the forward writes to."""

    def __init__(self, model: nn.Module, undo: ExitStack) -> None:
        self.communicates = False
        self.updated: list[str] = []
        self._model, self._undo = model, undo
        self._names = {module: name for name, module in model.named_modules()}
        self._listed = {c for m in self._names if isinstance(m, _LISTS) for c in m.children()}
        self._weights = {w.untyped_storage() for w in model.parameters() if has_storage(w)}
        self._unwritten = {
            tensor.untyped_storage(): name
            for name, tensor in [*model.named_parameters(), *model.named_buffers()]
            if has_storage(tensor)
        }
        self._sources: weakref.WeakKeyDictionary[UntypedStorage, int] = weakref.WeakKeyDictionary()
        self._stack, self._calls = [_Call(model, 0, 0)], 0
        self._nodes: set[Any] = set()

    def find_blocks(self, forward: Callable[[], Any]) -> list[str]:
        # The hooks of a compiled module would be traced, and TorchScript has none.
        closed = {
            inner
            for module in self._names
            if isinstance(module, torch.jit.ScriptModule) or hasattr(module, "_orig_mod")
            for inner in module.modules()
        }
        with ExitStack() as stack:
            for module in self._names.keys() - closed - {self._model}:
                stack.enter_context(module.register_forward_pre_hook(self._enter, with_kwargs=True))
                stack.enter_context(module.register_forward_hook(self._leave, always_call=True))
            stack.enter_context(saved_tensors_hooks(self._count, partial(_refuse, self._model)))
            stack.enter_context(Intercepting(self._run))
            stack.callback(self._nodes.clear)
            self._check_history(tensors_of_output(forward()))
        root = self._stack[0]
        blocks = self._blocks_in(root)
        if not _are_chained(blocks):
            raise ValueError(self._no_chain(root))
        return [self._names[call.module] for call in blocks]

    def _blocks_in(self, parent: _Call) -> list[_Call]:
        """A block is a member of a list of layers, or one of several layers of the same class.

        It is opened if most of it is a chain of like blocks, as a ResNet's `layer1` is. So is a
        chain of any layers that is most of the model.
        """
        calls = [call for call in parent.children if call.has_gradient]
        kinds = Counter(type(call.module) for call in calls if call.children)
        blocks = []
        for call in calls:
            inner = self._blocks_in(call)
            is_block = call.module in self._listed or kinds[type(call.module)] > 1
            is_most = 2 * call.saved > self._stack[0].saved and _are_chained(inner)
            if not is_block or is_most or 2 * self._saved_by_like_blocks(inner) > call.saved:
                blocks += inner
            else:
                blocks.append(call)
        return blocks

    def _saved_by_like_blocks(self, calls: list[_Call]) -> int:
        listed = [call for call in calls if call.children and call.module in self._listed]
        kinds = {type(call.module) for call in listed}
        groups = ([call for call in listed if type(call.module) is kind] for kind in kinds)
        return sum(call.saved for group in groups if _are_chained(group) for call in group)

    def _no_chain(self, root: _Call) -> str:
        calls = [f"{self._names[c.module]} ({type(c.module).__name__})" for c in root.children]
        if len(calls) > _MOST_NAMED:
            calls[_MOST_NAMED:] = [f"{len(calls) - _MOST_NAMED} more"]
        found = f"its forward calls {', '.join(calls) or 'no layers'}"
        if calls and not any(call.has_gradient for call in root.children):
            found += ", and nothing that they return needs a gradient"
        return (
            f"found no chain of blocks in {type(self._model).__name__}: {found}. A chain is two or "
            "more layers that feed one another, and are in a ModuleList or a Sequential, or are of "
            "one class and have layers of their own"
        )

    @uncompiled
    def _enter(self, module: nn.Module, args: Any, kwargs: Any) -> None:
        self._calls += 1
        inputs = tensors_in((args, kwargs))
        self._check_history(inputs)
        call = _Call(module, 1 << self._calls, self._sources_of(inputs))
        self._stack[-1].children.append(call)
        self._stack.append(call)

    @uncompiled
    def _leave(self, module: nn.Module, _: Any, output: Any) -> None:
        if self._stack[-1].module is not module:  # A hook before `_enter` has raised an error.
            return
        self._check_history(outputs := list(tensors_of_output(output)))
        call = self._stack.pop()
        call.has_gradient = torch.is_grad_enabled() and any(t.requires_grad for t in outputs)
        self._stack[-1].saved += call.saved
        self._mark(outputs, call.bit | call.sources)

    def _check_history(self, tensors: Iterable[Tensor]) -> None:
        """What is new in it was made by the innermost module that is running."""
        name = self._names[self._stack[-1].module]
        refuse_reentrant(
            f"layer {name}" if name else type(self._model).__name__, tensors, self._nodes
        )

    @uncompiled
    def _count(self, tensor: Tensor) -> None:
        if has_storage(tensor) and tensor.untyped_storage() not in self._weights:
            self._stack[-1].saved += tensor.numel() * tensor.element_size()

    def _run(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traits = traits_of(operator)
        self.communicates |= traits.communicates
        written = traits.written(args, kwargs) + traits.statistics(args)
        for storage in (t.untyped_storage() for t in written if has_storage(t)):
            if name := self._unwritten.pop(storage, None):
                self.updated.append(name)
                if storage in self._weights:
                    self._undo.callback(storage.copy_, storage.clone())  # type: ignore[no-untyped-call]
        result = operator(*args, **kwargs)
        self._mark(flat([result, written]), self._sources_of(flat([args, *kwargs.values()])))
        return result

    def _sources_of(self, tensors: list[Tensor]) -> int:
        storages = (tensor.untyped_storage() for tensor in tensors if has_storage(tensor))
        return reduce(or_, (self._sources.get(storage, 0) for storage in storages), 0)

    def _mark(self, tensors: list[Tensor], bits: int) -> None:
        for storage in (tensor.untyped_storage() for tensor in tensors if has_storage(tensor)):
            self._sources[storage] = self._sources.get(storage, 0) | bits


def tensors_of_output(output: Any) -> Iterator[Tensor]:
    """Also those in the attributes of an object, such as a dataclass."""
    yield from tensors_in(output) or tensors_in(getattr(output, "__dict__", None))


def _are_chained(calls: list[_Call]) -> bool:
    """Whether any feeds the next. The experts of a mixture do not."""
    return any(later.sources & earlier.bit for earlier, later in zip(calls, calls[1:]))


def _refuse(model: nn.Module, _: None) -> Tensor:
    raise RuntimeError(
        f"{type(model).__name__} differentiates inside its forward, so it cannot be recomputed"
    )
