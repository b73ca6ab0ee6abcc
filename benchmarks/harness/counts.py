"""How many compiles a cache answered and how many ran, by the cache's own statistics."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from typing import Any

from .contenders import Setup

#: ccache's counters for a compile that it handed to the compiler.
CCACHE_RAN = (
    "cache_miss",
    "bad_compiler_arguments",
    "could_not_use_modules",
    "could_not_use_precompiled_header",
    "multiple_source_files",
    "preprocessor_error",
    "unsupported_code_directive",
    "unsupported_compiler_option",
    "unsupported_source_language",
)


@dataclass(frozen=True)
class Counts:
    cached: int
    ran: int
    #: All that the tool reported.
    statistics: Any


def _cubake(setup: Setup) -> Counts:
    summary = setup.take_summary()
    if summary is None:
        return Counts(0, 0, None)
    commands = summary["commands"]
    return Counts(commands["cached"], commands["total"] - commands["cached"], summary)


def _ccache(setup: Setup) -> Counts:
    text = subprocess.check_output([*setup.launcher, "--print-stats"], env=setup.env, text=True)
    subprocess.check_output([*setup.launcher, "--zero-stats"], env=setup.env)
    counters = {name: int(value) for name, value in map(str.split, text.splitlines())}
    cached = counters["direct_cache_hit"] + counters["preprocessed_cache_hit"]
    return Counts(cached, sum(counters.get(name, 0) for name in CCACHE_RAN), counters)


def _sccache(setup: Setup) -> Counts:
    show = [*setup.launcher, "--show-stats", "--stats-format=json"]
    stats = json.loads(subprocess.check_output(show, env=setup.env))["stats"]

    def files(kind: str) -> int:
        """The steps within nvcc are counted under other languages."""
        return sum(stats[kind]["counts"].get(language, 0) for language in ("C/C++", "CUDA"))

    ran = files("cache_misses") + stats["requests_not_cacheable"]
    return Counts(files("cache_hits"), ran, stats)


def take_counts(cache: str, setup: Setup) -> Counts:
    """Those of the build that has just ended. A copy of the cache then starts from zero."""
    return {"cubake": _cubake, "ccache": _ccache, "sccache": _sccache}[cache](setup)
