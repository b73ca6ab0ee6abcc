"""Walks from some layers to all that they hold, and can turn it back for a while."""

from __future__ import annotations

import argparse
import io
import threading
import weakref
from collections import ChainMap, UserDict, UserList
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from operator import itemgetter
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    SimpleNamespace,
)
from typing import Any

import torch
from torch import Tensor, nn

from .holders import (
    Attributes,
    ClassAttributes,
    Holder,
    Table,
    Values,
    holder_of_members,
    holder_of_values,
    holders_of_the_process,
)
from .sealed import is_watched, mark_of
from .tensors import KeptTensor, can_be_kept
from .variables import TAKING_FROM_ITERATORS, Variables, is_library

_MOST_OBJECTS = 10_000
_MOST_MEMBERS = 1000
_UNCHANGING = frozenset(
    [type(None), bool, int, float, complex, str, bytes, torch.dtype, torch.device, nn.Parameter]
)
_PLAIN_OBJECTS = (SimpleNamespace, argparse.Namespace, UserDict, UserList, ChainMap)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_hooks_of = itemgetter(*_HOOKS)
_global_hooks_of = itemgetter(*("_global" + name for name in _HOOKS))
_OF_EVERY_MODULE = frozenset(vars(nn.Module()))
_TABLES_OF_MODULE = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")


class State:
    """The attributes, variables and random generators of some modules, at one moment."""

    def __init__(
        self, modules: list[nn.Module], variables: Variables, others: Iterable[Any] = ()
    ) -> None:
        self.is_all_torch = True
        """Whether only torch's own layers will run, which hide no state."""
        self._tensors: dict[int, KeptTensor] = {}
        self._variables = variables
        self._contents: list[tuple[Holder, Any]] = []
        self._values: list[tuple[Values, Any]] = []
        self._places_of_tensors: list[tuple[Any, Any, Any]] = []
        self._iterators: list[object] = []
        self._takes_from_iterators = False
        self._sealed: list[tuple[Any, object]] = []
        self._seen: dict[int, Any] = {id(module): module for module in modules}
        self._queue: list[tuple[Any, object]] = []

        self._visit_hooks(_global_hooks_of(vars(nn.modules.module)))
        for module in modules:
            self._visit_module(module, is_layer=True)
        for other in others:
            self._keep(other, "its input")
        for value, name in islice(self._queue, _MOST_OBJECTS + 10 * len(modules)):
            self._visit(value, name)
        if not self.is_all_torch:
            self._values += [(holder, holder.read()) for holder in holders_of_the_process()]
        variables.forget_unused()
        self._visited = set(self._seen) if self._sealed else set()
        del self._seen, self._queue

    def copies(self) -> list[Tensor]:
        return [kept.copy for kept in self._tensors.values() if kept.copy is not None]

    def is_idle(self) -> bool:
        """Whether nothing has changed since that moment, and a run would change nothing."""
        if not self.is_all_torch or self._tensors or self._values or self._sealed:
            return False
        return all(holder.holds(contents) for holder, contents in self._contents)

    def check_iterators(self, owner: str) -> None:
        if self._iterators and self._takes_from_iterators:
            raise TypeError(
                f"{owner} holds an iterator ({self._iterators[0]}), which cannot be turned back "
                "to run the layer again; keep a list and a position instead"
            )

    @contextmanager
    def watching(self, owner: str) -> Iterator[None]:
        """Refuses a run that changes what cannot be turned back. A first run may fill caches."""
        marks = [mark_of(value, self._visited) for value, _ in self._sealed]
        yield
        for (value, name), mark in zip(self._sealed, marks):
            if mark_of(value, self._visited) != mark:
                raise TypeError(
                    f"{owner} changes an object of type {type(value).__name__} ({name}), which "
                    "cannot be turned back to run the layer again; keep its state in attributes"
                )

    def settle(self, owner: str) -> None:
        """After the first run, lets go of the copies that the next will not need."""
        self._values = [(holder, old) for holder, old in self._values if not holder.holds(old)]
        for tensor in self._tensors.values():
            if tensor.is_lost():
                raise RuntimeError(
                    f"{owner} writes in place to a tensor ({tensor.name}) that is too large to "
                    "copy at each step; register it as a buffer, or assign a new tensor"
                )
            tensor.drop_needless_copy()

    @contextmanager
    def turned_back(self) -> Iterator[None]:
        """Inside, all is as it was at that moment. What is changed inside leaves no trace."""
        holders = [*self._contents, *self._values]
        present = [(holder, holder.read()) for holder, _ in holders]
        try:
            self._lend_tensors()
            _put_back(holders)
            yield
        finally:
            _put_back(present)
            for contents, key, _ in self._places_of_tensors:
                contents[key] = None

    def _lend_tensors(self) -> None:
        with torch.enable_grad():
            stand_ins = {id(kept): kept.stand_in() for kept in self._tensors.values()}

        def lent(value: Any) -> Any:
            if isinstance(value, _KeptTuple):
                return tuple.__new__(value.kind, map(lent, value.members))
            return stand_ins.get(id(value), value)

        for contents, key, kept in self._places_of_tensors:
            contents[key] = lent(kept)

    def _keep(self, value: Any, name: object) -> Any:
        """Returns the value, or what stands for it until it is needed."""
        if type(value) in _UNCHANGING:
            return value
        if isinstance(value, Tensor):
            if id(value) not in self._tensors and can_be_kept(value):
                self._seen[id(value)] = value
                self._tensors[id(value)] = KeptTensor(value, name)
            return self._tensors.get(id(value), value)
        if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
            if len(value) > _MOST_MEMBERS or _UNCHANGING.issuperset(map(type, value)):
                return value
            members = [self._keep(member, name) for member in value]
            has_tensors = any(kept is not member for kept, member in zip(members, value))
            return _KeptTuple(type(value), members) if has_tensors else value
        if id(value) not in self._seen:
            self._seen[id(value)] = value
            self._queue.append((value, name))
        return value

    def _add(self, holder: Holder, name: object, skipped: frozenset[str] = frozenset()) -> None:
        contents = holder.read()
        self._contents.append((holder, contents))
        keys: Iterable[Any]
        if isinstance(contents, list):
            keys = range(len(contents))[-_MOST_MEMBERS:]
        else:
            keys = contents.keys() - skipped if skipped else list(contents)[-_MOST_MEMBERS:]
        for key in keys:
            value = contents[key]
            if type(value) in _UNCHANGING:
                continue
            is_named = isinstance(key, str) and key != "cell_contents"
            if (kept := self._keep(value, key if is_named else name)) is not value:
                contents[key] = None
                self._places_of_tensors.append((contents, key, kept))

    def _visit_module(self, module: nn.Module, is_layer: bool) -> None:
        attributes = vars(module)
        self._add(Table(attributes), "an attribute", _OF_EVERY_MODULE)
        if not is_layer:
            self._keep(module._buffers, "a buffer")
        hooks = _hooks_of(attributes)
        if type(module).__module__.startswith("torch.nn.") and not any(hooks):
            return
        self._visit_hooks(hooks)
        self._visit_code(type(module))
        self._visit_insides(module, type(module).__name__)
        # A forward may register a buffer or make a layer. The replay sees to those that exist.
        for table in _TABLES_OF_MODULE if is_layer else ():
            if holder := holder_of_members(attributes.get(table)):
                self._contents.append((holder, holder.read()))

    def _visit_hooks(self, tables: Iterable[dict[int, Any]]) -> None:
        for table in filter(None, tables):
            self.is_all_torch = False
            self._keep(table, "a hook")

    def _visit_code(self, code: type | FunctionType) -> None:
        self.is_all_torch = False
        reach = self._variables.of(code)
        self._takes_from_iterators |= reach.takes_from_iterators
        for holder in reach.holders:
            if id(holder) in self._seen:
                continue
            self._seen[id(holder)] = holder
            if isinstance(holder, ClassAttributes):
                self._add(holder, "a class attribute", _methods_of(holder.target))
            else:
                self._add(holder, "a variable of a closure")

    def _visit(self, value: Any, name: object) -> None:
        if isinstance(value, nn.Module):
            self._visit_module(value, is_layer=False)
        elif isinstance(value, (type, FunctionType)):
            if value.__module__ != "torch.nn.functional":
                self._visit_code(value)
        elif isinstance(value, (MethodType, BuiltinMethodType, MethodWrapperType)):
            self._takes_from_iterators |= getattr(value, "__name__", "") in TAKING_FROM_ITERATORS
            self._keep((value.__self__, getattr(value, "__func__", None)), name)
        elif isinstance(value, partial):
            self._keep((value.func, value.args, value.keywords), name)
        elif isinstance(value, weakref.ref):
            self._keep(value(), name)
        elif isinstance(value, threading.local):
            self._keep(value.__dict__, name)
        else:
            self._visit_object(value, name)

    def _visit_object(self, value: Any, name: object) -> None:
        kind = type(value)
        if holder := holder_of_members(value):
            self._add(holder, name)
        is_own = not is_library(kind.__module__)
        if is_own:
            self._visit_code(kind)
        elif not holder and callable(value):
            self.is_all_torch = False
        is_open = self._visit_insides(value, name) or holder
        if (is_own or isinstance(value, _PLAIN_OBJECTS)) and kind.__dictoffset__:
            self._keep(object.__getattribute__(value, "__dict__"), name)
            return
        if hasattr(kind, "__next__") and not isinstance(value, io.IOBase):
            self._iterators.append(name)
        if not is_open and is_watched(value):
            self._sealed.append((value, name))

    def _visit_insides(self, value: Any, name: object) -> bool:
        """Returns whether it has any that can be turned back."""
        if generator := holder_of_values(value):
            self._values.append((generator, generator.read()))
        slots = [
            slot
            for base in type(value).__mro__
            if vars(base).get("__slots__") and not is_library(base.__module__)
            for slot, member in vars(base).items()
            if isinstance(member, MemberDescriptorType)
        ]
        if slots:
            self._add(Attributes(value, slots), name)
        return bool(generator or slots)


class _KeptTuple:
    def __init__(self, kind: type[Any], members: list[Any]) -> None:
        self.kind, self.members = kind, members


def _put_back(holders: Iterable[tuple[Holder, Any]]) -> None:
    for holder, contents in holders:
        if not holder.holds(contents):
            holder.write(contents)


def _methods_of(kind: type) -> frozenset[str]:
    """`Variables` has been through these already."""
    methods = (FunctionType, staticmethod, classmethod, property)
    members = vars(kind).items()
    return frozenset(n for n, member in members if n[:2] == "__" or isinstance(member, methods))
