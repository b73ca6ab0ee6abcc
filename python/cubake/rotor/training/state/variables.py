"""Finds the globals, closures and class attributes that a layer's code can reach."""

from __future__ import annotations

import dis
import os
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable, NamedTuple

from .holders import Attributes, ClassAttributes, Holder, Names, Table

TAKING_FROM_ITERATORS = frozenset(["next", "__next__", "send", "islice"])
_MOST_FUNCTIONS = 500
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


@cache
def is_library(module: str | None) -> bool:
    """Whether it is part of Python, torch or NumPy, whose insides are never turned back."""
    package = str(module).partition(".")[0]
    if package in ("torch", "numpy", "cubake", *sys.builtin_module_names):
        return True
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return path.startswith(_STANDARD_LIBRARY) and "-packages" not in path


def is_installed(module: str | None) -> bool:
    """Whether it is part of Python or of any installed package."""
    package = sys.modules.get(str(module).partition(".")[0])
    return is_library(module) or "-packages" in (getattr(package, "__file__", None) or "")


class Reach(NamedTuple):
    holders: list[Holder]
    takes_from_iterators: bool


class Variables:
    """Remembers what it found, because reading code is slow. A copy of it starts empty."""

    def __init__(self, is_closed: Callable[[str | None], bool] = is_library) -> None:
        """The code of a module for which `is_closed` is true is not read."""
        self._is_closed = is_closed
        self._known: dict[object, Reach] = {}
        self._used: dict[object, Reach] = {}

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Variables, (self._is_closed,)

    def forget_unused(self) -> None:
        self._known, self._used = self._used, {}

    def of(self, code: type | FunctionType) -> Reach:
        reach = self._used[code] = self._known.get(code) or _search(code, self._is_closed)
        return reach


def _search(start: type | FunctionType, is_closed: Callable[[str | None], bool]) -> Reach:
    holders: list[Holder] = []
    names_used: set[str] = set()
    queue: list[Any] = [start]
    seen: set[int] = set()
    for item in queue:
        if id(item) in seen or len(seen) > _MOST_FUNCTIONS:
            continue
        seen.add(id(item))
        if isinstance(item, type):
            if not is_closed(item.__module__):
                holders.append(ClassAttributes(item))
                members = (member for name, member in vars(item).items() if name != "__init__")
                queue += [*item.__bases__, *filter(None, map(_code_in, members))]
        elif not is_closed(item.__globals__.get("__name__")):
            for holder in _variables_in(item, names_used):
                values = holder.read().values()
                queue += filter(None, map(_code_in, values))
                if not all(map(is_code, values)):
                    holders.append(holder)
        elif wrapped := _code_in(vars(item).get("__wrapped__")):  # As under torch.no_grad().
            queue.append(wrapped)
    return Reach(holders, not names_used.isdisjoint(TAKING_FROM_ITERATORS))


def is_code(value: Any) -> bool:
    return isinstance(value, (type, FunctionType, ModuleType))


def _code_in(member: Any) -> type | FunctionType | None:
    if isinstance(member, (staticmethod, classmethod)):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    return member if isinstance(member, (type, FunctionType)) else None


def _variables_in(function: FunctionType, names_used: set[str]) -> Iterator[Holder]:
    names, written, read = _names_in(function.__code__)
    names_used |= names
    scope = function.__globals__
    for name in (scope.keys() & read) | written:
        yield Names(scope, [name])
        value = scope.get(name)
        # As in `settings.step += 1`.
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            yield from (Names(vars(value), [inner]) for inner in vars(value).keys() & names)
    yield from (Attributes(cell, ["cell_contents"]) for cell in function.__closure__ or ())
    if function.__defaults__ or function.__kwdefaults__:
        yield Attributes(function, ["__defaults__", "__kwdefaults__"])
    if vars(function):
        yield Table(vars(function))


@lru_cache(maxsize=10_000)
def _names_in(code: CodeType) -> tuple[set[str], set[str], set[str]]:
    """All names that it uses, the globals that it writes, and those that it reads."""
    instructions = list(_instructions_of(code))
    return (
        {i.argval for i in instructions if i.opcode in dis.hasname},
        {i.argval for i in instructions if i.opname == "STORE_GLOBAL"},
        {i.argval for i in instructions if i.opname == "LOAD_GLOBAL"},
    )


def _instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions_of(constant)
