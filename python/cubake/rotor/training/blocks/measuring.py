"""Measures whole steps in which every block is recomputed, and derives the chain from them.

The peaks are those of the real model, so they include side inputs and their gradients, and all that
runs between the blocks. Another plan differs only by what its blocks keep.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor, nn

from ...chain import Chain
from ...profile import Block, Choice, Profile, StageLayout
from ..conditions import device_of
from ..measuring import Seed, check_not_lazy, room_for_a_copy, suspend_hooks
from ..meters import Meter, meter_for
from ..replay import autocast_types, copy_of, like_a_forward, replaced
from ..sharding import sharded_among
from ..state import State, Variables, is_installed
from ..timing import Clock
from ..values import Checkpoint, cloned, objects_in, tensors_in
from .arguments import Arguments
from .finding import Survey, tensors_of_output
from .skipping import any_runs, completed, list_of, with_skipped
from .step import Layout, Script, Step
from .studying import Findings, Study

_HOOK_TABLES = [name for name in vars(nn.Module()) if name.endswith(("hooks", "kwargs", "called"))]


def measure_blocks(
    model: nn.Module,
    forward: Callable[..., Any],
    arguments: Arguments,
    loss: Callable[[Any], Tensor] | None = None,
) -> Profile:
    if not arguments.tensors:
        raise TypeError("the sample has no tensor in it, and neither has kwargs")
    check_not_lazy(model)
    modules = list(model.modules())
    device = device_of(modules, arguments.tensors)
    gc.collect()  # Garbage that went during a measurement would be subtracted from it.
    with ExitStack() as undo:
        trials = _Trials(modules, forward, arguments, loss, device, undo)
        survey = Survey(model, undo)
        with trials.without_trace():
            blocks = survey.find_blocks(trials.forward)
        # A process that ran more often than the others would wait for them for ever.
        is_alone = not survey.communicates and not sharded_among(modules)
        names = with_skipped(model, blocks) if is_alone else blocks
        with trials.without_trace():
            if names != blocks and not any_runs(model, {*names} - {*blocks}, trials.forward):
                names = blocks
        layout = Layout.of(model, blocks, survey.updated, device)
        study = Study(layout)
        with trials.without_trace(), study.following():
            output = trials.forward()
            found = [study.findings(i) for i in range(len(blocks))]
        del output, study
        # The first step tunes kernels and allocates workspaces that stay.
        timed = _Probe(layout, found, None)
        trials.step(timed)
        metered = _Probe(layout, found, meter_for(device))
        room = trials.step(metered)
    # Tuning slows the first step, and on the CPU the meter slows the second.
    second = metered.seconds()
    seconds = {label: min(time, second.get(label, time)) for label, time in timed.seconds().items()}
    chain, details = _chain_of(found, seconds, metered.phases, room, arguments.uncopied)
    profile = Profile(
        chain,
        tuple(StageLayout((name,)) for name in blocks),
        arguments.conditions(modules, device),
        arguments.shapes,
        details,
        survey.communicates,
        tuple(survey.updated),
        bool(sharded_among(modules)),
    )
    return completed(profile, names, _growths(blocks, metered.phases))


class _Phase(NamedTuple):
    level: int
    """At its start."""
    peak: int


Label = tuple[str, int]


def _growths(blocks: list[str], phases: dict[Label, _Phase]) -> list[int]:
    """By how much memory grows in each block, and on the way to the next one of its list."""
    growths = []
    for i, name in enumerate(blocks):
        is_followed = i + 1 < len(blocks) and list_of(blocks[i + 1]) == list_of(name)
        start, end = ("forward", i), ("forward", i + 1) if is_followed else ("after", i)
        growths.append(phases[end].level - phases[start].level if {start, end} <= {*phases} else 0)
    return growths


class _Probe(Step):
    """A step that keeps only each block's input, and notes the time and memory of its phases."""

    def __init__(self, layout: Layout, found: list[Findings], meter: Meter | None) -> None:
        runs = [(i, [("Fall", i)]) for i in reversed(range(len(found)))]
        pinned, passed = [frozenset(f.pinned) for f in found], [frozenset(f.passed) for f in found]
        super().__init__(layout, Script(["Fck"] * len(found), pinned, passed, runs))
        self.meter = meter
        self.phases: dict[Label, _Phase] = {}
        self._clock, self._labels = Clock(self.device), list[Label]()
        self._level, self._reached = 0, len(found)

    def begin(self, label: Label) -> None:
        """Ends the phase before."""
        self._clock.mark()
        if self.meter:
            if self._labels:
                self.phases[self._labels[-1]] = _Phase(self._level, self.meter.peak())
            self.meter.reset_peak()
            self._level = self.meter.level()
        self._labels.append(label)

    def seconds(self) -> dict[Label, float]:
        return dict(zip(self._labels, self._clock.intervals()))

    def run_block(self, i: int, forward: Callable[[], Any], inputs: Any) -> Any:
        self.begin(("forward", i))
        output = super().run_block(i, forward, inputs)
        self.begin(("after", i))
        return output

    def advance_to(self, i: int) -> None:
        if i < self._reached:
            self._reached = i
            super().advance_to(i + 1)
            self.begin(("fill", i))
            super().advance_to(i)
            self.begin(("backward", i))


class _Trials:
    """Runs the model so that it, its gradients and the random generators stay as they were."""

    def __init__(
        self,
        modules: list[nn.Module],
        forward: Callable[..., Any],
        arguments: Arguments,
        loss: Callable[[Any], Tensor] | None,
        device: torch.device,
        undo: ExitStack,
    ) -> None:
        self._forward, self._loss, self._device = forward, loss, device
        self._sample = Checkpoint((arguments.args, arguments.kwargs))
        self._sharded = sharded_among(modules)
        self._reshard()
        buffers = [
            (m._buffers, name, copy_of(b)) for m in modules for name, b in m._buffers.items()
        ]
        undo.enter_context(replaced(buffers))
        self._weights = _lend_weights(modules, bool(self._sharded), undo)
        self._hooks = [vars(m)[name] for m in modules for name in _HOOK_TABLES if name in vars(m)]
        # A library's registries fill on first use, and must stay filled.
        variables = Variables(is_closed=is_installed)
        self._state = State(modules, variables, [loss, *objects_in(self._sample.restore())])

    @contextmanager
    def without_trace(self) -> Iterator[None]:
        # A model may add hooks as it runs, and note in an attribute that it has done so.
        hooks = [table.copy() for table in self._hooks]
        with like_a_forward(self._device, autocast_types(self._device)), self._state.turned_back():
            try:
                yield
            finally:
                self._reshard()
                torch.clear_autocast_cache()
                for table, old in zip(self._hooks, hooks):
                    table.clear()
                    table.update(old)

    def forward(self) -> Any:
        args, kwargs = cloned(self._sample.restore())
        return self._forward(*args, **kwargs)

    def step(self, probe: _Probe) -> int:
        """Returns the size of a copy of the output if the loss is unknown, and otherwise 0."""
        with self.without_trace(), ExitStack() as stack:
            if probe.meter:
                stack.enter_context(probe.meter)
            probe.begin(("after", -1))
            # A copy, because the sample counts, and a slice of a data set as only that slice.
            args, kwargs = cloned(self._sample.restore())
            with probe.following():
                output = self._forward(*args, **kwargs)
            root, room = self._root_of(output)
            if root.requires_grad:
                leaves = [t for t in self._weights + self._sample.tensors if t.requires_grad]
                with torch.autocast(self._device.type, enabled=False):
                    torch.autograd.backward(root, inputs=None if self._sharded else leaves)
            probe.begin(("end", 0))
        for tensor in self._sample.tensors:
            tensor.grad = None
        return room

    def _root_of(self, output: Any) -> tuple[Tensor, int]:
        if self._loss:
            return self._loss(output), 0
        tensors = [tensor for tensor in tensors_of_output(output) if tensor.requires_grad]
        own = output.get("loss") if isinstance(output, Mapping) else getattr(output, "loss", None)
        for root in [own, *(tensors[:1] if isinstance(output, tuple) else ())]:
            if isinstance(root, Tensor) and root.requires_grad and root.dim() == 0:
                return root, 0
        return Seed.of(tensors), room_for_a_copy(tensors_in(tensors), self._device)

    def _reshard(self) -> None:
        for module in self._sharded:
            module.reshard()


def _lend_weights(modules: list[nn.Module], is_sharded: bool, undo: ExitStack) -> list[Tensor]:
    """Returns weights whose gradients are dropped as they come, and are seen by no hook."""
    weights: list[Tensor] = [w for w in modules[0].parameters() if w.requires_grad]
    if is_sharded:  # FSDP puts its own weights into the modules.
        lent: dict[Tensor, Tensor] = {weight: weight for weight in weights}
        for weight in weights:
            undo.callback(setattr, weight, "grad", weight.grad)
            weight.grad = None
            suspend_hooks(weight, undo, "_post_accumulate_grad_hooks")
    else:  # DDP's hooks cannot be suspended, so the real weights stay out of the graph.
        lent = {weight: nn.Parameter(weight.detach()) for weight in weights}
        for weight, stand_in in lent.items():
            vars(stand_in).update(vars(weight))
        places = [(m._parameters, name, w) for m in modules for name, w in m._parameters.items()]
        undo.enter_context(replaced([(t, name, lent[w]) for t, name, w in places if w in lent]))
    for weight in lent.values():
        undo.enter_context(weight.register_post_accumulate_grad_hook(_drop_gradient))  # type: ignore[no-untyped-call]
    return list(lent.values())


def _drop_gradient(weight: Tensor) -> None:
    weight.grad = None


def _chain_of(
    found: list[Findings],
    seconds: dict[Label, float],
    phases: dict[Label, _Phase],
    room: int,
    uncounted: int,
) -> tuple[Chain, tuple[Block, ...]]:
    """Each scratch size is a measured peak, less what the simulator has in memory at that time."""
    last = len(found) - 1
    x = [0, *(block.output for block in found)]
    inputs = [sum(x[: i + 1]) for i in range(len(x))]  # What the probe has kept when i runs.
    starts = [phases["fill", i].level - inputs[i] for i in range(last + 1) if ("fill", i) in phases]
    throughout = max([0, *starts])

    def above(i: int, *labels: Label) -> int:
        peak = max((phases[label].peak for label in labels if label in phases), default=0)
        return peak - inputs[i] - throughout

    ftmp, btmp, details = [], [], []
    for i, block in enumerate(found):
        around = [("after", i - 1)] * (i == 0) + [("after", i)] * (i < last)
        fill = phases.get(("fill", i))
        # Kernels such as cuDNN's take workspaces, which a tape does not show.
        workspace = max(0, fill.peak - fill.level - block.filling_peak) if fill else 0
        start = fill.level - inputs[i] - throughout if fill else 0
        again = max(block.passing_peak, block.filling_peak - block.record) + workspace
        ftmp.append(max(0, max(above(i, ("forward", i), *around), again) - block.output))
        scratch = partial(_scratch, above(i, ("backward", i)), block.output)
        btmp.append(scratch(start + block.filling_peak + workspace, block.record))
        choices = tuple(
            Choice(
                option.kept,
                option.time,
                block.output + option.size,
                scratch(start + option.peak + workspace, option.size),
            )
            for option in block.options
        )
        details.append(Block(block.passed, block.pinned, choices))
    # An unknown loss gets four copies of the output: the seed, one that lasts, and two more.
    btmp.append(max(0, above(last + 1, ("after", last))) + 2 * room)
    x[0] = throughout + room + uncounted
    outside = sum(time for (kind, _), time in seconds.items() if kind == "after")
    chain = Chain(
        ftime=[block.time for block in found],
        btime=[*(seconds.get(("backward", i), 0) for i in range(last + 1)), outside],
        x=x,
        xbar=[x[0], *(block.output + block.record for block in found)],
        ftmp=ftmp,
        btmp=btmp,
    )
    return chain, tuple(details)


def _scratch(backward: int, output: int, filling: int, kept: int) -> int:
    """The simulator has the record, with the output, and the output's gradient in memory."""
    return max(0, max(backward, filling) - kept - 2 * output)
