"""One training step under a plan.

The forward builds the ordinary autograd graph, but stages that the plan does not keep leave empty
places where their saved tensors would be. When the backward reaches such a stage, the plan's next
forwards run and fill them. So autograd itself does every `B`, with its usual hooks and options.
"""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from ..plan import FORWARDS, Plan, parse_operation
from .compiling import uncompiled
from .fingerprint import Fingerprint, differs_message
from .replay import Replay, autocast_types, like_a_forward, saving_nothing
from .stage import Stage
from .values import Checkpoint, tensors_in

Forwards = list[tuple[str, int]]


def forwards_by_backward(plan: Plan) -> list[tuple[int, Forwards]]:
    """Each unbroken run of forwards, after the number of the loss or backward that follows it."""
    runs: list[tuple[int, Forwards]] = []
    forwards: Forwards = []
    for kind, stage in map(parse_operation, plan.operations):
        if kind in FORWARDS:
            forwards.append((kind, stage))
        elif forwards:
            runs.append((stage, forwards))
            forwards = []
    return runs


class _Place:
    """Stands for one saved tensor. The graph owns it, and frees it as it would the tensor."""

    __slots__ = ("__weakref__", "tensor", "version")

    def __init__(self) -> None:
        self.tensor: Tensor | None = None
        self.version = 0


class _RecordComplete(Exception):
    """Ends a forward whose output nobody needs, once it has saved its last tensor."""


class Step:
    """Lives as long as the graph. It holds nothing that has a history, so it makes no cycle."""

    def __init__(
        self, stages: Sequence[Stage], runs: Sequence[tuple[int, Forwards]], device: torch.device
    ) -> None:
        self._stages, self._device = stages, device
        self._autocast = autocast_types(device)
        self._first_run, self._runs = runs[0][1], deque(runs[1:])
        self._checkpoints: dict[int, Checkpoint] = {}
        self._replays: dict[int, Replay] = {}
        self._places: dict[int, list[tuple[weakref.ref[_Place], object]]] = {}
        self._verdicts: list[tuple[int, Tensor]] = []
        self._failure = ""

    def forward(self, value: Any) -> Any:
        waiting = {backward for backward, _ in self._runs}
        for kind, i in self._first_run:
            if kind == "Fall":
                value = self._stages[i](value)
                continue
            if kind == "Fck":
                self._checkpoints[i] = Checkpoint(value)
            self._replays[i], self._places[i] = Replay(self._stages[i], value, self._device), []
            with saved_tensors_hooks(partial(self._leave_place, i), partial(self._read_place, i)):
                value = self._replays[i].first(value)
            if i in waiting:
                self._recompute_before_backward_of(i, value)
        # No backward comes to frozen first stages: do not wait for one with their inputs in hand.
        while self._runs and not any(self._places[i] for _, i in self._runs[-1][1]):
            self._runs.pop()
        self._release_if_done()
        return value

    def _recompute_before_backward_of(self, i: int, output: Any) -> None:
        # The first read of a place would be too late: by then the backward has taken memory.
        for tensor in tensors_in(output):
            if tensor.grad_fn is not None:
                tensor.grad_fn.register_prehook(lambda _: self._advance_to(i))

    def _leave_place(self, i: int, tensor: Tensor) -> _Place:
        if fingerprint := self._replays[i].fingerprint:
            fingerprint.add_saved(tensor)
        place = _Place()
        self._places[i].append((weakref.ref(place), (tensor.shape, tensor.dtype)))
        return place

    def _read_place(self, i: int, place: _Place) -> Tensor:
        if self._failure:
            raise RuntimeError(self._failure)
        if place.tensor is None:
            self._advance_to(i)
        if place.tensor is None:
            raise RuntimeError(f"the recomputation of {self._stages[i].name} failed earlier")
        if place.tensor._version != place.version:
            raise RuntimeError(
                f"a tensor that the backward of {self._stages[i].name} needs "
                "has been modified by an inplace operation"
            )
        return place.tensor

    @uncompiled
    def _advance_to(self, i: int) -> None:
        """Runs every forward that the plan has before `B i`."""
        try:
            while self._runs and self._runs[0][0] >= i:
                with like_a_forward(self._device, self._autocast):
                    self._run(self._runs.popleft()[1])
        except BaseException:
            self._runs.clear()
            self._verdicts.clear()
            raise
        finally:
            self._release_if_done()
        if self._verdicts and torch._C._current_graph_task_id() == -1:
            self._check_verdicts()
        elif self._verdicts:  # At the end of the backward, so that the host waits for a GPU once.
            torch.autograd.Variable._execution_engine.queue_callback(self._check_verdicts)

    def _check_verdicts(self) -> None:
        verdicts, self._verdicts = self._verdicts, []
        on_gpu = [verdict for _, verdict in verdicts if not verdict.is_cpu]
        on_host = [verdict for _, verdict in verdicts if verdict.is_cpu]
        if not any(group and torch.stack(group).any() for group in (on_host, on_gpu)):
            return
        self._failure = next(differs_message(self._stages[i].name) for i, bad in verdicts if bad)
        raise RuntimeError(self._failure)

    def _run(self, forwards: Forwards) -> None:
        for kind, i in forwards:
            # Only Fck runs from the same input again. A record holds its input through its places.
            source = self._checkpoints[i] if kind == "Fck" else self._checkpoints.pop(i)
            first, is_last = self._replays[i].fingerprint, i == forwards[-1][1]
            if kind == "Fall" and is_last and not self._places[i]:
                continue
            again = first and Fingerprint()
            with self._replays[i].again():
                if kind == "Fall":
                    output = self._record(i, source, again, whole=bool(again) or not is_last)
                else:
                    with saving_nothing():
                        output = self._stages[i](source.restore())
            if first and again:
                again.add_output(output)
                self._verdicts += [(i, verdict) for verdict in again.differs_from(first)]
            if kind != "Fall" or not is_last:
                self._checkpoints[i + 1] = Checkpoint(output)
            del output

    def _record(
        self, i: int, source: Checkpoint, fingerprint: Fingerprint | None, whole: bool
    ) -> Any:
        unfilled = deque(self._places[i])
        differs = (
            f"{self._stages[i].name} saved other tensors when it ran again, so it cannot be "
            "recomputed; it depends on something that cannot be turned back"
        )

        previous: tuple[object, bool] = (None, True)
        stopped = False

        def fill(tensor: Tensor) -> None:
            nonlocal previous, stopped
            if not unfilled or unfilled[0][1] != (tensor.shape, tensor.dtype):
                raise RuntimeError(differs)
            if fingerprint:
                fingerprint.add_saved(tensor)
            if (place := unfilled.popleft()[0]()) is not None:
                place.tensor, place.version = tensor.detach(), tensor._version
            # An operator saves its arguments before it runs. One without a gradient, beside one of
            # its shape, may be a tensor that the operator has yet to write, as RReLU's noise is.
            unwritten = previous[0] == tensor.shape and not (previous[1] and tensor.requires_grad)
            previous = tensor.shape, tensor.requires_grad
            if not unfilled and not whole and not unwritten:
                stopped = True
                raise _RecordComplete

        output = None
        try:
            with saved_tensors_hooks(fill, saving_nothing().unpack_hook):
                output = self._stages[i](source.restore())
        except Exception:  # TorchScript turns _RecordComplete into a RuntimeError.
            if not stopped:
                raise
        if unfilled:
            raise RuntimeError(differs)
        return output

    def _release_if_done(self) -> None:
        # The caller's loss keeps the graph, and so this object, until the next step has run.
        if not self._runs:
            self._checkpoints.clear()
            self._replays.clear()
