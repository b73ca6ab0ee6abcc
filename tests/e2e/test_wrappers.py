"""Programs that have a compiler's name and call the real one."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cache_support import build, report
from helpers import cubake, need, run, write

pytestmark = pytest.mark.usefixtures("here")

# Reads `environ` itself, so that nothing can see which variable it wants.
PROGRAM = """
#include <string.h>
#include <unistd.h>
int main(int count, char** words, char** variables) {
  char* argv[256] = {REAL};
  while (strncmp(*variables, "EXTRA=", 6) != 0) ++variables;
  argv[1] = *variables + 6;
  memcpy(argv + 2, words + 1, count * sizeof *words);
  execv(REAL, argv);
}
"""


def make_wrapper(kind, tool):
    real = shutil.which(tool)
    write({"bin/flags": 'added="$EXTRA"\n', "wrapper.c": PROGRAM})
    if kind == "script":
        write({f"bin/{tool}": f'#!/bin/sh\n. bin/flags\nexec {real} $added "$@"\n'})
    else:
        run("gcc", f'-DREAL="{real}"', kind, "wrapper.c", "-o", f"bin/{tool}")


@pytest.mark.parametrize("kind", ["script", "-pie"])
def test_the_command_that_a_wrapper_finally_runs_is_cached(kind):
    make_wrapper(kind, "gcc")
    write({"a.c": "int x = X;\n"})
    hits = [
        build(compiler="bin/gcc", env={"EXTRA": f"-DX={value}"}).summary["commands"]["cached"]
        for value in (1, 2, 1)
    ]
    assert hits == [0, 0, 1]
    assert "is a wrapper" in report()


@pytest.mark.parametrize("kind", ["script", "-pie", "-static"])
def test_a_wrapped_assembler_is_never_cached(here, kind):
    make_wrapper(kind, "as")
    write({"a.c": "int x;\n"})
    path = f"{here / 'bin'}:{os.environ['PATH']}"
    for value in (1, 2):
        build(env={"PATH": path, "EXTRA": f"--defsym=level={value}"})
    assert "bin/as, which is a wrapper" in report()


@pytest.mark.parametrize(("tool", "source"), [("gcc", "a.c"), ("nvcc", "a.cu")])
def test_a_wrapper_runs_once_and_gets_the_command_as_it_was_typed(tool, source):
    need(tool)
    write({f"bin/{tool}": f'#!/bin/sh\necho "$0 $*" >> calls\nexec {tool} "$@"\n', source: ""})
    for _ in range(2):
        cubake(f"bin/{tool}", "-c", source, "-o", "a.o")
    assert Path("calls").read_text() == f"bin/{tool} -c {source} -o a.o\n" * 2


def test_a_script_that_only_forwards_is_left_out():
    script = f'#!/bin/sh\n# Debian has one like this.\n\nexec {shutil.which("gcc")} "$@"\n'
    write({"bin/gcc": script, "a.c": "int x;\n"})
    build(compiler="bin/gcc")
    assert [command["outcome"] for command in json.loads(report())["commands"]] == ["built"]
