"""The plan that a profile gets: whole stages from the chain's solver, or a choice in each block."""

from __future__ import annotations

import warnings
from contextlib import suppress

from .choosing import choose, least_budget
from .plan import Plan, keep_everything
from .profile import Profile
from .solving import Infeasible, smallest_budget, solve_tightly, too_small


def best_plan(profile: Profile, budget: int, may_nest: bool = True) -> Plan:
    """Without `may_nest`, a block runs again only just before its own backward."""
    ordinary = keep_everything(profile.chain)
    if ordinary.peak <= budget:
        return ordinary
    plans = [plan] if profile.blocks and (plan := choose(profile, budget)) else []
    for slots in _slots_to_try(profile) if may_nest else ():
        with suppress(Infeasible):
            plans.append(solve_tightly(profile.chain, budget, slots))
            break
    if not plans:
        raise too_small(budget, _smallest(profile, may_nest))
    return min(plans, key=lambda plan: plan.time)


def best_plan_or_tightest(profile: Profile, budget: int | None, may_nest: bool = True) -> Plan:
    """In the middle of training, a step over the budget is better than none."""
    if budget is not None:
        try:
            return best_plan(profile, budget, may_nest)
        except Infeasible as error:
            warnings.warn(f"for this input and mode, {error}; using that", stacklevel=2)
    return best_plan(profile, _smallest(profile, may_nest), may_nest)


def _slots_to_try(profile: Profile) -> list[int]:
    # Short chains can afford fine slots, which waste less. The usual number is tried too, because
    # it now and then rounds better, and what `smallest_budget` says must work here.
    return sorted({max(500, min(4000, 4_000_000 // len(profile.chain) ** 2)), 500}, reverse=True)


def _smallest(profile: Profile, may_nest: bool) -> int:
    budgets = [least_budget(profile) if profile.blocks else keep_everything(profile.chain).peak]
    for slots in _slots_to_try(profile) if may_nest else ():
        with suppress(Infeasible):
            budgets.append(smallest_budget(profile.chain, slots))
    return min(budgets)
