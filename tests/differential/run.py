#!/usr/bin/env python3
"""Builds random projects plainly and under cubake, and reports every difference."""

import argparse
import itertools
import multiprocessing
import os
import resource
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from case import run_case
from generator import KINDS, kind_of
from machine import Machine

PROGRESS_EVERY_S = 15


def read_arguments():
    build = Path(os.environ.get("CUBAKE_BUILD", Path(__file__).resolve().parents[2] / "build"))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", type=int, default=100, help="how many (default: 100)")
    add("--seed", type=int, default=1, help="of the first case; the others follow (default: 1)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases at once")
    add("--seconds", type=float, default=float("inf"), help="stop after this time")
    add("--only", nargs="+", choices=KINDS, default=KINDS, help="skip the seeds of other kinds")
    add("--cubake", default=str(build / "bin" / "cubake"), help="the program to test")
    add("--plain-twice", action="store_true", help="test the comparison itself, with no cubake")
    arguments = parser.parse_args()
    if arguments.cases < 1 or arguments.jobs < 1:
        parser.error("--cases and --jobs must be at least 1")
    return arguments


def start_worker():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))


class Tally:
    def __init__(self):
        self.start, self.cases, self.differing = time.monotonic(), 0, []
        self.cases_with, self.totals, self.features = Counter(), Counter(), set()

    def add(self, result):
        self.cases += 1
        self.cases_with.update(result.counts.keys())
        self.totals += result.counts
        self.features.update(result.features)
        if result.difference:
            self.differing.append(result.seed)

    def seconds(self):
        return time.monotonic() - self.start

    def progress(self):
        return f"{self.cases} cases in {self.seconds():.0f} s, {len(self.differing)} differ"

    def show(self):
        print(f"\n{'':32}{'cases':>8}{'times':>8}")
        for name in sorted(self.totals):
            print(f"{name:32}{self.cases_with[name]:8}{self.totals[name]:8}")
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / max(self.cases, 1)
        print(f"{len(self.features)} features, {cpu:.2f} CPU-seconds a case")
        print(self.progress(), *sorted(self.differing)[:100])


def run_cases(machine, seeds, arguments, tally):
    how = "--plain-twice" if arguments.plain_twice else f"--cubake {shlex.quote(machine.cubake)}"
    with multiprocessing.Pool(arguments.jobs, start_worker) as pool:
        results = pool.imap_unordered(partial(run_case, machine), seeds)
        next_progress = PROGRESS_EVERY_S
        while tally.cases < len(seeds) and tally.seconds() < arguments.seconds:
            if tally.seconds() > next_progress:
                print(tally.progress())
                next_progress += PROGRESS_EVERY_S
            try:
                result = results.next(timeout=1)
            except multiprocessing.TimeoutError:
                continue
            tally.add(result)
            if result.difference:
                print(f"seed {result.seed}: {result.difference}")
                print(f"  features: {' '.join(result.features)}")
                print(f"  kept in:  {machine.folder / str(result.seed)}")
                print(f"  replay:   python3 {sys.argv[0]} {how} --cases 1 --seed {result.seed}")
        if tally.cases == len(seeds):
            pool.close()
            pool.join()


def main():
    arguments = read_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    wanted = (seed for seed in itertools.count(arguments.seed) if kind_of(seed) in arguments.only)
    seeds = list(itertools.islice(wanted, arguments.cases))
    with_nvcc = any("nvcc" in kind_of(seed) for seed in seeds)
    needed = ["gcc", "g++", "make", "ninja", "objcopy", *["nvcc"] * with_nvcc]
    for program in needed + [arguments.cubake] * (not arguments.plain_twice):
        if not shutil.which(program):
            sys.exit(f"{program} was not found")
    cubake = None if arguments.plain_twice else os.path.abspath(shutil.which(arguments.cubake))

    folder, tally = Path(tempfile.mkdtemp(prefix="differential-")).resolve(), Tally()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run_cases(Machine(folder, cubake, with_nvcc), seeds, arguments, tally)
    except KeyboardInterrupt:
        return 130
    finally:
        tally.show()
        if not tally.differing:
            shutil.rmtree(folder, ignore_errors=True)
    return 1 if tally.differing else 0


if __name__ == "__main__":
    sys.exit(main())
