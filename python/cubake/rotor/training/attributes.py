"""The plain attributes that the caller has changed since a model was planned.

Any of them may be a switch whose name rotor does not know, so a new value is measured.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from itertools import repeat
from operator import is_

from torch import nn

from .switches import with_configs

_PLAIN = (bool, int, float, str, type(None))
_MOST_VALUES = 4
"""An attribute that gets this many new values counts as a counter, and is not measured again."""

_Name = tuple[str, str]
Changes = frozenset[tuple[_Name, object]]


class Values:
    """The attributes of a model's modules and of their `config` objects, as they are now."""

    def __init__(self, modules: list[tuple[str, nn.Module]], left_out: Container[_Name]) -> None:
        owners = with_configs(modules)
        found = {
            (path, name): owner
            for path, owner in owners
            for name, value in vars(owner).items()
            if type(value) in _PLAIN and name != "training" and (path, name) not in left_out
        }
        self.by_name = {name: vars(owner)[name[1]] for name, owner in found.items()}
        self._owners, self._names = [*found.values()], [name for _, name in found]
        self._all_owners = [owner for _, owner in owners]
        self._counts = self._count()

    def _count(self) -> list[int]:
        """A new attribute may hide one of the class."""
        return [*map(len, map(vars, self._all_owners))]

    def are_unchanged(self) -> bool:
        """The GPU is idle at the start of a step, so every loop here runs in C."""
        values = map(getattr, self._owners, self._names, repeat(None))
        return all(map(is_, values, self.by_name.values())) and self._count() == self._counts


class Attributes:
    """Follows a model's attributes from step to step.

    One that turns out to be state counts with the last value that it had while it was watched.
    """

    def __init__(self, model: nn.Module, only_layers: bool = False) -> None:
        self._first = 1 if only_layers else 0
        self._state: set[_Name] = set()
        self._planned = self._last = self.values(model).by_name
        self._seen: defaultdict[_Name, set[object]] = defaultdict(set)

    def values(self, model: nn.Module) -> Values:
        return Values([*model.named_modules()][self._first :], self._state)

    def changes(self, model: nn.Module) -> Changes:
        now = self.values(model).by_name
        for name, value in now.items() - self._planned.items():
            self._seen[name].add(value)
            if len(self._seen[name]) == _MOST_VALUES:
                self._state.add(name)
        self._last = now | {name: self._last[name] for name in self._state & self._last.keys()}
        return frozenset(self._last.items() ^ self._planned.items())

    def note_state(self, model: nn.Module) -> None:
        """Call it after a forward. An attribute that the forward has changed is state."""
        self._state.update(
            name for name, _ in self.values(model).by_name.items() ^ self._last.items()
        )
