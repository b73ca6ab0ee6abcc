"""The three questions about a chain: the best plan, the smallest budget, and the whole curve."""

from __future__ import annotations

import math
from typing import NamedTuple

from .chain import Chain
from .plan import Plan, keep_everything, simulate
from .quantities import format_size, parse_budget, whole_number
from .rounding import in_slots, tick_exponent
from .table import backtrack, least_memory, tabulate


class Infeasible(ValueError):
    """No plan fits. `smallest` is the least budget that works with as many slots, if any does."""

    def __init__(self, message: str, smallest: int | None = None) -> None:
        super().__init__(message)
        self.smallest = smallest


def too_small(budget: int, smallest: int) -> Infeasible:
    return Infeasible(
        f"no plan fits in {format_size(budget)}; "
        f"the smallest budget that works is {format_size(smallest)}",
        smallest,
    )


class Point(NamedTuple):
    """A step of the curve. Its plan is `solve(chain, point.budget, point.slots)`."""

    budget: int
    time: float
    slots: int


def solve(chain: Chain, budget: float | str, slots: int = 500) -> Plan:
    """The fastest plan within `budget` (bytes, or a text such as "8GiB"), counted in `slots`."""
    budget, slots = parse_budget(budget), whole_number("slots", slots, least=1)
    capacity = min(slots, budget)
    problem = in_slots(chain, max(1, budget // slots), capacity)
    capacity = min(capacity, problem.need_to_keep_everything())
    memory = capacity - problem.x[0]
    if memory >= 0:
        table = tabulate(problem, capacity)
        if table(0, problem.loss, memory) < math.inf:
            plan = simulate(chain, backtrack(problem, table, memory))
            if plan.peak > budget:
                raise AssertionError(f"the plan takes {plan.peak} bytes of a budget of {budget}")
            return plan
        del table
    raise too_small(budget, smallest_budget(chain, slots))


def solve_tightly(chain: Chain, budget: int, slots: int) -> Plan:
    """`solve`, and then wins back the memory that rounding up has wasted.

    A plan for a few more slots often fits as well, which the simulator can tell.
    """
    plan = solve(chain, budget, slots)
    if budget <= slots:
        return plan
    capacity = slots + min(slots, len(chain) + 4)  # Each resident value wastes less than a slot.
    problem = in_slots(chain, budget // slots, capacity)
    table = tabulate(problem, capacity)
    row = [table(0, problem.loss, memory) for memory in range(capacity - problem.x[0] + 1)]
    faster = [m for m in range(slots - problem.x[0] + 1, len(row)) if row[m] < row[m - 1]]
    while faster:
        middle = len(faster) // 2
        candidate = simulate(chain, backtrack(problem, table, faster[middle]))
        if candidate.peak <= budget:
            plan, faster = candidate, faster[middle + 1 :]
        else:
            faster = faster[:middle]
    return plan


def smallest_budget(chain: Chain, slots: int = 500) -> int:
    """The least budget for which `solve` finds a plan. It finds one for every larger budget."""
    slots = whole_number("slots", slots, least=1)

    def need(unit: int) -> int:
        return least_memory(in_slots(chain, unit, slots))

    if (exact := need(1)) <= slots:
        return exact
    # A larger unit never makes a size take more slots; at the largest, each takes one.
    short, enough = 1, max(*chain.x, *chain.xbar, *chain.ftmp, *chain.btmp)
    if (fewest := need(enough)) > slots:
        raise Infeasible(f"no budget works with slots={slots}; this chain needs at least {fewest}")
    while enough - short > 1:
        middle = (short + enough) // 2
        if need(middle) <= slots:
            enough = middle
        else:
            short = middle
    return enough * slots


def curve(chain: Chain, slots: int = 500) -> list[Point]:
    """Time against memory, from one table: each budget at which the best plan gets faster.

    A slot is the peak of ordinary training divided by `slots`. The last point recomputes nothing.
    """
    ordinary = keep_everything(chain)
    unit = max(1, -(-ordinary.peak // whole_number("slots", slots, least=1)))
    problem = in_slots(chain, unit, ordinary.peak)
    capacity = problem.need_to_keep_everything()
    table, exponent = tabulate(problem, capacity), tick_exponent(chain)
    points, best = [], math.inf
    for used in range(problem.x[0], capacity + 1):
        if (ticks := table(0, problem.loss, used - problem.x[0])) < best:
            best = ticks
            time = ordinary.time + math.ldexp(ticks, exponent)
            points.append(Point(used * unit, time, max(1, used)))
    return points
