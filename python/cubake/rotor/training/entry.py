"""`measure` and `checkpointed`. They take a Sequential by its layers, and others by blocks."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, Callable

import torch
from torch import Tensor, nn

from ..profile import Profile
from ..quantities import parse_share
from .blocks import Arguments, measure_blocks, planned_twin, without_plan
from .budgets import read_budget
from .compiling import uncompiled
from .conditions import device_of
from .matching import check_names, mismatch
from .measuring import measure_layers
from .module import Checkpointed, planned_sequential
from .own_checkpointing import any_switched_on, with_switch
from .sharding import sharded_among


def measure(
    model: nn.Module | None = None,
    sample: Any = None,
    loss: Callable[[Any], Tensor] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    sequential: nn.Module | None = None,
) -> Profile:
    """Times and sizes of the step `model(sample, **kwargs)`, in the current mode and autocast.

    `loss` maps the output to a scalar. Without it, a loss in the output is used, or else room is
    left for four copies of the output. The model, the sample and the random generators are left as
    they were. `sequential` is another name for `model`.
    """
    model = _checked(model, sequential)
    if torch.is_inference_mode_enabled():
        raise RuntimeError("a training step cannot be measured in inference mode")
    if _is_sequential(model, kwargs):
        return uncompiled(measure_layers)(model, sample, loss)
    arguments, model = _arguments(model, sample, kwargs), without_plan(model)
    try:
        return uncompiled(measure_blocks)(model, model, arguments, loss)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # Some models do take a dict, so it is suspected only once the call has failed.
        if not _names_parameters(sample, model):
            raise
        raise TypeError(
            f"the sample is a dict, and {type(model).__name__} failed with it as its first "
            f"argument ({error}); to pass its items by name, give it as kwargs= instead"
        ) from error


def checkpointed(
    model: nn.Module | None = None,
    sample: Any = None,
    budget: float | str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    profile: Profile | None = None,
    sequential: nn.Module | None = None,
) -> Any:
    """The same model, trained as fast as it can be within `budget`.

    A budget is bytes, a size such as "8GiB", a share of the plain step such as "50%", or "auto".
    It measures `model(sample, **kwargs)`, unless `profile` is one of that step.
    Raises `Infeasible`. `sequential` is another name for `model`.
    """
    model = _checked(model, sequential)
    if budget is None or isinstance(budget, Mapping):
        hint = "such as budget='8GiB', budget='50%' or budget='auto'"
        if isinstance(sample, (str, int, float)):
            hint = f"and its second argument is the sample; write budget={sample!r}"
        raise TypeError(f"checkpointed needs a budget, {hint}")
    bytes_for = read_budget(budget)
    arguments, is_share = _arguments(model, sample, kwargs), parse_share(budget) is not None
    is_stale = profile is not None and not _holds(profile, model, arguments, is_share)
    if profile is None or is_stale:
        profile = measure(model, sample, kwargs=kwargs)
    size = bytes_for(profile.chain, model, device_of(list(model.modules()), arguments.tensors))
    if profile.blocks:
        return planned_twin(model, profile, size)
    # A size that was chosen for the old profile is treated as it would be in a later step.
    return planned_sequential(model, profile, size, must_fit=is_share or not is_stale)


def _holds(profile: object, model: nn.Module, arguments: Arguments, is_share: bool) -> bool:
    """If it does not, this warns, or raises an error where measuring again is not possible."""
    if not isinstance(profile, Profile):
        raise TypeError(
            f"profile must be a Profile, such as Profile.load(path), not {type(profile).__name__}"
        )
    check_names(profile, model, _is_sequential(model, arguments.kwargs) and not profile.blocks)
    if not (cause := mismatch(profile, model, arguments, exact=is_share)):
        return True
    problem = f"the profile does not match this {type(model).__name__} and sample: {cause}"
    if not arguments.tensors:
        raise ValueError(f"{problem}; give a sample, so that it can be measured again")
    # A process that measured by itself would wait for the others for ever.
    if profile.communicates or sharded_among(model.modules()):
        raise ValueError(f"{problem}; measure it again in every process")
    warnings.warn(f"{problem}; measuring again", stacklevel=3)
    return False


def _checked(model: object, sequential: object) -> nn.Module:
    if model is not None and sequential is not None:
        raise TypeError("give either model or sequential, which is another name for it")
    model = sequential if model is None else model
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    wrappers = (nn.parallel.DistributedDataParallel, nn.DataParallel)
    if isinstance(model, wrappers) or "_orig_mod" in model._modules or model._compiled_call_impl:
        raise TypeError(
            f"this {type(model).__name__} is already compiled or parallel; "
            "give rotor the plain model, and wrap the result"
        )
    if isinstance(model, Checkpointed):
        raise TypeError("this Sequential already has a plan; give rotor the plain one")
    if _is_sequential(model, None) and not model._modules:
        raise ValueError("the model has no layers")
    if not _is_sequential(model, None) and any_switched_on(with_switch(model.modules())):
        raise ValueError(
            f"the gradient checkpointing of this {type(model).__name__} is on; "
            "turn it off, because the plan takes its place"
        )
    return model


def _names_parameters(sample: Any, model: nn.Module) -> bool:
    """Whether the sample is a dict with a key that is a parameter of the forward."""
    if not isinstance(sample, Mapping):
        return False
    return any(name in sample for name in inspect.signature(model.forward).parameters)


def _runs_its_layers(model: nn.Module) -> bool:
    return isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward


def _is_sequential(model: nn.Module, kwargs: Mapping[str, Any] | None) -> bool:
    """FSDP's hooks must not run again, so a sharded Sequential is planned by its blocks."""
    return _runs_its_layers(model) and not kwargs and not sharded_among(model.modules())


def _arguments(model: nn.Module, sample: Any, kwargs: Mapping[str, Any] | None) -> Arguments:
    """A plain tuple holds the positional arguments, unless the model is a Sequential."""
    if kwargs is not None and not isinstance(kwargs, Mapping):
        raise TypeError(f"kwargs must be a dict, not {type(kwargs).__name__}")
    if type(sample) is tuple and not _runs_its_layers(model):
        return Arguments(sample, kwargs or {})
    return Arguments(() if sample is None else (sample,), kwargs or {})
