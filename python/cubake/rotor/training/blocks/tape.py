"""The operators that a block ran, from which the tensors that it did not keep are made again.

A recomputation runs only those operators, and none of the block's Python code. So it neither sees
nor changes the model's state, such as a counter, a hook's list or a cache of keys and values.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, Callable

import torch
from torch import Tensor, UntypedStorage

from ..replay import RandomState
from .operators import flat
from .settings import backend_settings


class Value:
    """What one storage holds between two writes. All views of the storage share it."""

    storage: UntypedStorage | None = None
    """It is set while the tape holds the value."""
    witness: Tensor | None = None
    """A tensor on the held storage, whose version shows a later write."""
    version = 0
    is_blank = False
    """No operator has written to it since it was allocated, though an unseen kernel may have."""
    is_volatile = False
    """The write that made it may be followed by another before the backward."""
    is_read = is_overwritten = False

    def __init__(self, storage: UntypedStorage, name: str = "") -> None:
        self.name = name
        """Such as `mm 3`. It is empty if no operator of the tape can make the value."""
        self.size = storage.nbytes()
        self.original = weakref.ref(storage)

    def found_in(self, made: dict[Value, UntypedStorage]) -> UntypedStorage:
        return made[self] if self.storage is None else self.storage

    def release(self) -> None:
        self.storage = self.witness = None


class View:
    """A tensor, described without its memory."""

    __slots__ = ("dtype", "layout", "value")

    def __init__(self, value: Value, tensor: Tensor) -> None:
        self.value, self.dtype = value, tensor.dtype
        self.layout = tensor.storage_offset(), tensor.shape, tensor.stride()

    def on(self, storage: UntypedStorage) -> Tensor:
        return torch.empty(0, dtype=self.dtype, device=storage.device).set_(storage, *self.layout)


class Spare:
    """Stands for a tensor that an operator updates, and that its results do not depend on."""

    def __init__(self, tensor: Tensor) -> None:
        self.new = partial(torch.zeros, tensor.shape, dtype=tensor.dtype, device=tensor.device)


class Place:
    """Stands for one saved tensor. The graph owns it, and frees it as it would the tensor."""

    __slots__ = ("__weakref__", "tensor", "version")

    def __init__(self, tensor: Tensor | None = None) -> None:
        self.tensor = tensor
        self.version = 0 if tensor is None else tensor._version


class Draw:
    """The state of the generators before an operator drew from them."""

    def __init__(self, arguments: Iterable[Any], device: torch.device) -> None:
        self._device = device
        self._default = RandomState(device)
        self._own = [(g, g.get_state()) for g in arguments if isinstance(g, torch.Generator)]

    def present(self) -> Draw:
        return Draw([generator for generator, _ in self._own], self._device)

    def restore(self) -> None:
        self._default.restore()
        for generator, state in self._own:
            generator.set_state(state)


class Operation:
    """One call of an operator, with a `View` in the place of each tensor."""

    def __init__(
        self, operator: Any, args: list[Any], kwargs: dict[str, Any], inputs: list[Value]
    ) -> None:
        self.operator, self.args, self.kwargs, self.inputs = operator, args, kwargs, inputs
        self.draw: Draw | None = None
        self.results: dict[Value, int] = {}
        """Each new value, and its position among the tensors that the operator returns."""
        self.strides: dict[int, tuple[int, ...]] = {}
        """Of the results at those positions."""
        self.updates: dict[Value, Value] = {}
        """Each value that it makes in place, and the one that this overwrites."""

    @property
    def outputs(self) -> list[Value]:
        return [*self.results, *self.updates]

    def run(self, made: dict[Value, UntypedStorage]) -> bool:
        """Returns whether the results lie in memory as they first did. The views rely on that."""
        args = _real(self.args, made)
        kwargs = {key: _real(value, made) for key, value in self.kwargs.items()}
        present = self.draw and self.draw.present()
        try:
            if self.draw:
                self.draw.restore()
            results = flat([self.operator(*args, **kwargs)])
        finally:
            if present:
                present.restore()
        made.update((value, results[i].untyped_storage()) for value, i in self.results.items())
        made.update((new, made[old]) for new, old in self.updates.items())
        return all(
            made[value].nbytes() == value.size and _has_strides(results[i], self.strides[i])
            for value, i in self.results.items()
        )


def _has_strides(tensor: Tensor, strides: tuple[int, ...]) -> bool:
    now = tensor.stride()
    if now == strides or not tensor.numel():
        return True
    return all(size == 1 or new == old for size, new, old in zip(tensor.shape, now, strides))


def _real(argument: Any, made: dict[Value, UntypedStorage]) -> Any:
    if isinstance(argument, View):
        return argument.on(argument.value.found_in(made))
    if isinstance(argument, Spare):
        return argument.new()
    return [_real(member, made) for member in argument] if isinstance(argument, list) else argument


def steps_for(
    operations: list[Operation], targets: Iterable[Value], is_held: Callable[[Value], bool]
) -> list[tuple[Operation, list[Value]]]:
    """The operations that make the targets, each with the values that can be freed after it."""
    wanted = {value for value in targets if not is_held(value)}
    steps = []
    for operation in reversed(operations):
        outputs = operation.outputs
        if not wanted.isdisjoint(outputs):
            inputs = [value for value in dict.fromkeys(operation.inputs) if not is_held(value)]
            steps.append((operation, [v for v in inputs + outputs if v not in wanted]))
            wanted.update(inputs)
    return steps[::-1]


def _is_held(value: Value) -> bool:
    return value.storage is not None


class Tape:
    """It holds nothing that has a history, so it makes no cycle with the graph that owns it."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        self.settings = backend_settings()
        self.operations: list[Operation] = []
        self.places: list[tuple[weakref.ref[Place], View]] = []
        """The saved tensors that were not kept."""
        self.outputs: list[tuple[Value, int]] = []
        """What it can make again for the next block, with the version that each had."""
        self.links: dict[Value, Value] = {}
        """Each input that the previous tape can make again, and its value on that tape."""

    def saved(self) -> list[Value]:
        return [view.value for place, view in self.places if place() is not None]

    def targets(self) -> list[Value]:
        return [*self.saved(), *(value for value, _ in self.outputs)]

    def prune(self, values: Collection[Value]) -> None:
        """When the block has run, lets go of the values that no recomputation will read."""
        targets = self.targets()
        self.operations = [step for step, _ in steps_for(self.operations, targets, _is_held)]
        needed = {*targets, *self.links, *(v for step in self.operations for v in step.inputs)}
        for value in values:
            if value not in needed:
                value.release()
            elif value.witness is not None:
                value.witness, value.version = value.witness.detach(), value.witness._version

    def run(self, fill: bool, following: Tape | None = None) -> None:
        """Gives the next tape its inputs. With `fill`, it fills the places, and is then spent."""
        links = following.links.items() if following else ()
        missing = {source: value for value, source in links if value.storage is None}
        # A tensor that was overwritten after it was saved is an error, as it is without a plan.
        places = [(p, v) for ref, v in self.places if (p := ref()) and not v.value.is_overwritten]
        places = places if fill else []
        made: dict[Value, UntypedStorage] = {}
        for _ in self.replay([*missing, *(view.value for _, view in places)], made):
            pass
        for source, value in missing.items():
            value.storage = source.found_in(made)
        for place, view in places:
            place.tensor = view.on(view.value.found_in(made))
            place.version = place.tensor._version
        if fill:
            self.clear()

    def replay(
        self, targets: list[Value], made: dict[Value, UntypedStorage]
    ) -> Iterator[Operation]:
        """Puts the targets that it does not hold into `made`. Yields after each operation."""
        steps = steps_for(self.operations, targets, _is_held)
        for value in [*targets, *(value for step, _ in steps for value in step.inputs)]:
            if value.witness is not None and value.witness._version != value.version:
                raise RuntimeError(
                    f"an input, a weight or a buffer of {self.name} was modified in place before "
                    "the backward, so the block cannot be recomputed"
                )
        if steps and backend_settings() != self.settings:
            raise RuntimeError(
                "a setting of torch.backends, such as TF32 or cuDNN, changed between the forward "
                f"and the backward, so {self.name} cannot be recomputed"
            )
        with ExitStack() as stack:
            stack.enter_context(torch.enable_grad())  # As when the operators first ran.
            for kind in {"cpu", self.device.type}:
                stack.enter_context(torch.autocast(kind, enabled=False))
            for operation, freed in steps:
                if not operation.run(made):
                    raise RuntimeError(
                        f"{operation.operator} in {self.name} gave a result of another size or "
                        "layout when it ran again, so the block cannot be recomputed"
                    )
                for value in freed:
                    del made[value]
                yield operation

    def release_links(self) -> None:
        for value in self.links:
            value.release()

    def clear(self) -> None:
        for value in [*self.targets(), *(v for step in self.operations for v in step.inputs)]:
            value.release()
        self.release_links()
        self.operations, self.places, self.outputs, self.links = [], [], [], {}
