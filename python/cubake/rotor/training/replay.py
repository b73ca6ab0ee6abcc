"""Makes the second run of a stage equal to its first, and leaves no trace of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn, Optional

import torch
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks

from .fingerprint import Fingerprint
from .stage import Stage

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)

Entry = tuple[dict[str, Any], str, Optional[Tensor]]
"""A module's table of weights or of buffers, a name in it, and a value for that name."""


def saving_nothing() -> saved_tensors_hooks:
    """Unlike no_grad, this leaves layers on the code path that they take in training."""

    def unpack(_: None) -> NoReturn:
        raise RuntimeError("a layer that differentiates inside its forward cannot be recomputed")

    return saved_tensors_hooks(lambda _: None, unpack)


class RandomState:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._states = [torch.get_rng_state()]
        if device.type == "cuda":
            self._states.append(torch.cuda.get_rng_state(device))

    def is_current(self) -> bool:
        return all(map(torch.equal, self._states, RandomState(self._device)._states))

    def restore(self) -> None:
        torch.set_rng_state(self._states[0])
        if self._device.type == "cuda":
            torch.cuda.set_rng_state(self._states[1], self._device)


def autocast_types(device: torch.device) -> dict[str, torch.dtype | None]:
    return {
        kind: torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
        for kind in ("cpu", device.type)
    }


@contextmanager
def like_a_forward(device: torch.device, autocast: dict[str, torch.dtype | None]) -> Iterator[None]:
    """Turns on gradients and the given autocast. Random numbers drawn inside are given back."""
    with ExitStack() as stack:
        stack.callback(RandomState(device).restore)
        stack.enter_context(torch.enable_grad())
        for kind, dtype in autocast.items():
            stack.enter_context(torch.autocast(kind, dtype, enabled=dtype is not None))
        yield


@contextmanager
def replaced(stand_ins: Iterable[Entry]) -> Iterator[None]:
    originals = []
    try:
        for table, name, stand_in in stand_ins:
            originals.append((table, name, table[name]))
            table[name] = stand_in
        yield
    finally:
        for table, name, original in reversed(originals):
            table[name] = original


def copy_of(buffer: Tensor | None) -> Tensor | None:
    return None if buffer is None else buffer.detach().clone()


class Replay:
    """Runs a stage for the first time, then again any number of times."""

    def __init__(self, stage: Stage, value: Any, device: torch.device) -> None:
        self.stage = stage
        self._state = stage.state(value)
        self._state.check_iterators(stage.name)
        self.fingerprint = None if self._state.is_all_torch else Fingerprint()
        """Of the first run, if the stage has code that could depend on anything."""
        self._forwards: list[object] = []
        self._random: RandomState | None = RandomState(device)
        self._buffers = [
            (module, name, None if _only_written(module) else copy_of(module._buffers[name]))
            for module, name in stage.updated_buffers
        ]
        # Tensors may be swapped before the backward, as torch.func.functional_call does.
        self._weights = [
            (module._parameters, name, weight)
            for module in stage.modules
            for name, weight in module._parameters.items()
        ]
        self._constants = [
            (module._buffers, name, buffer)
            for module in stage.modules
            for name, buffer in module._buffers.items()
            if (module, name) not in stage.updated_buffers
        ]
        self._versions = self._versions_of_constants()
        self._settings: list[object] = []

    def first(self, value: Any) -> Any:
        output = self.stage(value)
        self._state.settle(self.stage.name)
        if self.fingerprint:
            self.fingerprint.add_output(output)
        if self._random and self._random.is_current():
            self._random = None
        self._settings, self._forwards = self._current_settings(), self._current_forwards()
        return output

    @contextmanager
    def again(self) -> Iterator[None]:
        """Call the stage inside this, and this inside `like_a_forward`."""
        if self._settings != self._current_settings():
            raise RuntimeError(
                f"the weights or the training mode of {self.stage.name} changed between forward "
                "and backward, so it cannot be recomputed"
            )
        if self._forwards != self._current_forwards():
            raise RuntimeError(
                f"the forward of {self.stage.name} was replaced before the backward, so it would "
                "compute other tensors"
            )
        if self._versions != self._versions_of_constants():
            raise RuntimeError(
                f"a buffer of {self.stage.name} was modified in place, which it was not when the "
                "model was measured, so it cannot be recomputed; assign a new tensor to the buffer"
            )
        if self._random:
            self._random.restore()
        copies = [(m._buffers, name, _stand_in(m, name, old)) for m, name, old in self._buffers]
        state, tensors = self._state, replaced([*self._weights, *self._constants, *copies])
        if state.is_idle():
            with tensors:
                yield
        else:
            with state.turned_back(), tensors, state.watching(self.stage.name):
                yield
        self._settings = self._current_settings()  # An embedding with max_norm writes its weight.

    def _current_settings(self) -> list[object]:
        weights = [(w._version, w.requires_grad) for _, _, w in self._weights if w is not None]
        return [*weights, *(module.training for module in self.stage.modules)]

    def _current_forwards(self) -> list[object]:
        return [vars(layer).get("forward") for layer in self.stage.layers]

    def _versions_of_constants(self) -> list[int]:
        return [b._version for _, _, b in self._constants if b is not None and not b.is_inference()]


def _only_written(module: nn.Module) -> bool:
    """A batch norm in training ignores its statistics, which spares six small copies a layer."""
    return type(module) in _BATCH_NORMS and module.training


def _stand_in(module: nn.Module, name: str, old: Tensor | None) -> Tensor | None:
    if not _only_written(module):
        return copy_of(old)
    current = module._buffers[name]
    return None if current is None or name == "num_batches_tracked" else torch.empty_like(current)
