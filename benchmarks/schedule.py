"""How close a build's steps came to their bound, and how far its time left was from the truth.

It reads the logs of cubake's contenders that `compare.py --keep` has left.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from pathlib import Path

from harness.results import markdown_table

UNITS = {"h": 3600, "m": 60, "s": 1}
LINE = re.compile(r"^cubake: \[(\w+)\] [^:]*?(?:, (?:about )?(\w+)(?: to (\w+))? left)?:", re.M)


def seconds(text: str) -> int:
    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\d+)([hms])", text))


def times_left(log: str, end: float) -> str:
    """The truth is the time until the last step ends. A range counts as its geometric mean."""
    cells, close = [], 0
    for now, least, most in LINE.findall(log):
        truth = end - seconds(now)
        if 0 < truth <= 0.8 * end:
            shown = math.sqrt(seconds(least) * seconds(most or least))
            cells.append(f"{shown:.0f}/{truth:.0f}" if least else f"none/{truth:.0f}")
            close += abs(shown - truth) <= 0.3 * truth
    return f"{close} of {len(cells)} within 30%: " + ", ".join(cells)


def row_for(log: Path) -> list[str]:
    if not (log.is_file() and log.with_suffix(".json").is_file()):
        raise SystemExit(f"{log} is not a log of a cubake contender, with a .json file beside it")
    report = json.loads(log.with_suffix(".json").read_text())
    steps = report["steps"]
    times = [step["time_s"] for step in steps]
    bound = max(sum(times) / report["cpus"], *times)
    running = report["wall_s"] - sum(report["idle_s"].values())
    end = max(step["end_s"] for step in steps)
    shown = times_left(log.read_text(errors="replace"), end)
    return [str(log), f"{running:.0f}", f"{running / bound:.2f}", shown]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    head = ["Log", "Steps, s", "Over the bound", "Shown/true seconds left, after the first fifth"]
    print(markdown_table(head, [row_for(log) for log in parser.parse_args().logs]))


if __name__ == "__main__":
    main()
