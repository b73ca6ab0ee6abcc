"""The twin of a model, whose forward follows a plan."""

from __future__ import annotations

import copy
import inspect
import warnings
from functools import partial
from typing import Any, Callable, NamedTuple

import torch
from torch import nn

from ...plan import Plan
from ...planning import best_plan, best_plan_or_tightest
from ...profile import Profile
from ..attributes import Attributes, Changes, Values
from ..compiling import uncompiled
from ..conditions import SCHEDULES_REMEMBERED, Snapshot, device_of, no_larger
from ..own_checkpointing import any_switched_on, with_switch
from ..sharding import sharded_among, share_sharding
from .arguments import Arguments
from .copying import call_on_copies
from .measuring import measure_blocks
from .sharing import (
    FORWARD_HOOKS,
    Twinned,
    has_own_backward_hooks,
    has_own_hooks,
    same_attributes,
    share_in_backward,
    share_in_outer_hooks,
)
from .step import Layout, Script, Step, saving_is_taken

_SHARED_TABLES = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")


def planned_twin(model: nn.Module, profile: Profile, budget: int) -> nn.Module:
    """An object of the model's own class, so that libraries take it for the model."""
    plan = best_plan(profile, budget, may_nest=not sharded_among(model.modules()))
    twin = _twin_of(without_plan(model))
    forward = vars(model).get("forward")
    original = forward.original if isinstance(forward, _Forward) else model
    vars(twin)["forward"] = _Forward(twin, original, budget, _Schedule.of(profile, plan))
    share_in_outer_hooks(twin)
    call_on_copies(twin, _bind_forward)
    return twin


def _bind_forward(model: nn.Module) -> None:
    if isinstance(forward := vars(model).get("forward"), _Forward):
        vars(model)["forward"] = forward.bound_to(model)


def without_plan(model: nn.Module) -> nn.Module:
    """The model; or if it is the result of `planned_twin`, a twin that runs plainly."""
    forward = vars(model).get("forward")
    if not isinstance(forward, _Forward):
        return model
    twin = _twin_of(model)
    for name in ["forward", *forward.shown]:
        del vars(twin)[name]
    if forward.own:
        vars(twin)["forward"] = forward.own
    return twin


def _twin_of(model: nn.Module) -> nn.Module:
    twin = object.__new__(type(model))
    vars(twin).update(vars(model))
    vars(twin).pop("__reduce_ex__", None)  # It is bound to the model.
    for name in vars(nn.Module()).keys() - set(_SHARED_TABLES):  # Hooks and mode.
        vars(twin)[name] = copy.copy(vars(model)[name])
    share_sharding(model, twin)
    return twin


def layout_of(model: nn.Module, profile: Profile, device: torch.device) -> Layout:
    return Layout.of(model, [stage.layers[0] for stage in profile.stages], profile.updated, device)


class _Schedule(NamedTuple):
    profile: Profile
    plan: Plan
    script: Script
    changes: Changes

    @classmethod
    def of(cls, profile: Profile, plan: Plan, changes: Changes = frozenset()) -> _Schedule:
        return cls(profile, plan, Script.of(profile, plan), changes)


class _Prepared(NamedTuple):
    """What a step found out, for the next one that is like it."""

    snapshot: Snapshot
    values: Values
    signature: str
    layout: Layout
    script: Script
    switched: list[nn.Module]


class _Forward(Twinned):
    """An object and not a closure, so that the model can be copied and pickled."""

    def __init__(
        self, model: nn.Module, original: nn.Module, budget: int, schedule: _Schedule
    ) -> None:
        self.own: Callable[..., Any] | None = vars(model).get("forward")
        self.shown = [name for name in ("plan", "profile") if not hasattr(model, name)]
        self._model, self.original, self._budget = model, original, budget
        self._may_reach_original = bool(self.own) or has_own_hooks(model.modules(), FORWARD_HOOKS)
        # What reaches it in the forward may put a hook on a tensor.
        self._backward_may_reach_original = self._may_reach_original or has_own_backward_hooks(
            model
        )
        self._schedules = [schedule]  # The one used last comes first.
        self._prepared: _Prepared | None = None
        self._lightest: _Schedule | None = None
        self._attributes = Attributes(model)
        self._show(schedule)

    def bound_to(self, model: nn.Module) -> _Forward:
        # A deep copy has its own already, and may not have filled it in yet.
        if vars(self).get("_model", model) is model:
            return self
        forward = copy.copy(self)
        forward._model, forward._prepared = model, None
        return forward

    @property
    def __signature__(self) -> inspect.Signature:
        """Hugging Face's Trainer and `generate` choose what they pass by it."""
        return inspect.signature(self._plain())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        is_traced = torch.compiler.is_compiling() and not self._may_reach_original
        if is_traced and not torch.is_grad_enabled():
            return self._plain()(*args, **kwargs)
        return self._step(args, kwargs)

    def _plain(self) -> Callable[..., Any]:
        return self.own or partial(type(self._model).forward, self._model)

    @uncompiled
    def _step(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with same_attributes(self._model):
            if not torch.is_grad_enabled():
                return self._plain()(*args, **kwargs)
            if saving_is_taken():
                self._warn("it is under torch's checkpoint or other hooks for saved tensors")
                output = self._plain()(*args, **kwargs)
            else:
                output = self._planned_step(args, kwargs)
        if self._backward_may_reach_original:
            share_in_backward(self._model, output)
        return output

    def _warn(self, cause: str) -> None:
        name = type(self._model).__name__
        message = f"{name} runs without its plan, so the budget does not hold: {cause}"
        warnings.warn(message, stacklevel=1)

    def _planned_step(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch._C._are_functorch_transforms_active():
            name = type(self._model).__name__
            raise RuntimeError(f"{name} cannot follow a plan under torch.func's grad or vmap")
        arguments, prepared = Arguments(args, kwargs), self._prepared
        if not (
            prepared
            and prepared.signature == arguments.signature
            and prepared.snapshot.holds(self._model, arguments.tensors)
            and prepared.values.are_unchanged()
            and not any_switched_on(prepared.switched)
        ):
            if any_switched_on(with_switch(self._model.modules())):
                self._warn("its own gradient checkpointing is on")
                return self._plain()(*args, **kwargs)
            if not any(t.requires_grad for t in [*arguments.tensors, *self._model.parameters()]):
                return self._plain()(*args, **kwargs)  # Nothing is saved, so there is no chain.
            prepared = self._prepared = self._prepare(arguments)
        with Step(prepared.layout, prepared.script).following():
            output = self._plain()(*args, **kwargs)
        if not prepared.values.are_unchanged():
            self._attributes.note_state(self._model)
        return output

    def _prepare(self, arguments: Arguments) -> _Prepared:
        modules = list(self._model.modules())
        device = device_of(modules, arguments.tensors)
        is_sharded = bool(sharded_among(modules))
        changes = self._attributes.changes(self._model)
        if is_sharded or self._schedules[0].profile.communicates:
            schedule = self._without_measuring(arguments, is_sharded)
        else:
            schedule = self._schedule_for(arguments, arguments.conditions(modules, device), changes)
        self._show(schedule)
        snapshot = Snapshot([self._model, *modules], arguments.tensors)
        values = self._attributes.values(self._model)
        layout = layout_of(self._model, schedule.profile, device)
        return _Prepared(
            snapshot, values, arguments.signature, layout, schedule.script, with_switch(modules)
        )

    def _schedule_for(self, arguments: Arguments, conditions: str, changes: Changes) -> _Schedule:
        for schedule in self._schedules:
            known = schedule.profile
            same_conditions = known.conditions == conditions and schedule.changes == changes
            if same_conditions and no_larger(arguments.shapes, known.shapes):
                break
        else:
            profile = measure_blocks(self._model, self._plain(), arguments)
            schedule = _Schedule.of(profile, best_plan_or_tightest(profile, self._budget), changes)
        others = [other for other in self._schedules if other is not schedule]
        self._schedules = [schedule, *others][:SCHEDULES_REMEMBERED]
        return schedule

    def _without_measuring(self, arguments: Arguments, is_sharded: bool) -> _Schedule:
        """A process that measured by itself would wait for the others for ever."""
        profile = self._schedules[0].profile
        if is_sharded and self._schedules[0].script.runs:  # It was sharded after it was planned.
            plan = best_plan_or_tightest(profile, self._budget, may_nest=False)
            self._schedules = [_Schedule.of(profile, plan)]
        shapes, limits = ([s for s in each if s] for each in (arguments.shapes, profile.shapes))
        if no_larger(shapes, limits):
            return self._schedules[0]
        if not self._lightest:
            warnings.warn(
                "this input is larger than the sample or has other tensors, and a model that "
                "communicates cannot be measured during training; using the least memory possible",
                stacklevel=2,
            )
            plan = best_plan_or_tightest(profile, None, may_nest=not is_sharded)
            self._lightest = _Schedule.of(profile, plan)
        return self._lightest

    def _show(self, schedule: _Schedule) -> None:
        """A model that has a `plan` or a `profile` of its own keeps it."""
        for name in self.shown:
            vars(self._model)[name] = getattr(schedule, name)
