"""Runs a block and writes its tape.

Only torch's own operators are recorded, and only where gradients are on. That leaves out the inside
of an autograd function, which is where a model calls kernels that torch does not see. A tensor
that no recorded operator made is kept if it is saved, and held if a recorded operator reads it.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Container
from typing import Any, Callable

import torch
from torch import Tensor, UntypedStorage
from torch.autograd.graph import saved_tensors_hooks

from ..compiling import uncompiled
from ..values import tensors_in
from .operators import Intercepting, Traits, flat, has_storage, is_plain, traits_of
from .tape import Draw, Operation, Place, Tape, Value, View


class Recorder:
    """`kept` names the values to keep, and `passed` the outputs that may be made again.

    `updated` has the storages that the model writes in each step, so no tape can rely on them.
    """

    def __init__(
        self,
        tape: Tape,
        kept: Container[str],
        passed: Container[str],
        updated: Container[UntypedStorage],
    ) -> None:
        self.tape, self._kept, self._passed, self._updated = tape, kept, passed, updated
        self.values: list[Value] = []
        self._latest: dict[int, Value] = {}
        self._counts: Counter[str] = Counter()

    def link(self, previous: Tape, inputs: Any) -> None:
        """Finds the inputs that are still as the previous block returned them."""
        for tensor in filter(is_plain, tensors_in(inputs)):
            for source, version in previous.outputs:
                if source.original() is tensor.untyped_storage() and tensor._version == version:
                    self.tape.links[self._hold(tensor)] = source

    def record(self, forward: Callable[[], Any], unpack: Callable[[Place], Tensor]) -> Any:
        # Each saved tensor keeps both hooks alive, and must not keep this object.
        pack = weakref.WeakMethod(self._pack)
        hooks = saved_tensors_hooks(lambda tensor: pack()(tensor), unpack)  # type: ignore[misc]
        try:
            with hooks, Intercepting(self._run):
                output = forward()
        except BaseException:
            for held in self.values:  # Their histories lead back here, which would be a leak.
                held.release()
            raise
        for tensor in filter(is_plain, tensors_in(output)):
            value = self._find(tensor)
            if value and value.name and not value.is_blank and value.name in self._passed:
                self.tape.outputs.append((value, tensor._version))
        self.tape.prune(self.values)
        return output

    def observe(self, value: Value, tensor: Tensor) -> None:
        """Is called whenever the tape comes to rely on what a tensor holds."""

    @uncompiled
    def _pack(self, tensor: Tensor) -> Place:
        value = self._find(tensor) if is_plain(tensor) else None
        is_dropped = value and value.name and not value.is_blank and value.storage is None
        if not value or not (is_dropped or value in self.tape.links):
            return Place(tensor.detach())
        self.observe(value, tensor)
        place = Place()
        self.tape.places.append((weakref.ref(place), View(value, tensor)))
        return place

    def _run(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traits = traits_of(operator)
        if traits.is_view:
            return operator(*args, **kwargs)
        written, statistics = traits.written(args, kwargs), traits.statistics(args)
        needed = (*args[:3], None, None, *args[5:]) if statistics else args
        operation = None
        if self._can_repeat(traits, flat([*needed, *kwargs.values()]), written):
            operation = self._describe(operator, needed, kwargs)
            if traits.is_random:
                operation.draw = Draw([*args, *kwargs.values()], self.tape.device)
        old = [self._overwrite(tensor) for tensor in written + statistics]
        result = operator(*args, **kwargs)
        for tensor in filter(has_storage, statistics if operation else written + statistics):
            # It may be written again before the backward, so the tape does not rely on it.
            self._add(tensor).is_volatile = True
        if operation:
            self._counts[traits.name] += 1
            name = f"{traits.name} {self._counts[traits.name]}"
            for tensor, before in zip(written, old):
                assert before
                operation.updates[self._make(tensor, name, operation, traits)] = before
            for i, tensor in enumerate(flat([result])):
                if is_plain(tensor) and not self._find(tensor):
                    operation.results[self._make(tensor, name, operation, traits)] = i
            self.tape.operations.append(operation)
        return result

    def _can_repeat(self, traits: Traits, tensors: list[Tensor], written: list[Tensor]) -> bool:
        if not traits.is_repeatable or not torch.is_grad_enabled():
            return False
        if not all(is_plain(t) and t.untyped_storage() not in self._updated for t in tensors):
            return False
        values = [*map(self._find, tensors)]
        if any(value and value.is_volatile for value in values):
            return False
        if not written:
            return True
        target = self._find(written[0])
        if len(written) > 1 or not target or not target.name:
            return False
        if target.is_blank:
            # Anything less than a complete fill could leave bytes that an unseen kernel wrote.
            is_whole = written[0].nbytes == target.size and 0 not in written[0].stride()
            target.is_blank = not (traits.is_filling and is_whole and values.count(target) == 1)
        return not target.is_blank

    def _describe(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Operation:
        inputs: list[Value] = []
        described = {key: self._view(value, inputs) for key, value in kwargs.items()}
        return Operation(operator, self._view(args, inputs), described, inputs)

    def _view(self, argument: Any, inputs: list[Value]) -> Any:
        if isinstance(argument, (list, tuple)):
            return [self._view(member, inputs) for member in argument]
        if not isinstance(argument, Tensor):
            return argument
        value = self._find(argument)
        if not value or value.is_blank or value.storage is not None:
            value = self._hold(argument)
        value.is_read = True
        self.observe(value, argument)
        inputs.append(value)
        return View(value, argument)

    def _overwrite(self, tensor: Tensor) -> Value | None:
        value = self._find(tensor) if has_storage(tensor) else None
        if value:
            value.is_overwritten = True
            self.tape.links.pop(value, None)
            held = value.storage
            value.release()
            if held is not None and value.is_read and not value.name:
                value.storage = held.clone()  # type: ignore[no-untyped-call]
        return value

    def _find(self, tensor: Tensor) -> Value | None:
        storage = tensor.untyped_storage()
        value = self._latest.get(storage._cdata)  # The address may be that of a freed storage.
        return value if value and value.original() is storage else None

    def _add(self, tensor: Tensor, name: str = "") -> Value:
        storage = tensor.untyped_storage()
        value = self._latest[storage._cdata] = Value(storage, name)
        self.values.append(value)
        return value

    def _make(self, tensor: Tensor, name: str, operation: Operation, traits: Traits) -> Value:
        earlier = len(operation.results) + len(operation.updates)
        value = self._add(tensor, f"{name}.{earlier}" if earlier else name)
        value.is_blank = traits.is_blank
        if not value.is_blank:
            self.observe(value, tensor)
            if value.name in self._kept:
                self._hold(tensor)
        return value

    def _hold(self, tensor: Tensor) -> Value:
        value = self._find(tensor)
        if not value or value.is_blank:
            value = self._add(tensor)
        value.storage, value.witness = tensor.untyped_storage(), tensor
        return value
