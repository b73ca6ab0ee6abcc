"""Shared headers, through the real program. tests/unit/shared_start has the hard cases."""

import json
from pathlib import Path

import pytest

from helpers import CUBAKE, cubake, need, run, write, write_compiler

FILES = 8


@pytest.fixture
def project(here):
    """Enough files that some can share, in whatever order they reach the engine."""
    need("g++", "ninja")
    weight = "".join(f"extern int weight{i}{'x' * 2000};\n" for i in range(1700))
    rule = "rule cxx\n  command = g++ -MMD -MF $out.d -c $in -o $out\n  depfile = $out.d\n"
    edges = "".join(f"build {i}.o: cxx {i}.cpp\n" for i in range(FILES))
    write({"heavy.h": f"#pragma once\n{weight}const int base = 1;\n", "build.ninja": rule + edges})
    write({f"{i}.cpp": f'#include "heavy.h"\nint n{i} = base;\n' for i in range(FILES)})


def shortcuts_taken():
    report = json.loads(run(CUBAKE, "report", "--json").stdout)
    return {name for step in report["steps"] for name in step["shortcuts"]}


def test_objects_are_the_plain_ones_and_follow_the_header(project, here):
    cubake("-j1", "--verify", "ninja")
    assert shortcuts_taken() == {"precompiled-header"}

    header = here / "heavy.h"
    header.write_text(header.read_text().replace("base = 1", "base = 2"))
    assert cubake("-j1", "ninja").summary["commands"] == {
        "total": FILES,
        "cached": 0,
        "passed_through": 0,
    }
    assert shortcuts_taken() == {"precompiled-header"}
    run("ninja", "-t", "clean")
    assert cubake("-j1", "ninja").summary["commands"]["cached"] == FILES


def test_an_error_is_reported_once_and_as_a_plain_compile_words_it(project):
    write({f"{i}.cpp": '#include "heavy.h"\nint n = base();\n' for i in range(FILES)})
    result = cubake("-j1", "ninja", "-k0", check=False)
    assert result.returncode != 0
    for i in range(FILES):
        plain = run("g++", "-fsyntax-only", f"{i}.cpp", check=False)
        assert result.stdout.count(plain.stderr) == 1


def test_a_source_in_several_extensions_is_copied_and_all_follow_the_header(project, here):
    rule = "rule cxx\n  command = g++ -DNAME=$out -c $in -o $out\n"
    objects = [f"extension{i}" for i in range(FILES)]
    write({"build.ninja": rule + "".join(f"build {name}: cxx 0.cpp\n" for name in objects)})
    header = here / "heavy.h"
    for base in (1, 2):
        header.write_text(header.read_text().replace("base = 1", f"base = {base}"))
        run("ninja", "-t", "clean")
        cubake("-j1", "ninja")
        assert "twin" in shortcuts_taken()
        run("g++", "-c", "0.cpp", "-o", "plain")
        assert len({(here / name).read_bytes() for name in (*objects, "plain")}) == 1


def test_no_shortcuts_turns_it_off(project):
    cubake("-j1", "--no-shortcuts", "ninja")
    assert shortcuts_taken() == set()


HUGE_PAGE_PROBE = """#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
enum { MB = 1 << 20, RW = PROT_READ | PROT_WRITE, HEAP = MAP_PRIVATE | MAP_ANONYMOUS };
void show(char* memory) {
  char line[512];
  unsigned long from, to, at = (unsigned long)memory, inside = 0;
  for (FILE* maps = fopen("/proc/self/smaps", "r"); fgets(line, sizeof line, maps);) {
    if (sscanf(line, "%lx-%lx", &from, &to) == 2) inside = at >= from && at < to;
    if (inside && strstr(line, "VmFlags")) printf("%d", strstr(line, " hg") != 0);
  }
}
int main(void) {
  show(mmap(0, 4 * MB, RW, HEAP, -1, 0));                  /* As gcc does. */
  show(mmap(0, 4 * MB, RW, HEAP | MAP_NORESERVE, -1, 0));  /* As cicc does. */
  int file = open("header", O_RDWR | O_CREAT, 0600);
  pwrite(file, "end", 4, 80 * MB - 4);
  char* header = mmap((char*)(1L << 36), 79 * MB, RW, MAP_PRIVATE, file, MB);
  show(header);
  char* too_long = mmap((char*)(1L << 37), 90 * MB, RW, MAP_PRIVATE, file, 0);
  show(too_long);
  printf(" %s %s %s", header + 79 * MB - 4, too_long + 80 * MB - 4, getenv("GLIBC_TUNABLES"));
}
"""


def test_compilers_get_huge_pages_and_keep_the_users_tunables(here):
    modes = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    wanted = modes.exists() and "[never]" not in modes.read_text()
    write({"probe.c": HUGE_PAGE_PROBE})
    write_compiler("bin/gcc", f'#!/bin/sh\n{here}/probe\nexec gcc "$@"\n')
    run("gcc", "probe.c", "-o", "probe")
    command = ["--no-cache", "bin/gcc", "-c", "probe.c"]
    own = {"GLIBC_TUNABLES": "glibc.malloc.check=0"}
    plain = "0000 end end glibc.malloc.check=0"
    tuned = "1110 end end glibc.malloc.hugetlb=1:glibc.malloc.check=0"
    assert cubake(*command, env=own).stdout == (tuned if wanted else plain)
    assert cubake("--no-shortcuts", *command, env=own).stdout == plain
