"""The table and the JSON file that a benchmark leaves."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import platform
import re
import shlex
import signal
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .measure import Measurement, usable_cores


@dataclass(frozen=True)
class Run:
    contender: str
    kind: str
    measured: Measurement
    summary: Any


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    return f"{usable_cores()} cores of {model[1] if model else platform.machine()}, {memory:.0f} GB"


def markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(map(markdown_row, [head, ["---"] * len(head), *rows]))


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="written after every run")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="a new folder for outputs, logs and caches"
    )


@contextlib.contextmanager
def work_folder(keep: Path | None) -> Iterator[Path]:
    """While it is in use, SIGTERM cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
            yield Path(folder).resolve()
        return
    keep.mkdir(parents=True, exist_ok=True)
    if any(keep.iterdir()):
        raise SystemExit(f"{keep} is not empty, so the builds would not be cold")
    yield keep.resolve()


class Results:
    def __init__(self, path: Path | None, versions: dict[str, str]) -> None:
        self.path = path
        self.versions = versions
        self.command = shlex.join(["python", *sys.argv])
        self.runs: list[Run] = []

    def add(self, run: Run, log: Path) -> None:
        self.runs.append(run)
        print(f"{run.contender}, {run.kind}: {run.measured.wall_s:.2f} s", file=sys.stderr)
        if run.measured.status != 0:
            ending = log.read_text(errors="replace").splitlines()[-20:]
            print(
                f"It failed with status {run.measured.status}:", *ending, sep="\n", file=sys.stderr
            )
        if self.path:
            about = {"command": self.command, "hardware": hardware(), "tools": self.versions}
            data = {"version": 1, **about, "runs": [asdict(each) for each in self.runs]}
            draft = self.path.with_name(self.path.name + ".new")
            draft.write_text(json.dumps(data, indent=1) + "\n")
            draft.replace(self.path)

    def status(self) -> int:
        return int(any(run.measured.status != 0 for run in self.runs))

    def footer(self) -> str:
        return f"\n`{self.command}`\n\n" + "; ".join([hardware(), *self.versions.values()])

    def table(self) -> str:
        """Repeated runs give medians, and the highest peak."""
        groups: dict[tuple[str, str], list[Measurement]] = {}
        for run in self.runs:
            groups.setdefault((run.contender, run.kind), []).append(run.measured)
        rows: list[list[str]] = []
        base: tuple[float, float] | None = None
        for names, runs in groups.items():
            if any(run.status != 0 for run in runs):
                rows.append([*names, "failed", *[""] * 5])
                continue
            wall = statistics.median(run.wall_s for run in runs)
            cpu = statistics.median(run.cpu_s for run in runs)
            if not rows:
                base = (wall, cpu)
            ratios = [f"{base[0] / wall:.2f}", f"{cpu / base[1]:.2f}"] if base else ["", ""]
            peak = max(run.peak_memory_bytes for run in runs)
            shares = [run.busy for run in runs if run.busy is not None]
            memory = f"{peak / 2**30:.2f}" if peak else ""
            busy = f"{statistics.median(shares):.0%}" if shares else ""
            rows.append([*names, f"{wall:.2f}", f"{cpu:.2f}", *ratios, memory, busy])
        head = [
            "Contender",
            "Run",
            "Wall s",
            "CPU s",
            "Speed-up",
            "CPU ratio",
            "Peak GB",
            "Cores busy",
        ]
        return markdown_table(head, rows) + "\n" + self.footer()
