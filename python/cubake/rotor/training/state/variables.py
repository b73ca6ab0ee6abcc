"""Finds the globals, closures and class attributes that a layer's code can reach."""

from __future__ import annotations

import dis
import os
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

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


class Reach(NamedTuple):
    holders: list[Holder]
    takes_from_iterators: bool


class Variables:
    """Remembers what it found, because reading code is slow. A copy of it starts empty."""

    def __init__(self) -> None:
        self._known: dict[object, Reach] = {}
        self._used: dict[object, Reach] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Variables, ()

    def forget_unused(self) -> None:
        self._known, self._used = self._used, {}

    def of(self, code: type | FunctionType) -> Reach:
        reach = self._used[code] = self._known.get(code) or _search(code)
        return reach


def _search(start: type | FunctionType) -> Reach:
    holders: list[Holder] = []
    names_used: set[str] = set()
    queue: list[Any] = [start]
    seen: set[int] = set()
    for item in queue:
        if id(item) in seen or len(seen) > _MOST_FUNCTIONS:
            continue
        seen.add(id(item))
        if isinstance(item, type):
            if not is_library(item.__module__):
                holders.append(ClassAttributes(item))
                members = (member for name, member in vars(item).items() if name != "__init__")
                queue += [*item.__bases__, *filter(None, map(_code_in, members))]
        elif not is_library(item.__globals__.get("__name__")):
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
    instructions = list(_instructions_of(function.__code__))
    names = {i.argval for i in instructions if i.opcode in dis.hasname}
    names_used |= names
    scope = function.__globals__
    written = {i.argval for i in instructions if i.opname == "STORE_GLOBAL"}
    read = {i.argval for i in instructions if i.opname == "LOAD_GLOBAL"} & scope.keys()
    for name in read | written:
        yield Names(scope, [name])
        value = scope.get(name)
        # As in `settings.step += 1`.
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            yield from (Names(vars(value), [inner]) for inner in names & vars(value).keys())
    yield from (Attributes(cell, ["cell_contents"]) for cell in function.__closure__ or ())
    if function.__defaults__ or function.__kwdefaults__:
        yield Attributes(function, ["__defaults__", "__kwdefaults__"])
    if vars(function):
        yield Table(vars(function))


def _instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions_of(constant)
