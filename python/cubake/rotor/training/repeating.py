"""Refuses, before it is measured, a layer that cannot be made to do the same thing twice."""

from __future__ import annotations

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from ..profile import StageLayout
from .fingerprint import Fingerprint, differs_message
from .replay import autocast_types, copy_of, like_a_forward, replaced, saving_nothing
from .stage import Stage, layers_of
from .values import Checkpoint, check_plain, cloned


def check_repeatable(
    model: nn.Module, sample: Checkpoint, device: torch.device, undo: ExitStack
) -> None:
    """Runs each layer twice. `undo` learns how to put back the weights that a layer wrote to."""
    value = sample
    for name in layers_of(model):
        stage = Stage(model, StageLayout((name,)))
        state = stage.state(value.restore())
        state.check_iterators(stage.name)
        buffers = [
            (m._buffers, n, copy_of(b)) for m in stage.modules for n, b in m._buffers.items()
        ]
        with like_a_forward(device, autocast_types(device)), state.turned_back(), replaced(buffers):
            first, _, _ = _run(stage, value, undo)
        second, value, rewritten = _run(stage, value, undo)
        state.settle(stage.name)
        # Clamping a weight, or an embedding's max_norm, does nothing the second time.
        if rewritten:
            raise ValueError(
                f"{stage.name} changes a weight each time that it runs, so it cannot be "
                "recomputed; register that tensor as a buffer"
            )
        if not state.is_all_torch and any(second.differs_from(first)):
            raise ValueError(differs_message(stage.name))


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
    fingerprint.add_output(output)
    return fingerprint, Checkpoint(output), changed


def _rounding(tensor: Tensor) -> float:
    return 4 * torch.finfo(tensor.dtype).eps if tensor.is_floating_point() else 0


def _put_back(weight: Tensor, old: Tensor) -> None:
    weight.data.copy_(old)
