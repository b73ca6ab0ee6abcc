"""The switches that change the memory of a step and no layer, such as the kind of attention.

A model's are known by their names. Other attributes may be state that changes in every step, and
the model would then be measured in every step.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from operator import is_

import torch
from torch import nn

_CHOICE = re.compile("use_cache|attn|attention|flash|sdpa|implementation|output_hidden_states")
_DROPOUT, _HEADS = re.compile("dropout|pdrop|^p$"), re.compile("heads?$")
_KERNELS = ("flash_sdp", "mem_efficient_sdp", "math_sdp", "cudnn_sdp")


@lru_cache(maxsize=4096)
def _may_be_switch(name: str) -> bool:
    return any(pattern.search(name) for pattern in (_CHOICE, _DROPOUT, _HEADS))


def is_switch(name: str, value: object) -> bool:
    if value is None or isinstance(value, (bool, str)):
        return bool(_CHOICE.search(name))
    if isinstance(value, int) and _HEADS.search(name):
        return True
    return isinstance(value, (int, float)) and bool(_DROPOUT.search(name))


def with_configs(modules: Sequence[tuple[str, nn.Module]]) -> list[tuple[str, object]]:
    """The modules and their `config` objects, each once and with its path."""
    configs = [(f"{path}.config", vars(module).get("config")) for path, module in modules]
    return [*{id(o): (p, o) for p, o in [*modules, *configs] if hasattr(o, "__dict__")}.values()]


def _kernels_off() -> list[str]:
    """`sdpa_kernel` chooses the kind of attention for all models."""
    return [name for name in _KERNELS if not getattr(torch.backends.cuda, f"{name}_enabled")()]


class Switches:
    """Those of the modules, of their `config` objects and of torch, as they are now."""

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        found = [
            (owner, name)
            for _, owner in with_configs([("", module) for module in modules])
            for name in filter(_may_be_switch, vars(owner))
            if is_switch(name, vars(owner)[name])
        ]
        self._owners, self._names = [owner for owner, _ in found], [name for _, name in found]
        self._values = [vars(owner)[name] for owner, name in found]
        self._kernels_off = _kernels_off()

    def are_unchanged(self) -> bool:
        values = map(getattr, self._owners, self._names, repeat(None))
        return all(map(is_, values, self._values)) and self._kernels_off == _kernels_off()

    def words(self) -> list[str]:
        """Any rate of dropout takes the same memory, so only a rate of 0 is named."""
        counts = Counter(f"{name}=False" for name in self._kernels_off)
        for name, value in zip(self._names, self._values):
            if isinstance(value, (bool, str)) or (value is not None and _HEADS.search(name)):
                counts[f"{name}={value!r}"] += 1
            elif value == 0:
                counts[f"{name}=0"] += 1
        return sorted(f"{word} ({n} times)" if n > 1 else word for word, n in counts.items())
