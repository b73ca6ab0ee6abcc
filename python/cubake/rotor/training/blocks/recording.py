"""Runs a block and writes its tape.

Only torch's own operators are recorded, and only where gradients are on. That leaves out the inside
of an autograd function, which is where a model calls kernels that torch does not see. A tensor
that no recorded operator made is kept if it is saved, and held if a recorded operator reads it.
"""

from __future__ import annotations

import weakref
from collections.abc import Container, Iterable
from typing import Any, Callable

import torch
from torch import Tensor, UntypedStorage
from torch.autograd.graph import saved_tensors_hooks

from ..compiling import uncompiled
from ..values import tensors_in
from .operators import Intercepting, Traits, flat, has_storage, is_plain, traits_of
from .settings import backend_settings, stream_of
from .tape import Draw, Operation, Place, Spare, Tape, Value, View


class _Unreliable(Exception):
    """An argument cannot be relied on to be the same in the backward."""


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
        self._stream = stream_of(tape.device)
        self.values: list[Value] = []
        self._latest: dict[int, Value] = {}
        self._counts: dict[str, int] = {}

    def link(self, previous: Tape, inputs: Any) -> None:
        """Finds the inputs that are still as the previous block returned them."""
        for tensor in filter(is_plain, tensors_in(inputs)):
            storage = tensor.untyped_storage()
            for source, version in previous.outputs:
                if source.original() is storage and tensor._version == version:
                    self.tape.links[self._hold(tensor, self._find(storage))] = source

    def pass_through(self, previous: Tape, inputs: Any) -> None:
        """Records a block that does nothing with what the previous one returned."""
        self.link(previous, inputs)
        versions = dict(previous.outputs)
        self.tape.outputs = [(value, versions[source]) for value, source in self.tape.links.items()]
        self.tape.prune(self.values)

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
            value = self._find(tensor.untyped_storage())
            if value and value.name and not value.is_blank and value.name in self._passed:
                self.tape.outputs.append((value, tensor._version))
        self.tape.prune(self.values)
        return output

    def observe(self, value: Value, tensor: Tensor) -> None:
        """Is called whenever the tape comes to rely on what a tensor holds."""

    @uncompiled
    def _pack(self, tensor: Tensor) -> Place:
        value = self._find(tensor.untyped_storage()) if is_plain(tensor) else None
        is_dropped = value and value.name and not value.is_blank and value.storage is None
        if not value or not (is_dropped or value in self.tape.links):
            # An operator's own result would make a cycle with its node.
            return Place(tensor if tensor.grad_fn is None else tensor.detach())
        self.observe(value, tensor)
        place = Place()
        self.tape.places.append((weakref.ref(place), View(value, tensor)))
        return place

    def _run(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traits = traits_of(operator)
        if traits.is_view:
            return operator(*args, **kwargs)
        if traits.writes or traits.is_batch_norm:
            return self._run_writing(operator, traits, args, kwargs)
        operation = self._describe(operator, traits, args, kwargs)
        result = operator(*args, **kwargs)
        if operation:
            self._add_operation(operation, traits, result)
        return result

    def _run_writing(
        self, operator: Any, traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        written, statistics = traits.written(args, kwargs), traits.statistics(args)
        operation = None
        if not written or self._can_write_again(traits, written, flat([args, *kwargs.values()])):
            # Their type decides that of the results, so a recomputation updates copies of them.
            spare = [Spare(tensor) for tensor in args[3:5]] if len(statistics) == 2 else [None] * 2
            needed = (*args[:3], *spare, *args[5:]) if statistics else args
            operation = self._describe(operator, traits, needed, kwargs)
        old = [self._overwrite(tensor) for tensor in filter(has_storage, written + statistics)]
        result = operator(*args, **kwargs)
        for tensor in filter(has_storage, statistics if operation else written + statistics):
            self._add(tensor.untyped_storage()).is_volatile = True
        if operation:
            if written and old[0]:
                operation.updates[self._make(written[0], traits)] = old[0]
            self._add_operation(operation, traits, result)
        return result

    def _can_write_again(self, traits: Traits, written: list[Tensor], given: list[Tensor]) -> bool:
        """Only a value of the tape's own is written to in a recomputation."""
        if len(written) > 1 or not all(map(is_plain, given)):
            return False
        storage = written[0].untyped_storage()
        target = self._find(storage)
        if not target or not target.name:
            return False
        if target.is_blank and traits.is_filling:
            # Anything less than a complete fill could leave bytes that an unseen kernel wrote.
            is_whole = written[0].nbytes == target.size and 0 not in written[0].stride()
            is_alone = sum(tensor.untyped_storage() is storage for tensor in given) == 1
            target.is_blank = not (is_whole and is_alone)
        return not target.is_blank

    def _describe(
        self, operator: Any, traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Operation | None:
        """None if the call cannot be repeated."""
        # The model waits for a non-blocking copy by itself, which a tape would not repeat.
        if not traits.is_repeatable or not torch.is_grad_enabled() or kwargs.get("non_blocking"):
            return None
        # A recomputation would not switch these, as the block has done.
        if backend_settings() != self.tape.settings or stream_of(self.tape.device) != self._stream:
            return None
        inputs: list[Value] = []
        try:
            options = {key: self._views([value], inputs)[0] for key, value in kwargs.items()}
            operation = Operation(operator, self._views(args, inputs), options, inputs)
        except _Unreliable:
            return None
        if traits.is_random:
            operation.draw = Draw([*args, *kwargs.values()], self.tape.device)
        return operation

    def _views(self, arguments: Iterable[Any], inputs: list[Value]) -> list[Any]:
        views = []
        for argument in arguments:
            if isinstance(argument, (list, tuple)):
                argument = self._views(argument, inputs)
            elif isinstance(argument, Tensor):
                inputs.append(self._read(argument))
                argument = View(inputs[-1], argument)
            views.append(argument)
        return views

    def _read(self, tensor: Tensor) -> Value:
        if not is_plain(tensor) or (storage := tensor.untyped_storage()) in self._updated:
            raise _Unreliable
        value = self._find(storage)
        if value and value.is_volatile:
            raise _Unreliable
        if not value or value.is_blank or value.storage is not None:
            value = self._hold(tensor, value)
        value.is_read = True
        self.observe(value, tensor)
        return value

    def _add_operation(self, operation: Operation, traits: Traits, result: Any) -> None:
        for i, tensor in enumerate(flat([result])):
            if is_plain(tensor) and not self._find(tensor.untyped_storage()):
                operation.results[self._make(tensor, traits)] = i
                operation.strides[i] = tensor.stride()
        self.tape.operations.append(operation)

    def _overwrite(self, tensor: Tensor) -> Value | None:
        value = self._find(tensor.untyped_storage())
        if value and not value.is_overwritten:
            value.is_overwritten = True
            self.tape.links.pop(value, None)
            held = value.storage
            value.release()
            if held is not None and value.is_read and not value.name:
                value.storage = held.clone()  # type: ignore[no-untyped-call]
        return value

    def _find(self, storage: UntypedStorage) -> Value | None:
        value = self._latest.get(id(storage))  # The address may be that of a freed storage.
        return value if value and value.original() is storage else None

    def _add(self, storage: UntypedStorage, name: str = "") -> Value:
        value = self._latest[id(storage)] = Value(storage, name)
        self.values.append(value)
        return value

    def _make(self, tensor: Tensor, traits: Traits) -> Value:
        number = self._counts[traits.name] = self._counts.get(traits.name, 0) + 1
        value = self._add(tensor.untyped_storage(), f"{traits.name} {number}")
        if traits.is_blank:
            value.is_blank = True
        else:
            self.observe(value, tensor)
            if value.name in self._kept:
                self._hold(tensor, value)
        return value

    def _hold(self, tensor: Tensor, value: Value | None) -> Value:
        storage = tensor.untyped_storage()
        if not value or value.is_blank:
            value = self._add(storage)
        value.storage, value.witness = storage, tensor
        return value
