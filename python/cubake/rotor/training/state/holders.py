"""Each kind of object that can change, with a way to read what it holds and to put that back."""

from __future__ import annotations

import array
import os
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from operator import is_
from typing import Any, Callable

import torch

LARGEST_COPY = 16 << 20
"""Bytes of a tensor or an array. A larger one is taken for a constant."""
ABSENT = object()


class Holder:
    """`read` copies one level. Members that can change in their turn have holders of their own."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def read(self) -> Any:
        return list(self.target)

    def write(self, contents: Any) -> None:
        self.target.clear()
        (self.target.update if isinstance(self.target, set) else self.target.extend)(contents)

    def holds(self, contents: Any) -> bool:
        return _same_objects(self.target, contents)


class Table(Holder):
    """A dict. Its own methods are passed over, since a subclass may give them other meanings."""

    def read(self) -> Any:
        table = self.target
        return table.copy() if type(table) is dict else dict(self._base().items(table))

    def write(self, contents: Any) -> None:
        table, base = self.target, self._base()
        for key in base.keys(table) - contents.keys():
            base.__delitem__(table, key)
        if not all(map(is_, base.keys(table), contents)):  # Only the order needs this.
            base.clear(table)
        for key, value in contents.items():
            base.__setitem__(table, key, value)

    def holds(self, contents: Any) -> bool:
        now = self.target if type(self.target) is dict else self.read()
        return _same_objects(now.values(), contents.values()) and all(map(is_, now, contents))

    def _base(self) -> Any:
        return OrderedDict if isinstance(self.target, OrderedDict) else dict


class Names(Table):
    """Some of a module's globals."""

    def __init__(self, target: Any, names: Iterable[Any]) -> None:
        super().__init__(target)
        self.names = list(names)

    def read(self) -> Any:
        return {name: self._get(name) for name in self.names}

    def write(self, contents: Any) -> None:
        for name, now in self.read().items():
            if (wanted := contents.get(name, ABSENT)) is not now:
                self._set(name, wanted)

    def holds(self, contents: Any) -> bool:
        return _same_objects(self.read().values(), contents.values())

    def _get(self, name: Any) -> Any:
        return self.target.get(name, ABSENT)

    def _set(self, name: Any, value: Any) -> None:
        if value is ABSENT:
            del self.target[name]
        else:
            self.target[name] = value


class Attributes(Names):
    """Slots, or the content of a closure's cell."""

    def _get(self, name: Any) -> Any:
        try:
            return object.__getattribute__(self.target, name)
        except (AttributeError, ValueError):
            return ABSENT

    def _set(self, name: Any, value: Any) -> None:
        if value is ABSENT:
            object.__delattr__(self.target, name)
        else:
            object.__setattr__(self.target, name, value)


class ClassAttributes(Table):
    def read(self) -> Any:
        return vars(self.target).copy()

    def write(self, contents: Any) -> None:
        now = self.read()
        for name in now.keys() - contents.keys():
            type.__delattr__(self.target, name)
        for name, value in contents.items():
            if now.get(name, ABSENT) is not value:
                type.__setattr__(self.target, name, value)


class Values(Holder):
    """An object that gives out its state as a value: a random generator, or an array."""

    def __init__(
        self,
        read: Callable[[], Any],
        write: Callable[[Any], object],
        spelled: Callable[[Any], object] = lambda state: state,
    ) -> None:
        self._read, self._write, self._spelled = read, write, spelled

    def read(self) -> Any:
        return self._read()

    def write(self, contents: Any) -> None:
        self._write(contents)

    def holds(self, contents: Any) -> bool:
        return self._spelled(self._read()) == self._spelled(contents)


def _same_objects(some: Any, others: Any) -> bool:
    return len(some) == len(others) and all(map(is_, some, others))


def _without_arrays(state: Any) -> object:
    if isinstance(state, dict):
        return [*map(_without_arrays, state.values())]
    return state.tobytes() if hasattr(state, "tobytes") else state


def _set_environment(wanted: dict[bytes, bytes]) -> None:
    for name in os.environb.keys() - wanted.keys():
        del os.environb[name]
    os.environb.update(wanted.items() - os.environb.items())


def holders_of_the_process() -> list[Values]:
    """The environment, and the default generators of Python and NumPy."""
    # The public `copy` decodes every variable, which takes longer than a small layer.
    environment = Values(vars(os.environ)["_data"].copy, _set_environment)
    holders = [environment, Values(random.getstate, random.setstate)]
    if numpy := sys.modules.get("numpy"):
        module = numpy.random
        holders.append(Values(lambda: module.get_state(False), module.set_state, _without_arrays))
    return holders


def holder_of_members(value: Any) -> Holder | None:
    if isinstance(value, dict):
        return Table(value)
    return Holder(value) if isinstance(value, (list, set, deque)) else None


def holder_of_values(value: Any) -> Values | None:
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return Values(value.getstate, value.setstate)
    if isinstance(value, torch.Generator):
        return Values(value.get_state, value.set_state, torch.Tensor.tolist)
    if isinstance(value, (bytearray, array.array)):
        return Values(lambda: value[:], lambda old: value.__setitem__(slice(None), old))
    if isinstance(value, torch.jit.ScriptModule):
        return _numbers_of_script(value)
    if not (numpy := sys.modules.get("numpy")):
        return None
    if isinstance(value, numpy.ndarray) and value.flags.writeable and value.nbytes <= LARGEST_COPY:
        return Values(value.copy, lambda old: value.__setitem__(..., old), _without_arrays)
    if isinstance(value, numpy.random.RandomState):
        return Values(lambda: value.get_state(False), value.set_state, _without_arrays)
    if isinstance(value, (numpy.random.Generator, numpy.random.BitGenerator)):
        bits = getattr(value, "bit_generator", value)
        return Values(lambda: bits.state, lambda old: setattr(bits, "state", old), _without_arrays)
    return None


def _numbers_of_script(module: Any) -> Values:
    """TorchScript keeps attributes in C++."""
    names = []
    with suppress(AttributeError):
        kinds = module._concrete_type.get_attributes()
        names = [name for name in kinds if isinstance(getattr(module, name), (int, float))]
    return Values(
        lambda: [getattr(module, name) for name in names],
        lambda old: [module._c.setattr(name, value) for name, value in zip(names, old)],
    )
