"""How far the time left that a build showed was from the truth.

It reads the folders of cubake's contenders that `compare.py --keep` has left.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
from pathlib import Path

from harness.contenders import find_tool
from harness.results import markdown_table

UNITS = {"h": 3600, "m": 60, "s": 1}
LINE = re.compile(r"^cubake: \[(\w+)\] [^:]*?(?:, (?:about )?(\w+)(?: to (\w+))? left)?:", re.M)


def seconds(text: str) -> int:
    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\d+)([hms])", text))


def row_for(folder: Path) -> list[str]:
    """The truth is the time until the last step ends. A range counts as its geometric mean."""
    command = [find_tool("cubake"), "--cache-dir", str(folder / "cache"), "report", "--json"]
    end = max(step["end_s"] for step in json.loads(subprocess.check_output(command))["steps"])
    cells = []
    for now, least, most in LINE.findall((folder / "cold.log").read_text(errors="replace")):
        truth = end - seconds(now)
        if 0 < truth <= 0.8 * end:
            shown = math.sqrt(seconds(least) * seconds(most or least))
            cells.append(f"{shown:.0f}/{truth:.0f}" if least else f"none/{truth:.0f}")
    return [str(folder), ", ".join(cells)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    rows = [row_for(folder) for folder in parser.parse_args().folders]
    print(markdown_table(["Build", "Shown/true seconds, after the first fifth"], rows))


if __name__ == "__main__":
    main()
