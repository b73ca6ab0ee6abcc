"""Builds finish inside memory. A real cgroup is used too where the machine lends one."""

import json
import sys
from pathlib import Path
from shutil import which

import pytest

from confinement import FAKES, cgroup, meeting, most_at_once, own_cgroup, write_build
from helpers import CUBAKE, ROOT, cubake, need, run, write, write_compiler

MB = 1 << 20
FOUR_TARGETS = " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in (75, 80, 86, 90))

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(params=["option", "cgroup"] if own_cgroup("memory") else ["option"])
def build_within(request):
    def build(megabytes, *arguments, **options):
        if request.param == "option":
            summary = cubake("--memory", f"{megabytes}M", *arguments, **options).summary
        else:
            with cgroup("memory") as group:
                group.limit_memory(megabytes * MB)
                run(*group.prefix, CUBAKE, "--summary", "summary.json", *arguments, **options)
                assert group.kills() == 0
            summary = json.loads(Path("summary.json").read_text())
        assert summary["peak_memory_bytes"] <= megabytes * MB
        return summary

    return build


def objects():
    return len(list(Path().glob("*.o")))


@pytest.mark.parametrize("jobs", [4, 16])
def test_four_threaded_commands_with_memory_for_five_compilers(build_within, jobs):
    write_build(["memory 80\nsleep 0.2"] * 4, "nvcc", f"--threads 4 {FOUR_TARGETS}")
    summary = build_within(460, "ninja", "-j4", env={"MAX_JOBS": jobs})
    assert objects() == 4
    assert summary["steps"]["retried"] == 0
    assert 2 <= most_at_once() <= 5


def test_every_fifth_compiler_triples_late_in_its_run(build_within):
    usual = "memory 200\nsleep 0.6"
    write_build([usual + "\nmemory 400\nsleep 0.2" * (n % 5 == 4) for n in range(10)])
    build_within(1024, "-j8", "ninja")
    assert objects() == 10


def test_a_step_is_stopped_and_run_again_when_guesses_were_far_too_low(build_within):
    growth = "\nmemory 20\nsleep 0.05" * 10
    write_build(["sleep 0.1", *[meeting(4) + growth + "\nsleep 1"] * 3, meeting(4)])
    summary = build_within(400, "-j4", "sh", "-c", "ninja 0.o && ninja")
    assert objects() == 5
    assert summary["steps"]["retried"] > 0


def test_steps_that_need_far_less_than_the_guess_do_not_run_one_by_one(here):
    write({"k.cu": f"memory 20\nlog {here}/log %t\nawait {here}/log 2\n"})
    cubake("-j2", "--memory", "5G", FAKES / "nvcc", *FOUR_TARGETS.split(), "-c", "k.cu")
    assert objects() == 1


def test_a_step_larger_than_the_budget_runs_alone():
    write_build(["memory 100\nsleep 0.2"] * 3)
    cubake("--memory", "50M", "-j3", "ninja")
    assert (objects(), most_at_once()) == (3, 1)


def test_a_second_build_starts_from_what_the_first_one_learned():
    write_build(["sleep 0.01"] * 3)
    cubake("--memory", "200M", "-j3", "ninja")
    write_build([meeting(3)] * 3)
    cubake("--memory", "200M", "-j3", "ninja")
    assert most_at_once() == 3


@pytest.mark.parametrize("compiler", ["gcc", "nvcc"])
def test_a_killed_compiler_is_run_again(compiler):
    write_build([f"killed-once {Path('killed').resolve()}", ""], compiler)
    summary = cubake("ninja").summary
    assert (objects(), summary["steps"]["retried"]) == (2, 1)


def test_a_compiler_that_is_killed_even_alone_fails_the_build():
    write_build(["\n".join(f"killed-once {Path.cwd()}/killed{n}" for n in range(20))])
    result = cubake("ninja", check=False)
    assert result.returncode != 0
    assert (objects(), result.summary["steps"]["retried"]) == (0, 2)


def test_slurms_memory_is_the_budget():
    write_build(["memory 60\nsleep 0.2"] * 6)
    summary = cubake("-j6", "ninja", env={"SLURM_JOB_ID": 1, "SLURM_MEM_PER_NODE": 260}).summary
    assert objects() == 6
    assert 60 * MB < summary["peak_memory_bytes"] <= 260 * MB


LOAD_BESIDE_BALLAST = """
import cubake, glob
ballast = b"x" * (490 << 20)
print(cubake.load("heavy", sorted(glob.glob("*.c")), is_python_module=False))
"""

if own_cgroup("memory"):

    def test_python_with_most_of_the_memory_survives_loading_eight_heavy_files():
        need("gcc", "ninja")
        Path("heavy.txt").write_text("memory 60\nsleep 0.2")
        write({f"{n}.c": f"int f{n}(void) {{ return {n}; }}" for n in range(8)})
        burden = f'case " $* " in *" -c "*) cp heavy.txt $$.cc; {FAKES}/gcc -c $$.cc;; esac'
        script = f'#!/bin/sh\n(cd {Path.cwd()}; {burden})\nexec {which("gcc")} "$@"\n'
        write_compiler("bin/gcc", script)
        env = {"CC": Path("bin/gcc").resolve(), "MAX_JOBS": 8, "PYTHONPATH": ROOT / "python"}
        with cgroup("memory") as group:
            group.limit_memory(700 * MB)
            result = run(*group.prefix, sys.executable, "-c", LOAD_BESIDE_BALLAST, env=env)
            assert group.kills() == 0
        assert Path(result.stdout.strip()).exists()
        assert len(list(Path().glob("*.cc"))) == 8
        commands = json.loads(run(CUBAKE, "report", "--json").stdout)["commands"]
        assert sum(command["compile"] for command in commands) == 8
