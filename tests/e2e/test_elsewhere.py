"""With a compiler or on a system that it does not know, cubake says so and runs the command."""

import re
import sys
from pathlib import Path

import pytest

from helpers import CUBAKE, ROOT, cubake, need, need_module, run, write

NOTE = (
    "cubake: oddcc is not nvcc, gcc or clang, so it runs as it is; only its calls of those gain\n"
)
OTHER_SYSTEM = "cubake: this system is not Linux, so commands run as they are\n"


@pytest.mark.parametrize(
    "command", [["./oddcc", "-c", "a b.c", "-o", "a.o"], ["ninja", "-j1"], ["make"]]
)
def test_an_unknown_compiler_runs_unchanged_and_is_named_once(here, command):
    need("ninja", "make")
    rule = "rule odd\n  command = ./oddcc -c 'a b.c' -o $out\nbuild a.o: odd\nbuild b.o: odd\n"
    recipe = ".PHONY: all\nall: a.o b.o\n%.o:\n\t./oddcc -c 'a b.c' -o $@\n"
    compiler = '#!/bin/sh\nprintf "%s|" "$0" "$@" > "$4"\n'
    write({"oddcc": compiler, "build.ninja": rule, "Makefile": recipe})
    assert cubake(*command).stderr.count(NOTE) == 1
    assert Path("a.o").read_text() == "./oddcc|-c|a b.c|-o|a.o|"


def test_a_known_compiler_behind_an_unknown_one_is_still_taken(here):
    write({"oddcc": '#!/bin/sh\nexec gcc "$@"\n', "a.c": "int a;\n"})
    assert cubake("./oddcc", "-c", "a.c", "-o", "a.o").summary["commands"]["total"] == 1


def test_the_package_for_another_system_runs_the_command(here):
    need_module("scikit_build_core")
    run(
        *(sys.executable, "-m", "pip", "install", ROOT, "--no-deps", "--no-build-isolation"),
        *("--target", "site", "--config-settings=cmake.define.CMAKE_SYSTEM_NAME=Darwin"),
    )
    assert not list(here.glob("site/**/*.so"))
    listed = run(CUBAKE, "--help").stdout.partition("Options:")[2]
    options = re.findall(r"^  (?:-\w, )?(--[a-z-]+)( [A-Z]+\b)?", listed, re.MULTILINE)
    words = [word for name, value in options for word in (name, value) if word]
    assert {"--cluster", " KIND", "--verify"} <= set(words)
    result = run("site/bin/cubake", *words, "sh", "-c", "echo $0; exit 3", "-j", check=False)
    assert (result.returncode, result.stdout, result.stderr) == (3, "-j\n", OTHER_SYSTEM)
    assert run("sh", "-c", "site/bin/cubake sh -c 'echo open >&5' 5>&1").stdout == "open\n"
