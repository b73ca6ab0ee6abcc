"""Objects that cannot be turned back, such as iterators. They are watched for a change instead."""

from __future__ import annotations

import ctypes
import gc
import io
import os
from collections.abc import Container
from contextlib import suppress
from types import CodeType, FrameType, GeneratorType
from typing import Any

from torch import Tensor, nn

from .variables import is_code

_MOST_OBJECTS = 200
_VALUES = (type(None), int, float, complex, str, bytes)
_CONTAINERS = (dict, list, tuple, set, frozenset, FrameType)
# Logs and what threads share change without the layer, or without effect on it.
_IGNORED_PACKAGES = ("logging", "queue", "_queue", "threading", "multiprocessing", "weakref")
# Their functions keep only caches.
_PACKAGES_OF_FUNCTIONS = ("torch", "numpy", "functools", "builtins")


def is_watched(value: Any) -> bool:
    if is_code(value) or isinstance(value, (nn.Module, CodeType)) or value is os.environ:
        return False
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    if package in _IGNORED_PACKAGES or (callable(value) and package in _PACKAGES_OF_FUNCTIONS):
        return False
    # A lock, a timer or an autocast notes each use, and is as good as before afterwards.
    return isinstance(value, io.IOBase) or not hasattr(kind, "__enter__")


def mark_of(start: Any, turned_back: Container[int]) -> list[object]:
    """Differs when the object has changed, or something in it whose id is not in `turned_back`."""
    mark: list[object] = []
    queue, seen = [start], {id(start)}
    for value in queue:
        if isinstance(value, _VALUES):
            mark.append(value)
        elif isinstance(value, Tensor):
            mark.append(value.is_inference() or value._version)
        elif isinstance(value, io.IOBase):
            with suppress(OSError, ValueError):
                mark.append(value.writable() or value.tell())
        elif is_watched(value) and not (isinstance(value, dict) and "__builtins__" in value):
            mark.append(_fields_of(value))
            for member in gc.get_referents(value)[: _MOST_OBJECTS - len(queue)]:
                if id(member) not in seen and id(member) not in turned_back:
                    seen.add(id(member))
                    queue.append(member)
    return mark


def _fields_of(value: Any) -> object:
    """A type written in C shows its position in no other way than by the bytes of its struct."""
    if isinstance(value, GeneratorType):
        return value.gi_frame and value.gi_frame.f_lasti
    if isinstance(value, _CONTAINERS):
        return None
    header = object.__basicsize__
    return ctypes.string_at(id(value) + header, type(value).__basicsize__ - header)
