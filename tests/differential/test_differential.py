"""A few seeds of each kind of project, and a check that a wrong object would be noticed."""

import re
import sys
from pathlib import Path

import pytest

from helpers import CUBAKE, need, run, write

SCRIPT = Path(__file__).with_name("run.py")


def differential(*arguments, cubake=CUBAKE, **options):
    need("g++", "clang++", "make", "ninja")
    return run(sys.executable, SCRIPT, "--cubake", cubake, "--jobs", 1, *arguments, **options)


@pytest.mark.parametrize(
    ("kind", "seed", "cases", "must_happen"),
    [
        ("small", 1, 30, ["cache hit", "program run"]),
        ("heavy", 1, 4, ["precompiled-header", "twin"]),
        ("nvcc", 1, 5, ["cached step", "dropping", "program run"]),
        ("nvcc-heavy", 600, 1, ["shared-includes", "shared-parse", "precompiled-header of nvcc"]),
    ],
)
def test_random_projects_build_as_they_do_plainly(kind, seed, cases, must_happen):
    if "nvcc" in kind:
        need("nvcc")
    tally = differential("--only", kind, "--seed", seed, "--cases", cases).stdout
    counted = re.findall(r"^(\S.*?) +\d+ +\d+$", tally, re.MULTILINE)
    assert set(must_happen) <= set(counted), tally
    assert f"\n{cases} cases in " in tally


def test_random_edits_build_as_they_do_plainly():
    need("nvcc")
    tally = run(
        sys.executable, SCRIPT.with_name("edits.py"), "--cubake", CUBAKE, "--edits", 5
    ).stdout
    assert {"kept-includes", "kept-parse", "late-fatbin", "precompiled-header"} <= set(
        tally.split()
    ), tally
    assert "cached host" in tally


def test_a_changed_object_is_reported_and_kept(here):
    change = "find . -name 'unit0.o' -o -name out.o | xargs -rn1 objcopy --add-symbol added=0"
    write({"faulty": f'#!/bin/sh\n{CUBAKE} "$@" && {change}\n'})
    options = {"cubake": "./faulty", "env": {"TMPDIR": here}, "check": False}
    result = differential("--cases", 1, "--seed", 2, **options)
    assert result.returncode == 1
    assert "differs in symbols" in result.stdout and "--cases 1 --seed 2" in result.stdout
    assert list(here.glob("differential-*/2/cubake/**/*.o"))
