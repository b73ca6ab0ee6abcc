"""One training step of a model whose own forward calls its blocks.

Autograd builds and walks its ordinary graph. A block that the plan does not keep whole leaves empty
places for saved tensors, and the first read of one runs the tapes that the plan has up to there.
"""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor, nn

from ...plan import Plan
from ...profile import Profile
from ..compiling import uncompiled
from ..own_checkpointing import is_inside_function
from ..step import Forwards, forwards_by_backward
from .operators import flat, has_storage
from .recording import Recorder
from .tape import Place, Tape


class Layout(NamedTuple):
    """Where the names of a profile lead in a model."""

    blocks: Sequence[tuple[str, nn.Module]]
    """The calls that make up the chain, in order."""
    updated: Sequence[tuple[nn.Module, str]]
    device: torch.device

    @classmethod
    def of(
        cls, model: nn.Module, blocks: Iterable[str], updated: Iterable[str], device: torch.device
    ) -> Layout:
        paths = (name.rpartition(".") for name in updated)
        try:
            return cls(
                [(name, model.get_submodule(name)) for name in blocks],
                [(model.get_submodule(owner), name) for owner, _, name in paths],
                device,
            )
        except AttributeError as error:
            raise ValueError(f"the profile is of another model: {error}") from None


class Follower:
    """Takes the calls of the blocks while the model's forward runs."""

    def __init__(self, layout: Layout) -> None:
        self.blocks, self.device = layout.blocks, layout.device
        tensors = flat(getattr(module, name, None) for module, name in layout.updated)
        self.updated = {tensor.untyped_storage() for tensor in tensors if has_storage(tensor)}
        self._next, self._is_inside = 0, False

    def run_block(self, i: int, forward: Callable[[], Any], inputs: Any) -> Any:
        raise NotImplementedError

    def note_taken(self, i: int) -> None:
        """Is called in place of `run_block` if something else decides what the block saves."""

    @contextmanager
    def following(self) -> Iterator[None]:
        """Replaces each block's `forward`, so its hooks, such as FSDP's, stay outside the tape."""
        modules = {module: vars(module).get("forward") for _, module in self.blocks}
        try:
            for module in modules:
                call = partial(self._call, module, module.forward)
                vars(module)["forward"] = update_wrapper(call, module.forward, updated=())
            yield
        finally:
            for module, own in modules.items():
                vars(module).pop("forward", None)
                if own is not None:
                    vars(module)["forward"] = own

    def new_tape(self, i: int) -> Tape:
        return Tape(f"block {self.blocks[i][0]}", self.device)

    @uncompiled
    def _call(self, module: nn.Module, forward: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A step may skip blocks. One that was not measured in this position runs as it is.
        later = range(self._next, len(self.blocks))
        i = next((i for i in later if self.blocks[i][1] is module), None)
        if i is None or self._is_inside:
            return forward(*args, **kwargs)
        if not torch.is_grad_enabled() or saving_is_taken():
            if torch.is_grad_enabled() or is_inside_function():
                self.note_taken(i)
            return forward(*args, **kwargs)
        self._next, self._is_inside = i + 1, True
        try:
            return self.run_block(i, partial(forward, *args, **kwargs), (args, kwargs))
        finally:
            self._is_inside = False
            # Or the low-precision copies of all weights would stay until autocast ends.
            torch.clear_autocast_cache()


def saving_is_taken() -> bool:
    """Whether other hooks decide what is saved, as inside torch's own `checkpoint`."""
    return torch._C._autograd._top_saved_tensors_default_hooks(True) is not None


class Script(NamedTuple):
    """A plan, as what each block does when it is first called, and what runs in the backward."""

    kinds: Sequence[str]
    kept: Sequence[frozenset[str] | None]
    """None for a block that is kept whole, and so needs no tape."""
    passed: Sequence[frozenset[str]]
    runs: Sequence[tuple[int, Forwards]]

    @classmethod
    def of(cls, profile: Profile, plan: Plan) -> Script:
        (_, first), *runs = forwards_by_backward(plan)
        kinds = [kind for kind, _ in first]
        kept: list[frozenset[str] | None] = []
        passed = []
        for i, (kind, block) in enumerate(zip(kinds, profile.blocks)):
            if kind != "Fall":
                kept.append(frozenset(block.pinned))
            elif plan.choices and (choice := plan.choices[i]) is not None:
                kept.append(frozenset([*block.pinned, *block.choices[choice].kept]))
            else:
                kept.append(None)
            passed.append(frozenset(() if kind == "Fall" else block.passed))
        return cls(kinds, kept, passed, runs)


class Step(Follower):
    """Lives as long as the graph."""

    def __init__(self, layout: Layout, script: Script) -> None:
        super().__init__(layout)
        self._script, self._runs = script, deque(script.runs)
        self._tapes: dict[int, Tape] = {}
        self._latest = -1
        self._failure = ""

    def run_block(self, i: int, forward: Callable[[], Any], inputs: Any) -> Any:
        for skipped in range(self._latest + 1, i):
            self._pass_through(skipped, inputs)
        self._latest = i
        kind, kept = self._script.kinds[i], self._script.kept[i]
        if kept is None:
            return forward()
        tape = self.new_tape(i)
        recorder = Recorder(tape, kept, self._script.passed[i], self.updated)
        if i - 1 in self._tapes:
            recorder.link(self._tapes[i - 1], inputs)
        output = recorder.record(forward, partial(self._read_place, i, tape))
        if kind != "Fall":
            self._tapes[i] = tape
        if kind == "Fnone":
            tape.release_links()
        return output

    def _pass_through(self, i: int, inputs: Any) -> None:
        """A skipped block gets a tape that returns its input, so the next one need not keep it."""
        kind = self._script.kinds[i]
        if kind == "Fall" or i - 1 not in self._tapes:
            return
        tape = self._tapes[i] = self.new_tape(i)
        Recorder(tape, (), (), self.updated).pass_through(self._tapes[i - 1], inputs)
        if kind == "Fnone":
            tape.release_links()

    def note_taken(self, i: int) -> None:
        warnings.warn(
            f"block {self.blocks[i][0]} runs without its plan, so the budget does not hold: it is "
            "under torch's checkpoint or other hooks for saved tensors",
            stacklevel=1,
        )

    def advance_to(self, i: int) -> None:
        """Runs every forward that the plan has before `B i`."""
        while self._runs and self._runs[0][0] >= i:
            forwards = self._runs.popleft()[1]
            for kind, j in forwards:
                if tape := self._tapes.get(j):
                    tape.run(kind == "Fall", self._tapes.get(j + 1))
                    if kind == "Fnone":
                        tape.release_links()
                    elif kind == "Fall":
                        del self._tapes[j]

    @uncompiled
    def _read_place(self, i: int, tape: Tape, place: Place) -> Tensor:
        if self._failure:
            raise RuntimeError(self._failure)
        if self._is_inside:
            if place.tensor is None:
                raise RuntimeError(
                    f"{tape.name} differentiates inside its forward, so it cannot be recomputed"
                )
        else:
            self._failure = f"the recomputation of {tape.name} failed earlier"
            self.advance_to(i)
            if tape.places:
                tape.run(fill=True)
            self._failure = ""
        if place.tensor is None or place.tensor._version != place.version:
            raise RuntimeError(
                f"a tensor that the backward of {tape.name} needs "
                "has been modified by an inplace operation"
            )
        return place.tensor
