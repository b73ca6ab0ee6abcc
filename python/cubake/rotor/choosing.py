"""Picks for each block what it keeps, when each recomputes the rest just before its backward."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .plan import Plan, keep_everything
from .profile import Choice, Profile

_BUCKETS = 1000


class _Start(NamedTuple):
    """Choices for the first blocks."""

    resident: int
    time: float
    choices: tuple[int | None, ...]


def choose(profile: Profile, budget: int) -> Plan | None:
    """The fastest such plan, to within a bucket of memory for each block; or None if none fits."""
    chain, bucket = profile.chain, max(1, budget // _BUCKETS)
    starts = [_Start(chain.x[0], 0, ())]
    for i in range(len(chain)):
        longer = sorted(
            (start.resident + choice.xbar, start.time + choice.time, position, number)
            for number, (choice, need) in enumerate(_options(profile, i))
            for position, start in enumerate(starts)
            if start.resident + need <= budget
        )
        earlier, starts = starts, []
        for resident, time, position, number in longer:
            if resident + chain.btmp[-1] > budget or (starts and time >= starts[-1].time):
                continue
            # The lightest start always stays, so that no feasible budget is missed.
            if len(starts) > 1 and resident // bucket == starts[-1].resident // bucket:
                starts.pop()
            picked = number - 1 if number else None
            starts.append(_Start(resident, time, (*earlier[position].choices, picked)))
    return _plan_of(profile, starts[-1].choices) if starts else None


def least_budget(profile: Profile) -> int:
    """The least budget for which `choose` finds a plan."""
    chain = profile.chain
    options = [_options(profile, i) for i in range(len(chain))]

    def fits(budget: int) -> bool:
        resident = chain.x[0]
        for block in options:
            sizes = (choice.xbar for choice, need in block if resident + need <= budget)
            resident += min(sizes, default=budget + 1)
        return resident + chain.btmp[-1] <= budget

    short, enough = -1, keep_everything(chain).peak
    while enough - short > 1:
        middle = (short + enough) // 2
        short, enough = (short, middle) if fits(middle) else (middle, enough)
    return enough


def _options(profile: Profile, i: int) -> list[tuple[Choice, int]]:
    """Keeping the whole block, and then its choices. Each has the memory that the block needs."""
    chain = profile.chain
    whole = Choice((), 0, chain.xbar[i + 1], chain.btmp[i])
    return [
        (choice, choice.xbar + max(chain.ftmp[i], chain.x[i + 1] + choice.btmp))
        for choice in (whole, *profile.blocks[i].choices)
    ]


def _plan_of(profile: Profile, choices: tuple[int | None, ...]) -> Plan:
    """To the simulator, such a block is a stage with a smaller record and a longer backward."""
    chain = profile.chain
    btime, xbar, btmp = list(chain.btime), list(chain.xbar), list(chain.btmp)
    for i, number in enumerate(choices):
        if number is not None:
            choice = profile.blocks[i].choices[number]
            btime[i], xbar[i + 1], btmp[i] = btime[i] + choice.time, choice.xbar, choice.btmp
    plan = keep_everything(replace(chain, btime=btime, xbar=xbar, btmp=btmp))
    return replace(plan, choices=choices)
