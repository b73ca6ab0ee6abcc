"""Plans, and the simulator that makes them. It shares nothing with the solver that it checks."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from .chain import Chain

FORWARDS = ("Fnone", "Fck", "Fall")


@dataclass(frozen=True)
class Plan:
    time: float
    """Of one training step."""
    peak: int
    """Bytes, from the unrounded sizes."""
    operations: tuple[str, ...] = field(repr=False)
    """Such as `Fck 0`, `Fnone 1`, `Fall 2`, `Loss 3`, `B 2`."""
    choices: tuple[int | None, ...] = field(default=(), repr=False)
    """If blocks keep only a part: for each, an index into its `choices`, or None for all of it."""


def parse_operation(operation: str) -> tuple[str, int]:
    words = operation.split() if isinstance(operation, str) else []
    if len(words) != 2 or words[0] not in (*FORWARDS, "Loss", "B") or not words[1].isdecimal():
        raise ValueError("expected Fnone, Fck, Fall, Loss or B, and a stage number")
    return words[0], int(words[1])


def simulate(chain: Chain, operations: Iterable[str]) -> Plan:
    """Plays the operations. Raises ValueError unless they are one whole training step."""
    operations = tuple(operations)
    memory = _Memory(chain)
    times = []
    for position, operation in enumerate(operations):
        try:
            kind, stage = parse_operation(operation)
            times.append(memory.play(kind, stage))
        except ValueError as error:
            raise ValueError(f"operation {position}, {operation!r}: {error}") from None
    if memory.gradient != 0:
        raise ValueError("the operations end before 'B 0'")
    if memory.activations or memory.records:
        left = min(*memory.activations, *memory.records, len(chain))
        raise ValueError(f"activation {left} is still in memory at the end")
    return Plan(math.fsum(times), memory.peak, operations)


def keep_everything(chain: Chain) -> Plan:
    """Ordinary training."""
    stages = range(len(chain))
    forward, backward = [f"Fall {i}" for i in stages], [f"B {i}" for i in reversed(stages)]
    return simulate(chain, [*forward, f"Loss {len(chain)}", *backward])


class _Memory:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.activations = {0}
        self.records: set[int] = set()
        self.gradient: int | None = None
        self.resident = self.peak = chain.x[0]

    def play(self, kind: str, i: int) -> float:
        if i > len(self.chain) or (kind == "Loss") != (i == len(self.chain)):
            raise ValueError(f"the stages are 0 to {len(self.chain) - 1}, then the loss")
        if i not in self.activations and i not in self.records:
            raise ValueError("its input is not in memory")
        if kind in FORWARDS:
            self._forward(kind, i)
            return self.chain.ftime[i]
        self._backward(kind, i)
        return self.chain.btime[i]

    def _forward(self, kind: str, i: int) -> None:
        if i + 1 in self.activations or i + 1 in self.records:
            raise ValueError("its output is already in memory")
        if kind == "Fnone" and i not in self.activations:
            raise ValueError("it cannot free an input that is part of a record")
        (self.records if kind == "Fall" else self.activations).add(i + 1)
        self.resident += (self.chain.xbar if kind == "Fall" else self.chain.x)[i + 1]
        self.peak = max(self.peak, self.resident + self.chain.ftmp[i])
        if kind == "Fnone":
            self._free_activation(i)

    def _backward(self, kind: str, i: int) -> None:
        self.peak = max(self.peak, self.resident + self.chain.btmp[i])
        if kind == "Loss":
            if self.gradient is not None:
                raise ValueError("the loss has already run")
        else:
            if self.gradient != i + 1:
                raise ValueError("the gradient of its output is not in memory")
            if i + 1 not in self.records:
                raise ValueError("its record is not in memory")
            self.records.remove(i + 1)
            self.resident -= self.chain.xbar[i + 1] + self.chain.x[i + 1]
        self.gradient = i
        self.resident += self.chain.x[i]
        self._free_activation(i)

    def _free_activation(self, i: int) -> None:
        if i in self.activations:
            self.activations.remove(i)
            self.resident -= self.chain.x[i]
