"""How long a stage's forward and backward take in the middle of a training step."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any, Callable

import torch
from torch import Tensor

_TIMED_RUNS = 3
_CYCLES_PER_SECOND = 4e9  # Twice a GPU's clock, so that a wait is long enough.
_LONGEST_WAIT_S = 0.05


def times_of(
    forward: Callable[[], Tensor], backward: Callable[[Tensor], None], device: torch.device
) -> tuple[float, float]:
    """The best of a few runs, after one that tunes kernels and allocates workspaces."""
    backward(forward())
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.synchronize()
            launching = sum(_on_the_host(forward, backward))
            runs = [_on_the_gpu(forward, backward, launching) for _ in range(_TIMED_RUNS)]
    else:
        runs = [_on_the_host(forward, backward) for _ in range(_TIMED_RUNS)]
    return min(run[0] for run in runs), min(run[1] for run in runs)


class Clock:
    """Notes moments in the device's own order of work, without making the host wait."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._marks: list[Any] = []

    def mark(self) -> None:
        if self._device.type == "cuda":
            event = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]
            event.record(torch.cuda.current_stream(self._device))
            self._marks.append(event)
        else:
            self._marks.append(time.perf_counter())

    def intervals(self) -> list[float]:
        pairs = zip(self._marks, self._marks[1:])
        if self._device.type != "cuda":
            return [end - start for start, end in pairs]
        torch.cuda.synchronize(self._device)
        return [start.elapsed_time(end) / 1000 for start, end in pairs]


def times_between(work: Callable[[], Iterable[object]], device: torch.device) -> list[float]:
    """For each item that `work` yields, the best of a few times that it took."""
    runs, launching = [], 0.0
    for _ in range(_TIMED_RUNS):
        if device.type == "cuda":
            with torch.cuda.device(device):
                _spin(launching)
        clock, start = Clock(device), time.perf_counter()
        clock.mark()
        for _item in work():
            clock.mark()
        launching = time.perf_counter() - start
        runs.append(clock.intervals())
    return [*map(min, zip(*runs))]


def _spin(seconds: float) -> None:
    torch.cuda._sleep(int(min(seconds, _LONGEST_WAIT_S) * _CYCLES_PER_SECOND))  # type: ignore[no-untyped-call]


def _on_the_host(
    forward: Callable[[], Tensor], backward: Callable[[Tensor], None]
) -> tuple[float, float]:
    start = time.perf_counter()
    root = forward()
    middle = time.perf_counter()
    backward(root)
    return middle - start, time.perf_counter() - middle


def _on_the_gpu(
    forward: Callable[[], Tensor], backward: Callable[[Tensor], None], launching: float
) -> tuple[float, float]:
    """In training the host runs ahead of the GPU. So the GPU spins here while the work is queued;
    an idle one would wait for every launch, which doubles the time of a typical layer."""
    start, middle, end = (torch.cuda.Event(enable_timing=True) for _ in range(3))  # type: ignore[no-untyped-call]
    _spin(launching)
    start.record()
    root = forward()
    middle.record()
    backward(root)
    end.record()
    end.synchronize()
    return start.elapsed_time(middle) / 1000, middle.elapsed_time(end) / 1000
