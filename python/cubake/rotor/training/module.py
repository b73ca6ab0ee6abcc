"""The Sequential that trains under a plan."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import nn

from ..plan import Plan
from ..planning import best_plan, best_plan_or_tightest
from ..profile import Profile
from .attributes import Attributes, Changes, Values
from .compiling import uncompiled
from .conditions import SCHEDULES_REMEMBERED, Snapshot, describe, device_of, no_larger, shapes_of
from .measuring import measure_layers
from .sharding import sharded_among
from .stage import Stage, layers_of
from .step import Forwards, Step, forwards_by_backward


def planned_sequential(
    sequential: nn.Module, profile: Profile, budget: int, must_fit: bool
) -> Checkpointed:
    plan = best_plan(profile, budget) if must_fit else best_plan_or_tightest(profile, budget)
    return Checkpointed(sequential, budget, _Schedule(profile, plan))


class _Schedule:
    """A plan, ready to run."""

    def __init__(self, profile: Profile, plan: Plan, changes: Changes = frozenset()) -> None:
        self.profile, self.plan, self.changes = profile, plan, changes
        self.runs = forwards_by_backward(plan)
        self._modules: list[nn.Module] = []
        self._stages: list[Stage] = []

    def stages(self, modules: list[nn.Module]) -> list[Stage]:
        if modules[1:] != self._modules:  # A layer was replaced, or the model is a replica.
            self._stages = [Stage(modules[0], layout) for layout in self.profile.stages]
            self._modules = modules[1:]
        return self._stages


class _Prepared(NamedTuple):
    """What a step found out, for the next one that is like it."""

    snapshot: Snapshot
    values: Values
    layers: list[str]
    stages: list[Stage]
    runs: list[tuple[int, Forwards]]
    device: torch.device


class Checkpointed(nn.Module):
    """Shares its layers, and their names, with the Sequential that it was made from."""

    def __init__(self, sequential: nn.Module, budget: int, schedule: _Schedule) -> None:
        super().__init__()
        for name in list(vars(self)):  # Layers, weights, buffers, hooks and mode.
            vars(self)[name] = copy.copy(vars(sequential)[name])
        self._budget = budget
        self._schedules = [schedule]  # The one used last comes first.
        self._prepared: _Prepared | None = None
        # A reference to itself would keep the model alive until the next collection.
        self._attributes = Attributes(self, only_layers=True)

    @property
    def plan(self) -> Plan:
        """The plan of the latest step."""
        return self._schedules[0].plan

    @property
    def profile(self) -> Profile:
        """The measurements behind `plan`."""
        return self._schedules[0].profile

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[nn.Module]:
        return iter(self._plain())

    def __getitem__(self, index: int | slice) -> nn.Module:
        """A layer; or for a slice, a plain Sequential."""
        return self._plain()[index]

    def _plain(self) -> nn.Sequential:
        layers: OrderedDict[str, Any] = OrderedDict(self._modules)
        return nn.Sequential(layers)

    def forward(self, input: Any) -> Any:
        if not torch.is_grad_enabled():
            for layer in layers_of(self).values():
                input = layer(input)
            return input
        return self._step(input)

    @uncompiled
    def _step(self, input: Any) -> Any:
        prepared, layers = self._prepared, list(layers_of(self))
        if not (
            prepared
            and prepared.layers == layers
            and prepared.snapshot.holds(self, input)
            and prepared.values.are_unchanged()
        ):
            prepared = self._prepared = self._prepare(input, layers)
        output = Step(prepared.stages, prepared.runs, prepared.device).forward(input)
        if not prepared.values.are_unchanged():
            self._attributes.note_state(self)
        return output

    def _prepare(self, input: Any, layers: list[str]) -> _Prepared:
        modules = list(self.modules())
        if sharded_among(modules):
            raise RuntimeError(
                "this Sequential was sharded after it was planned; "
                "call fully_shard first, and then rotor.checkpointed"
            )
        device = device_of(modules, input)
        schedule = self._schedule_for(input, describe(modules, input, device))
        snapshot, values = Snapshot(modules, input), self._attributes.values(self)
        return _Prepared(snapshot, values, layers, schedule.stages(modules), schedule.runs, device)

    def _schedule_for(self, value: Any, conditions: str) -> _Schedule:
        shapes, layers = shapes_of(value), list(layers_of(self))
        changes = self._attributes.changes(self)
        for schedule in self._schedules:
            known = schedule.profile
            same_layers = layers == [name for stage in known.stages for name in stage.layers]
            same_conditions = known.conditions == conditions and schedule.changes == changes
            if same_layers and same_conditions and no_larger(shapes, known.shapes):
                break
        else:
            profile = measure_layers(self, value)
            schedule = _Schedule(profile, best_plan_or_tightest(profile, self._budget), changes)
        others = [other for other in self._schedules if other is not schedule]
        self._schedules = [schedule, *others][:SCHEDULES_REMEMBERED]
        return schedule
