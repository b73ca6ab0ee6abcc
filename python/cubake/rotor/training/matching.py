"""Whether a profile that the caller brings is one of this model and this sample."""

from __future__ import annotations

import torch
from torch import nn

from ..profile import Profile
from .blocks import Arguments, layout_of
from .conditions import SWITCH, describe, describe_layers, device_of, no_larger, shapes_of
from .stage import layers_of
from .switches import Switches


def check_names(profile: Profile, model: nn.Module, by_layers: bool) -> None:
    """Refuses a profile whose names lead nowhere in the model."""
    if not by_layers:
        if not profile.blocks:
            raise ValueError("the profile is of another model: it is of a Sequential's layers")
        layout_of(model, profile, torch.device("cpu"))
        return
    if [name for stage in profile.stages for name in stage.layers] != list(layers_of(model)):
        raise ValueError("the profile is of another model: the names of the layers differ")
    buffers = {
        f"{path}.{name}"
        for path, module in model.named_modules(remove_duplicate=False)
        for name, _ in module._buffers.items()
    }
    for name in (name for stage in profile.stages for name in stage.updated_buffers):
        if name not in buffers:
            raise ValueError(f"the profile is of another model: this one has no buffer {name!r}")


def mismatch(profile: Profile, model: nn.Module, arguments: Arguments, exact: bool) -> str | None:
    """Why the profile does not hold. Unless it must be `exact`, a smaller sample does no harm.

    A model is often planned before `train()` and outside autocast, so a profile may have those on.
    """
    described, *switches = profile.conditions.split(SWITCH)
    modules, known = list(model.modules()), described.split("; ")
    layers = modules if profile.blocks else modules[1:]
    if not {describe_layers(layers), describe_layers(layers, in_training=True)} & {*known}:
        return "the model's layers, their sizes, their types or their modes differ"
    if changed := {*switches} ^ {*Switches(layers).words()}:
        then, now = (", ".join(sorted(s)) for s in (changed & {*switches}, changed - {*switches}))
        return f"it has {then or 'no such switch'} where the model has {now or 'no such switch'}"
    if not arguments.tensors:
        return None
    device = device_of(modules, arguments.tensors)
    if profile.blocks:
        conditions, shapes = arguments.conditions(modules, device), arguments.shapes
    else:
        conditions, shapes = describe(modules, arguments.args, device), shapes_of(arguments.args)
    for then, now in zip(known, conditions.split("; ")):
        if then != now and now != "autocast None" and not now.startswith("layers "):
            return f"it has {then!r} where this call has {now!r}"
    if not (shapes == profile.shapes if exact else no_larger(shapes, profile.shapes)):
        return f"its sample had the shapes {[*profile.shapes]}, and this one has {[*shapes]}"
    return None
