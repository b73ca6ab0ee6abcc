"""Refuses, before it is measured, a layer that cannot be made to do the same thing twice."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from ..profile import StageLayout
from .fingerprint import Fingerprint, differs_message
from .own_checkpointing import refuse_reentrant
from .replay import autocast_types, copy_of, like_a_forward, replaced, saving_nothing
from .stage import Stage, layers_of
from .state import State
from .values import Checkpoint, check_plain, cloned, tensors_in


def check_repeatable(
    model: nn.Module, sample: Checkpoint, device: torch.device, undo: ExitStack
) -> None:
    """Repeats each layer. `undo` learns how to put back the weights that a layer wrote to."""
    value = sample
    for name in layers_of(model):
        stage = Stage(model, StageLayout((name,)))
        state = stage.state(value.restore())
        state.check_iterators(stage.name)
        with _without_trace(stage, state, device):
            first, _, _ = _run(stage, value, undo)
        backward_differs = not state.is_all_torch and _backward_differs(stage, state, value, device)
        second, value, rewritten = _run(stage, value, undo)
        state.settle(stage.name)
        # Clamping a weight, or an embedding's max_norm, does nothing the second time.
        if rewritten:
            raise ValueError(
                f"{stage.name} changes a weight each time that it runs, so it cannot be "
                "recomputed; register that tensor as a buffer"
            )
        if backward_differs or (not state.is_all_torch and any(second.differs_from(first))):
            raise ValueError(differs_message(stage.name))


@contextmanager
def _without_trace(stage: Stage, state: State, device: torch.device) -> Iterator[None]:
    buffers = [(m._buffers, n, copy_of(b)) for m in stage.modules for n, b in m._buffers.items()]
    with like_a_forward(device, autocast_types(device)), state.turned_back(), replaced(buffers):
        yield


def _backward_differs(stage: Stage, state: State, source: Checkpoint, device: torch.device) -> bool:
    """A value in a tensor's hook, or on the `ctx` of a function, shows only in the gradients."""
    with _without_trace(stage, state, device):
        first = _gradients(stage, source, device)
    with _without_trace(stage, state, device), state.watching(stage.name):
        second = _gradients(stage, source, device)
    return any(second.differs_from(first))


def _gradients(stage: Stage, source: Checkpoint, device: torch.device) -> Fingerprint:
    fingerprint = Fingerprint()
    outputs = [t for t in tensors_in(stage(cloned(source.restore()))) if t.requires_grad]
    fingerprint.is_coarse = any(autocast_types(device).values())
    wanted = [t for t in [*source.tensors, *stage.parameters()] if t.requires_grad]
    if outputs and wanted:
        # Equal seeds would cancel in a softmax or a norm.
        seeds = [torch.rand(t.shape, dtype=t.dtype, device=t.device) for t in outputs]
        with torch.autocast(device.type, enabled=False):
            gradients = torch.autograd.grad(outputs, wanted, seeds, allow_unused=True)
        fingerprint.add_gradients(tensors_in(gradients))
    return fingerprint


def _run(stage: Stage, source: Checkpoint, undo: ExitStack) -> tuple[Fingerprint, Checkpoint, bool]:
    """The last says whether a weight has changed by more than rounding."""
    plain = [w for w in stage.parameters() if type(w) is nn.Parameter and not w.is_sparse]
    weights = [(weight, weight.detach().clone()) for weight in plain]
    fingerprint, changed = Fingerprint(), False
    try:
        # Only outputs are compared: TorchScript saves other tensors once it has optimised a layer.
        with saving_nothing():
            output = stage(cloned(source.restore()))
    finally:
        for weight, old in weights:
            if not torch.equal(weight, old):
                undo.callback(_put_back, weight, old)
                changed |= not torch.allclose(weight, old, _rounding(old), 0, equal_nan=True)
    check_plain(output, f"the output of {stage.name}")
    refuse_reentrant(stage.name, tensors_in(output), set())
    fingerprint.add_output(output)
    return fingerprint, Checkpoint(output), changed


def _rounding(tensor: Tensor) -> float:
    return 4 * torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0


def _put_back(weight: Tensor, old: Tensor) -> None:
    weight.data.copy_(old)
