"""Which values of a block are worth keeping.

At a given price of memory in time, the best set to keep is a minimum cut of the block's graph:
what the backward needs is either kept, or made by an operator whose inputs are then needed too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

from .tape import Operation, Value

# The solver mixes the choices of all blocks, so closer ones would gain little.
_FINEST_SHARE = 1 / 16
_SOURCE, _SINK = "source", "sink"


class Cut(NamedTuple):
    kept: frozenset[Value]
    size: int
    nanoseconds: int


def best_cuts(
    times: Mapping[Operation, int], sizes: Mapping[Value, int], saved: Collection[Value]
) -> list[Cut]:
    """From the lightest on, without the one that keeps all that is saved.

    `sizes` has the values that the operations make, with what it costs to keep each.
    """
    whole = Cut(frozenset(saved), sum(sizes[value] for value in saved), 0)
    if not whole.size:
        return []
    lightest = _cut(times, sizes, saved, sum(times.values()) + 1, 1)
    cuts, gaps = [lightest], [(lightest, whole)]
    while gaps:
        light, heavy = gaps.pop()
        per_byte, per_nanosecond = light.nanoseconds - heavy.nanoseconds, heavy.size - light.size
        if per_byte > 0 and per_nanosecond > whole.size * _FINEST_SHARE:
            between = _cut(times, sizes, saved, per_byte, per_nanosecond)
            if light.size < between.size < heavy.size:
                cuts.append(between)
                gaps += [(light, between), (between, heavy)]
    return sorted(cuts, key=lambda cut: cut.size)


def _cut(
    times: Mapping[Operation, int],
    sizes: Mapping[Value, int],
    saved: Collection[Value],
    per_byte: int,
    per_nanosecond: int,
) -> Cut:
    unlimited = per_nanosecond * sum(times.values()) + 1
    room: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    room[_SOURCE] = dict.fromkeys(saved, unlimited)
    for operation, time in times.items():
        room[operation][_SINK] = per_nanosecond * time
        room[operation].update((value, unlimited) for value in operation.inputs if value in sizes)
        for value in operation.outputs:
            room[value][operation] = unlimited if value.is_overwritten else per_byte * sizes[value]
    needed = _source_side(room)
    skipped = [operation for operation in times if operation not in needed]
    kept = frozenset(v for operation in skipped for v in operation.outputs if v in needed)
    time = sum(times.values()) - sum(times[operation] for operation in skipped)
    return Cut(kept, sum(sizes[value] for value in kept), time)


def _source_side(room: dict[Hashable, dict[Hashable, int]]) -> Collection[Hashable]:
    """Sends flow along shortest paths until none is left, and returns what is still in reach."""
    while True:
        parents: dict[Hashable, Hashable] = {_SOURCE: None}
        queue: list[Hashable] = [_SOURCE]
        for node in queue:
            for other, left in room[node].items():
                if left and other not in parents and other is not _SINK:
                    parents[other] = node
                    queue.append(other)
        ends = [node for node in queue if room[node].get(_SINK)]
        if not ends:
            return parents
        for end in ends:
            path: list[tuple[Hashable, Hashable]] = [(end, _SINK)]
            while (parent := parents[path[-1][0]]) is not None:
                path.append((parent, path[-1][0]))
            flow = min(room[start][stop] for start, stop in path)
            for start, stop in path:
                room[start][stop] -= flow
                room[stop][start] = room[stop].get(start, 0) + flow
