"""`--debug DIR`, as someone uses it who looks for the cause of a miss or of a wrong object."""

import shutil
from pathlib import Path

import pytest

from helpers import cubake, need, run, write, write_compiler

COMPILE = ["gcc", "-c", "a.c", "-o", "a.o"]
SOURCE = {"a.c": '#include "a.h"\n#warning look\nint n = N;\n', "a.h": "#define N 1\n"}
# Shortcuts take only headers of 3 MiB and more.
LARGE = "#pragma once\n" + "".join(f"extern int weight{i}{'x' * 2000};\n" for i in range(1700))


def debug(*arguments, **options):
    return cubake("--debug", "debug", *arguments, **options)


def kept(pattern):
    """The text of all the kept files that match."""
    return "".join(path.read_text() for path in sorted(Path("debug").glob(pattern)))


def changed_lines(first, second):
    lines = run("diff", f"debug/{first}", f"debug/{second}", check=False).stdout.splitlines()
    return [line for line in lines if line.startswith(("<", ">"))]


def write_ninja(command, edges):
    need("ninja")
    builds = "".join(f"build {output}: compile {source}\n" for output, source in edges.items())
    write({"build.ninja": f"rule compile\n  command = {command} -c $in -o $out\n{builds}"})


def test_a_step_keeps_its_messages_files_and_a_script_that_runs_it_again(here):
    write(SOURCE)
    result = debug(*COMPILE, "-DTEXT='it is' $HOME")
    assert kept("1/a.c/01-compile/messages") == kept("1/a.c/messages") == result.stderr
    assert kept("1/a.c/01-compile/result") == "ran; status 0\n"

    moved = Path("debug/1").rename("another place")
    staged = moved / "a.c/work/cubake-output.o"
    staged.unlink()
    assert run(moved / "a.c/01-compile/command.sh").stderr == result.stderr
    assert staged.read_bytes() == Path("a.o").read_bytes()
    Path("a.o").unlink()
    run(moved / "a.c/command.sh")
    assert staged.read_bytes() == Path("a.o").read_bytes()


def test_a_diff_of_two_builds_explains_a_miss(here):
    write(SOURCE)
    debug(*COMPILE, "-O1")
    debug(*COMPILE, "-O1")
    assert kept("2/a.c/decisions") == "cache: hit\n"
    assert not changed_lines("1/a.c/key", "2/a.c/key")
    assert not changed_lines("1/a.c/inputs", "2/a.c/inputs")

    debug(*COMPILE, "-O2")
    flags = [line for line in changed_lines("2/a.c/key", "3/a.c/key") if "digest" not in line]
    assert flags == ["< flag: -O1", "> flag: -O2"]

    write({"a.h": "#define N 2\n"})
    debug(*COMPILE, "-O2")
    assert kept("4/a.c/decisions") == "cache: missed: a.h changed\n"
    inputs = changed_lines("3/a.c/inputs", "4/a.c/inputs")
    assert [line.split(":")[0] for line in inputs] == ["< a.h", "> a.h"]


def test_links_and_commands_that_are_passed_through_are_kept(here):
    write({"a.c": "int main(void) { return 0; }\n"})
    debug("sh", "-c", "gcc -E a.c && gcc -c a.c && gcc a.o -o program")
    assert "passed through: " in kept("1/*/decisions")
    assert "a.o: " in kept("1/program/01-whole/key")
    assert "cache: stored" in kept("1/program/01-whole/decisions")


def test_the_folder_is_private_and_holds_no_variable_of_the_build(here):
    write(SOURCE)
    Path("debug").mkdir(mode=0o755)
    result = debug("sh", "-c", "gcc -c a.c", env={"MY_TOKEN": "hunter2"}, umask=0)
    assert f"--debug kept this build in {here}/debug/1" in result.stderr
    for folder in ("debug/1", "debug/1/a.c", "debug/1/a.c/work"):
        assert Path(folder).stat().st_mode & 0o077 == 0
    assert run("grep", "-r", "hunter2", "debug", check=False).returncode == 1


def test_a_folder_that_cannot_be_made_is_named_before_the_build_starts(here):
    write({**SOURCE, "debug": "a file"})
    result = debug(*COMPILE, check=False)
    assert result.returncode != 0 and f"{here}/debug" in result.stderr
    assert not Path("a.o").exists()


def test_a_shortcut_says_why_it_is_not_taken(here):
    write(SOURCE)
    debug("--no-cache", *COMPILE)
    decisions = kept("1/a.c/01-compile/decisions")
    for shortcut in ("twin", "precompiled-header"):
        assert f"{shortcut}: not taken: " in decisions
    debug("--no-shortcuts", *COMPILE)
    assert "shortcuts: not taken: they are turned off" in kept("2/a.c/01-compile/decisions")


def test_twins_say_which_one_was_copied(here):
    write({"large.h": LARGE, "a.cpp": '#include "large.h"\nint n;\n'})
    write_ninja("g++ -DNAME=$out", {f"extension{i}": "a.cpp" for i in range(8)})
    debug("-j1", "ninja")
    decisions = kept("1/a.cpp*/01-compile/decisions")
    assert "twin: not taken: it is the first" in decisions and "twin: taken" in decisions


def test_a_failure_under_a_shortcut_is_kept_although_the_build_succeeds(here):
    script = 'case "$*" in *" -c "*start.h*) echo "bad header" >&2; exit 3;; esac\nexec g++ "$@"\n'
    write_compiler("bin/g++", "#!/bin/sh\n" + script)
    write({"large.h": LARGE, **{f"{i}.cpp": f'#include "large.h"\nint n{i};\n' for i in range(8)}})
    write_ninja("bin/g++", {f"{i}.o": f"{i}.cpp" for i in range(8)})
    assert "bad header" not in debug("-j1", "ninja").stdout

    (failure,) = Path("debug").glob("1/*/first-failure")
    assert failure.read_text() == "== shortcuts: status 3\nbad header\n"
    assert "precompiled-header: taken" in (failure.parent / "01-compile/decisions").read_text()
    assert (failure.parent / "again/01-compile/result").read_text() == "ran; status 0\n"


@pytest.fixture
def torch_like(here):
    need("nvcc")
    shutil.copytree(Path(__file__).parent / "hostile", here, dirs_exist_ok=True)


def test_each_step_of_nvcc_runs_again_and_has_the_same_key_in_another_build(here):
    need("nvcc")
    write({"a.cu": "__global__ void kernel(int* p) { *p = 1; }\n"})
    for cache in ("one", "two"):
        debug("--cache-dir", cache, "nvcc", "-c", "a.cu")
    assert kept("1/a.cu/*-cicc-*/key") and kept("1/a.cu/*/key") == kept("2/a.cu/*/key")
    assert kept("1/a.cu/*/command.sh") == kept("2/a.cu/*/command.sh")
    assert "cache: stored" in kept("1/a.cu/decisions")
    for shortcut in ("shared-includes", "shared-parse", "precompiled-header", "dropping"):
        assert f"{shortcut}: not taken: " in kept("1/a.cu/*/decisions")

    shutil.rmtree("debug/1/a.cu/work")
    Path("debug/1/a.cu/work").mkdir()
    for script in sorted(Path("debug").glob("1/a.cu/*/command.sh")):
        run(script)
    assert b"_Z6kernelPi" in Path("debug/1/a.cu/work/cubake-output.o").read_bytes()


def test_dropping_keeps_the_run_that_it_undid_and_its_reduced_input(torch_like):
    source = "#include <ATen/implicit.h>\n__global__ void k(int* p) { *p = at::numbered().bits; }\n"
    write({"a.cu": source})
    debug("--verify", "nvcc", "-std=c++17", "-Iinclude", "-rdc=true", "-c", "a.cu")
    assert "dropping: taken" in kept("1/a.cu/*-cudafe++/decisions")
    assert "dropping: undone: a name in the PTX" in kept("1/a.cu/*-cicc-*/decisions")
    assert kept("1/a.cu/*-cicc-*/first-failure").startswith("== dropping: ")
    assert "numbered" in kept("1/a.cu/work/reduced-*")
