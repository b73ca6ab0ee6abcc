"""Measures a model one stage at a time, so a model that only fits under a plan can be measured."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Callable

import torch
from torch import Tensor, nn

from ..chain import Chain
from ..profile import Profile
from .conditions import describe, device_of, shapes_of
from .meters import meter_for, storages, worst_case
from .repeating import check_repeatable
from .replay import autocast_types, copy_of, like_a_forward, replaced, saving_nothing
from .stage import Stage
from .state import State, Variables
from .survey import find_stages
from .timing import times_of
from .values import Checkpoint, check_plain, cloned, objects_in, tensors_in


def measure_layers(
    model: nn.Module, sample: Any, loss: Callable[[Any], Tensor] | None = None
) -> Profile:
    check_plain(sample, "the sample")
    if not tensors_in(sample):
        raise TypeError(f"the sample has no tensor in it; it is a {type(sample).__name__}")
    check_not_lazy(model)
    modules = list(model.modules())
    device = device_of(modules, sample)
    copies = [(m._buffers, name, copy_of(b)) for m in modules for name, b in m._buffers.items()]
    gc.collect()  # Garbage that went during a measurement would be subtracted from it.
    with like_a_forward(device, autocast_types(device)), replaced(copies), ExitStack() as undo:
        for weight in model.parameters():
            suspend_hooks(weight, undo, "_backward_hooks")
        state = State(modules[1:], Variables(), [loss, *objects_in(sample)])
        # A copy, because a slice of a data set would count as the whole set.
        value = first = Checkpoint(cloned(sample))
        with state.turned_back():
            check_repeatable(model, first, device, undo)
        stages = find_stages(model, first, state)
        undo.enter_context(state.turned_back())
        costs = []
        for stage in stages:
            cost, value = _measure_stage(stage, value, device)
            costs.append(cost)
        last = _guess_loss(value, device) if loss is None else _measure_loss(loss, value, device)
        throughout = (
            _size(first, device)
            + costs[-1].x  # The caller holds the input and the output.
            + sum(cost.lasting for cost in [*costs, last])
            + _state_size(stages, device)
            + max(cost.passing for cost in costs)
        )
    chain = Chain(
        ftime=[cost.ftime for cost in costs],
        btime=[cost.btime for cost in [*costs, last]],
        x=[throughout, *(cost.x for cost in costs)],
        xbar=[throughout, *(cost.xbar for cost in costs)],
        ftmp=[cost.ftmp for cost in costs],
        btmp=[cost.btmp for cost in [*costs, last]],
    )
    layouts = tuple(stage.layout for stage in stages)
    return Profile(chain, layouts, describe(modules, sample, device), shapes_of(sample))


def check_not_lazy(model: nn.Module) -> None:
    if any(map(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])):
        raise ValueError("the model has lazy layers; run it once before measuring it")


def suspend_hooks(weight: Tensor, undo: ExitStack, kind: str) -> None:
    """The gradients of measuring are not for them to see. Hooks added meanwhile are dropped."""
    hooks = dict(getattr(weight, kind) or {})

    def install(wanted: dict[int, Any]) -> None:
        if (table := getattr(weight, kind)) is not None:
            table.clear()
            table.update(wanted)

    install({})
    undo.callback(install, hooks)


@dataclass
class _Cost:
    """A stage's entries in the chain; x and xbar are of its output."""

    ftime: float = 0
    btime: float = 0
    x: int = 0
    xbar: int = 0
    ftmp: int = 0
    btmp: int = 0
    lasting: int = 0
    """What no plan can free before the step ends."""
    passing: int = 0
    """Copies of plain attributes that are dropped after the stage's first run."""


def _measure_stage(
    stage: Stage, source: Checkpoint, device: torch.device
) -> tuple[_Cost, Checkpoint]:
    cost = _Cost()
    wanted = [tensor for tensor in [*source.tensors, *stage.parameters()] if tensor.requires_grad]
    state = stage.state(source.restore())

    def run() -> Any:
        with state.turned_back():
            return stage(source.restore())

    # Times first: the first runs tune kernels and allocate workspaces that stay.
    cost.ftime, cost.btime = _times(lambda: Seed.of(run()), wanted, device)

    meter = meter_for(device)
    with state.turned_back(), meter:
        value = stage(source.restore())
        cost.x = _size(Checkpoint(value), device)
        cost.xbar = max(cost.x, meter.level())
        cost.ftmp = max(0, meter.peak() - cost.xbar)
        root = Seed.of(value)
        del value
        meter.reset_peak()
        _backward(root, wanted, device)
        cost.btmp = max(0, meter.peak() - cost.xbar - cost.x)
        del root

    meter = meter_for(device)
    with meter, saving_nothing():  # This run leaves its state, for the later stages to read.
        value = stage(source.restore())
        output = Checkpoint(value)
        cost.ftmp = max(cost.ftmp, meter.peak() - cost.x)
        with_graph = meter.level()
        del value
        # Tensors that a custom function keeps as attributes, where no hook can drop them.
        cost.lasting = max(0, with_graph - meter.level())
    copied = _dense_size(state.copies(), device)
    state.settle(stage.name)
    kept = _dense_size(state.copies(), device)
    cost.lasting += 2 * kept
    cost.passing = copied - kept
    return cost, output


def _measure_loss(loss: Callable[[Any], Tensor], output: Checkpoint, device: torch.device) -> _Cost:
    wanted = [tensor for tensor in output.tensors if tensor.requires_grad]
    cost = _Cost(btime=sum(_times(lambda: loss(output.restore()), wanted, device)))
    meter = meter_for(device)
    with meter:
        root = loss(output.restore())
        _backward(root, wanted, device)
        cost.lasting = max(0, meter.level()) + worst_case(root.element_size(), device)
        # Here the chain counts the output twice: as the loss's input, and as the caller's.
        cost.btmp = max(0, meter.peak() - _size(output, device))
    return cost


def _guess_loss(output: Checkpoint, device: torch.device) -> _Cost:
    """Four copies in float32 at the peak, one of them lasting: enough for torch's usual losses."""
    copy = room_for_a_copy(output.tensors, device)
    scalars = 4 * worst_case(8, device)
    return _Cost(btmp=max(0, 3 * copy - _size(output, device)), lasting=copy + scalars)


def room_for_a_copy(tensors: list[Tensor], device: torch.device) -> int:
    return sum(worst_case(t.numel() * max(4, t.element_size()), device) for t in tensors)


def _state_size(stages: list[Stage], device: torch.device) -> int:
    """Two copies of each buffer that is replayed, and of each gradient that stages add up."""
    uses = Counter(p for stage in stages for p in stage.parameters() if p.requires_grad)
    buffers = [module._buffers[name] for stage in stages for module, name in stage.updated_buffers]
    shared = [parameter for parameter, count in uses.items() if count > 1]
    return 2 * _dense_size(tensors_in([*buffers, *shared]), device)


def _size(value: Checkpoint, device: torch.device) -> int:
    """The larger of a value and its gradient: a slice holds more, an expanded tensor less."""
    held = sum(worst_case(storage.nbytes(), device) for storage in storages(value.tensors).values())
    return max(held, _dense_size((t for t in value.tensors if t.requires_grad), device))


def _dense_size(tensors: Iterable[Tensor], device: torch.device) -> int:
    return sum(worst_case(tensor.numel() * tensor.element_size(), device) for tensor in tensors)


def _times(
    forward: Callable[[], Tensor], wanted: list[Tensor], device: torch.device
) -> tuple[float, float]:
    return times_of(forward, lambda root: _backward(root, wanted, device), device)


def _backward(root: Tensor, wanted: list[Tensor], device: torch.device) -> None:
    if root.requires_grad and wanted:
        with torch.autocast(device.type, enabled=False):
            torch.autograd.grad(root, wanted, allow_unused=True)


class Seed(torch.autograd.Function):
    """Stands for the later stages: it makes gradients that autograd owns, and so frees in time."""

    @classmethod
    def of(cls, value: Any) -> Tensor:
        tensors = [tensor for tensor in tensors_in(value) if tensor.requires_grad]
        root: Tensor = cls.apply(*tensors)  # type: ignore[no-untyped-call]
        return root

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        ctx.layouts = [(t.shape, _dense_strides(t), t.dtype, t.device) for t in tensors]
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> tuple[Tensor, ...]:
        return tuple(
            torch.empty_strided(shape, strides, dtype=dtype, device=device).fill_(1)
            for shape, strides, dtype, device in ctx.layouts
        )


def _dense_strides(tensor: Tensor) -> list[int]:
    strides, step = [0] * tensor.dim(), 1
    for dimension in sorted(range(tensor.dim()), key=tensor.stride):
        strides[dimension], step = step, step * max(1, tensor.shape[dimension])
    return strides
