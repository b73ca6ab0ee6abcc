"""Blocks that a model leaves out at random, as LayerDrop does. The sample's step may lack some."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Callable

from torch import nn

from ...chain import Chain
from ...profile import Profile, StageLayout
from ..replay import saving_nothing
from .finding import tensors_of_output

_TRIES = 6


def with_skipped(model: nn.Module, blocks: list[str]) -> list[str]:
    """The blocks, and in their places the like members of their lists that did not run."""
    names = list(blocks)
    for block in blocks:
        path = list_of(block)
        owner, kind = model.get_submodule(path), type(model.get_submodule(block))
        if not isinstance(owner, (nn.ModuleList, nn.Sequential)):
            continue
        members = [f"{path}.{n}".lstrip(".") for n, m in owner.named_children() if type(m) is kind]
        # A member that was opened for the blocks inside it did run.
        members = [name for name in members if not any(b.startswith(f"{name}.") for b in blocks)]
        position = names.index(next((name for name in members if name in names), block))
        for name in members:
            if name not in names:
                names.insert(position, name)
            position = names.index(name) + 1
    return names


def any_runs(model: nn.Module, names: set[str], forward: Callable[[], Any]) -> bool:
    """Whether other random numbers make one of these modules return something with a gradient."""
    ran: list[bool] = []

    def note(_: nn.Module, __: Any, output: Any) -> None:
        ran.extend(True for tensor in tensors_of_output(output) if tensor.requires_grad)

    with ExitStack() as stack:
        stack.enter_context(saving_nothing())
        for name in names:
            stack.enter_context(model.get_submodule(name).register_forward_hook(note))
        for _ in range(_TRIES):
            forward()
            if ran:
                return True
    return False


def list_of(block: str) -> str:
    return block.rpartition(".")[0]


def completed(profile: Profile, names: list[str], growths: list[int]) -> Profile:
    """Each name that was not measured gets the costs of the largest block of its list.

    `growths` has the bytes that each measured block leaves behind if it keeps only its input.
    """
    chain, known = profile.chain, [stage.layers[0] for stage in profile.stages]
    left, rows = iter(range(len(known))), []
    unplanned = 0
    for name, following in zip_longest(names, names[1:]):
        like = [i for i, n in enumerate(known) if list_of(n) == list_of(name)]
        rows.append(next(left) if name in known else max(like, key=lambda i: chain.xbar[i + 1]))
        # No plan can free what a block leaves behind beyond its activation, such as a cache of
        # keys. The output of the sample's last block is no activation either.
        if name not in known or (rows[-1] == like[-1] and following and following not in known):
            unplanned += max(0, max(growths[i] for i in like) - chain.x[rows[-1] + 1])
    chain = Chain(
        ftime=[chain.ftime[i] for i in rows],
        btime=[chain.btime[i] for i in [*rows, -1]],
        x=[chain.x[0] + unplanned, *(chain.x[i + 1] for i in rows)],
        xbar=[chain.xbar[0] + unplanned, *(chain.xbar[i + 1] for i in rows)],
        ftmp=[chain.ftmp[i] for i in rows],
        btmp=[chain.btmp[i] for i in [*rows, -1]],
    )
    stages = tuple(StageLayout((name,)) for name in names)
    blocks = tuple(profile.blocks[i] for i in rows)
    return replace(profile, chain=chain, stages=stages, blocks=blocks)
