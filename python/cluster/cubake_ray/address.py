"""Chooses the cluster. Its workers see the sources and supply the code, so it is never a guess.

Ray's own `auto` takes any user's node on this machine, or a file in /tmp that anyone may write.
"""

from __future__ import annotations

import os
from pathlib import Path

_OPTION = "--gcs-address="


def cluster_address() -> str:
    named = os.environ.get("RAY_ADDRESS", "").strip()
    if "://" in named:
        raise ValueError("RAY_ADDRESS must be HOST:PORT, with cubake on a node of the cluster")
    if named not in ("", "auto"):
        return named
    joined = sorted(
        {head for process in Path("/proc").glob("[0-9]*") for head in _head_of(process)}
    )
    if not joined:
        raise ValueError(
            "you have started no Ray node on this machine; run `ray start`, or name a cluster "
            "that you trust in RAY_ADDRESS"
        )
    if len(joined) > 1:
        raise ValueError(f"you have nodes of {' and '.join(joined)}; name one in RAY_ADDRESS")
    return joined[0]


def _head_of(process: Path) -> list[str]:
    """Nothing unless the process is a node that this user started."""
    try:
        if not (process / "exe").readlink().name.startswith("raylet"):
            return []
        # In another network the same address is another machine's.
        if (process / "ns/net").readlink() != Path("/proc/self/ns/net").readlink():
            return []
        owners = (process / "status").read_bytes().partition(b"\nUid:")[2].split()[:2]
        words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
    except OSError:
        return []
    if [*map(int, owners)] != [os.getuid(), os.geteuid()]:
        return []
    return [word.removeprefix(_OPTION) for word in words if word.startswith(_OPTION)]
