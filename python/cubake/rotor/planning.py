"""The plan that a profile gets: whole stages from the chain's solver, or a choice in each block."""

from __future__ import annotations

import warnings
from contextlib import suppress

from . import solving
from .chain import Chain
from .choosing import choose, least_budget
from .plan import Plan, keep_everything
from .profile import Profile
from .quantities import parse_budget, parse_share, whole_number
from .solving import Infeasible, Point, solve_tightly, too_small

_SLOTS = 500
_CURVE_STEPS = 32


def solve(chain: Chain | Profile, budget: float | str, slots: int = _SLOTS) -> Plan:
    """The fastest plan within `budget` (bytes, or a text such as "8GiB"), counted in `slots`.

    A Profile gets the plan that `checkpointed` would follow, and also takes a share such as "50%".
    """
    slots = _checked(chain, slots)
    if isinstance(chain, Chain):
        return solving.solve(chain, budget, slots)
    share = parse_share(budget)
    size = parse_budget(budget) if share is None else int(keep_everything(chain.chain).peak * share)
    return best_plan(chain, size, not chain.sharded, slots)


def smallest_budget(chain: Chain | Profile, slots: int = _SLOTS) -> int:
    """The least budget for which `solve` finds a plan. It finds one for every larger budget."""
    slots = _checked(chain, slots)
    if isinstance(chain, Chain):
        return solving.smallest_budget(chain, slots)
    return _smallest(chain, not chain.sharded, slots)


def curve(chain: Chain | Profile, slots: int = _SLOTS) -> list[Point]:
    """Time against memory, from the smallest budget to the one that recomputes nothing.

    A Chain gets each budget at which the best plan gets faster. A Profile is solved for 33 budgets,
    and gets those of them that are faster than the one before.
    """
    slots = _checked(chain, slots)
    if isinstance(chain, Chain):
        return solving.curve(chain, slots)
    least, most = smallest_budget(chain, slots), keep_everything(chain.chain).peak
    # The time falls fastest at first, so the budgets lie closest there.
    budgets = {least + (most - least) * i**2 // _CURVE_STEPS**2 for i in range(_CURVE_STEPS + 1)}
    points: list[Point] = []
    for budget in sorted(budgets):
        time = solve(chain, budget, slots).time
        if not points or time < points[-1].time:
            points.append(Point(budget, time, slots))
    return points


def _checked(chain: object, slots: object) -> int:
    if not isinstance(chain, (Chain, Profile)):
        raise TypeError(f"chain must be a Chain or a Profile, not {type(chain).__name__}")
    return whole_number("slots", slots, least=1)


def best_plan(profile: Profile, budget: int, may_nest: bool = True, slots: int = _SLOTS) -> Plan:
    """Without `may_nest`, a block runs again only just before its own backward."""
    ordinary = keep_everything(profile.chain)
    if ordinary.peak <= budget:
        return ordinary
    plans = [plan] if profile.blocks and (plan := choose(profile, budget)) else []
    for count in _slots_to_try(profile, slots) if may_nest else ():
        with suppress(Infeasible):
            plans.append(solve_tightly(profile.chain, budget, count))
            break
    if not plans:
        raise too_small(budget, _smallest(profile, may_nest, slots))
    return min(plans, key=lambda plan: plan.time)


def best_plan_or_tightest(profile: Profile, budget: int | None, may_nest: bool = True) -> Plan:
    """In the middle of training, a step over the budget is better than none."""
    if budget is not None:
        try:
            return best_plan(profile, budget, may_nest)
        except Infeasible as error:
            warnings.warn(f"for this input and mode, {error}; using that", stacklevel=2)
    return best_plan(profile, _smallest(profile, may_nest), may_nest)


def _slots_to_try(profile: Profile, usual: int) -> list[int]:
    # Short chains can afford fine slots, which waste less. The usual number is tried too, because
    # it now and then rounds better, and what `smallest_budget` says must work here.
    fine = min(4000, 4_000_000 // len(profile.chain) ** 2)
    return sorted({max(usual, fine), usual}, reverse=True)


def _smallest(profile: Profile, may_nest: bool, slots: int = _SLOTS) -> int:
    budgets = [least_budget(profile) if profile.blocks else keep_everything(profile.chain).peak]
    for count in _slots_to_try(profile, slots) if may_nest else ():
        with suppress(Infeasible):
            budgets.append(solving.smallest_budget(profile.chain, count))
    return min(budgets)
