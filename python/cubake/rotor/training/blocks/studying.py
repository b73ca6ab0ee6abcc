"""Records every block once, checks that its tape tells the truth, and finds its choices."""

from __future__ import annotations

from collections.abc import Container, Hashable
from typing import Any, Callable, NamedTuple, NoReturn

import torch
from torch import Tensor, UntypedStorage

from ..fingerprint import checksum
from ..meters import worst_case
from ..timing import times_between
from .cuts import best_cuts
from .recording import Recorder
from .step import Follower, Layout
from .tape import Operation, Place, Tape, Value, steps_for


class Option(NamedTuple):
    kept: tuple[str, ...]
    size: int
    """Of what it keeps, without the block's output."""
    time: float
    peak: int
    """While it recomputes the rest, with what it has kept."""


class Findings(NamedTuple):
    passed: tuple[str, ...]
    pinned: tuple[str, ...]
    output: int
    """The bytes of `passed`."""
    record: int
    """The bytes that the block saves beyond those, when it is kept whole."""
    time: float
    passing_peak: int
    """While only `passed` is made again."""
    filling_peak: int
    """While all that is saved is made again."""
    options: list[Option]


class _Everything:
    def __contains__(self, _: object) -> bool:
        return True


class _Checker(Recorder):
    """Sums up the bytes of a value at each use, which shows a write that torch did not see."""

    def __init__(self, tape: Tape, updated: Container[UntypedStorage]) -> None:
        super().__init__(tape, (), _Everything(), updated)
        self.sums: dict[Value, Tensor] = {}

    def observe(self, value: Value, tensor: Tensor) -> None:
        self._check(value, tensor.untyped_storage())

    def check_all(self, values: list[Value]) -> None:
        for value in values:
            storage = None if value.is_overwritten else value.original()
            # FSDP may have freed a weight by now.
            if storage is not None and storage.nbytes() == value.size:
                self._check(value, storage)

    def _check(self, value: Value, storage: UntypedStorage) -> None:
        with torch._C._DisableTorchDispatch():  # Or these operators would be on the tape.
            now = checksum(storage)
            is_same = torch.equal(self.sums.setdefault(value, now), now)
        if not is_same:
            what = f"the result of {value.name.split()[0]}" if value.name else "an input"
            raise ValueError(
                f"{self.tape.name} cannot be recomputed, because {what} changes after the block "
                "has used it, or in a kernel that torch does not see; write to a copy, or register "
                "the kernel with torch.library.custom_op"
            )


class Study(Follower):
    """Keeps no activations that the next block does not need, so a large model can be studied."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._checkers: dict[int, _Checker] = {}
        self._saved: dict[int, list[Value]] = {}
        self._passed: dict[int, list[Value]] = {}
        self._times: dict[Hashable, list[float]] = {}
        self._options: dict[Hashable, list[Option]] = {}
        self._watched: list[tuple[_Checker, Value, UntypedStorage | None]] = []

    def run_block(self, i: int, forward: Callable[[], Any], inputs: Any) -> Any:
        self._check_watched()
        tape = self.new_tape(i)
        checker = self._checkers[i] = _Checker(tape, self.updated)
        if previous := self._checkers.get(i - 1):
            checker.link(previous.tape, inputs)
            for value, source in list(tape.links.items()):
                assert value.storage is not None
                if not torch.equal(checksum(value.storage), previous.sums[source]):
                    del tape.links[value]
        output = checker.record(forward, _no_backward)
        checker.check_all(list(checker.sums))
        self._saved[i] = [v for v in dict.fromkeys(tape.saved()) if v.name and not v.is_overwritten]
        self._watched = [(checker, v, v.original()) for v, _ in tape.outputs if v in self._saved[i]]
        self._passed[i - 1] = list(tape.links.values())
        if (shape := _shape_of(tape)) not in self._times:  # Like blocks get the same times.
            self._times[shape] = times_between(lambda: tape.replay(tape.targets(), {}), self.device)
        tape.release_links()
        return output

    def findings(self, i: int) -> Findings:
        """Call it while the model's output is alive: what that holds is free to keep."""
        self._check_watched()
        if i not in self._checkers:
            raise ValueError(
                f"block {self.blocks[i][0]} cannot be planned: it did not run again on the same "
                "input, or it runs under other hooks for saved tensors, such as torch's checkpoint"
            )
        tape, saved = self._checkers[i].tape, self._saved[i]
        read = {value for operation in tape.operations for value in operation.inputs}
        self._checkers[i].check_all([value for value in read if value.storage is not None])
        made = [value for operation in tape.operations for value in operation.outputs]
        pinned = {v for v in made if v.original() is not None and not v.is_overwritten}
        passed = [value for value in self._passed.get(i, ()) if value not in pinned]
        sizes = {v: 0 if v in pinned or v in passed else self._size(v) for v in made}
        shape = _shape_of(tape)
        times = dict(zip(tape.operations, self._times[shape]))
        key = shape, tuple(sizes.values()), tuple(value.name for value in saved)
        if key not in self._options:
            nanoseconds = {operation: 1 + round(time * 1e9) for operation, time in times.items()}
            self._options[key] = [
                Option(
                    tuple(sorted(value.name for value in cut.kept - pinned)),
                    cut.size,
                    cut.nanoseconds / 1e9,
                    sum(map(self._size, cut.kept - pinned))
                    + self._peak(tape.operations, saved, cut.kept | pinned),
                )
                for cut in best_cuts(nanoseconds, sizes, saved)
            ]
        return Findings(
            passed=tuple(value.name for value in passed),
            pinned=tuple(sorted(value.name for value in pinned)),
            output=sum(map(self._size, passed)),
            record=sum(sizes[value] for value in saved),
            time=sum(times.values()),
            passing_peak=self._peak(tape.operations, passed, pinned),
            filling_peak=self._peak(tape.operations, saved, pinned),
            options=self._options[key],
        )

    def _check_watched(self) -> None:
        """What follows a block may write to an output that the block has saved."""
        for checker, value, _ in self._watched:
            checker.check_all([value])
        self._watched = []

    def _size(self, value: Value) -> int:
        return worst_case(value.size, self.device)

    def _peak(
        self, operations: list[Operation], targets: list[Value], kept: Container[Value]
    ) -> int:
        level = peak = 0
        for operation, freed in steps_for(operations, targets, lambda v: not v.name or v in kept):
            level += sum(map(self._size, operation.results))
            peak = max(peak, level)
            level -= sum(self._size(v) for v in freed if v not in operation.updates.values())
        return peak


def _shape_of(tape: Tape) -> Hashable:
    return tuple(
        (step.operator, *((value.name, value.size) for value in step.inputs + step.outputs))
        for step in tape.operations
    )


def _no_backward(_: Place) -> NoReturn:
    raise AssertionError("the survey refuses a model that differentiates inside its forward")
