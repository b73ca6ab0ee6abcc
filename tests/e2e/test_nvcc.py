"""Real nvcc: objects, depfiles, messages and statuses are those of the plain command."""

import shutil
from pathlib import Path

import pytest

from helpers import cubake, need, run, write, write_compiler

KERNEL = """#include "scale.h"
__global__ void scale(float* x) { int unused; x[threadIdx.x] *= SCALE; }
void launch(float* x) { scale<<<1, 32>>>(x); }
"""
TWO_TARGETS = ["-gencode", "arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]


@pytest.fixture(autouse=True)
def sources(here):
    need("nvcc")
    write({"k.cu": KERNEL, "scale.h": "#ifndef SCALE\n#define SCALE 2\n#endif\n"})


def assert_split(result):
    assert result.summary["commands"] == {"total": 1, "cached": 0, "passed_through": 0}
    assert result.summary["steps"]["run"] > 4


def test_object_depfile_and_messages_equal_the_plain_commands():
    command = ["nvcc", *TWO_TARGETS, "-MD", "-MP", "-MF", "k.d", "-c", "k.cu", "-o", "k.o"]
    plain = run(*command)
    depfile = Path("k.d").read_text()
    Path("k.d").unlink()
    ours = cubake("--verify", *command)
    assert_split(ours)
    assert "unused" in plain.stderr
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)
    assert Path("k.d").read_text() == depfile
    assert sorted(path.name for path in Path().iterdir()) == ["k.cu", "k.d", "k.o", "scale.h"]


@pytest.mark.parametrize(
    "options",
    [
        "-gencode arch=compute_80,code=compute_80",
        "-dc -gencode arch=compute_90,code=lto_90",
        "-gencode arch=compute_100f,code=sm_100f -gencode arch=compute_90a,code=sm_90a",
        "-ccbin clang++ -g -lineinfo",
    ],
)
def test_kinds_of_target_and_host_are_split_and_give_the_plain_object(options):
    need("clang++")
    assert_split(cubake("--verify", "nvcc", *options.split(), "-c", "k.cu", "-o", "k.o"))


def test_cmakes_spelling_with_flags_from_a_file_and_from_variables():
    write({"k.cpp": KERNEL + "static_assert(SCALE + BEFORE + AFTER == 10);\n"})
    Path("flags.rsp").write_bytes(b'-DSCALE=7\r\n-I"."\r\n')
    command = [
        *("nvcc", "-forward-unknown-to-host-compiler", "--options-file", "flags.rsp", "-fPIC"),
        *("--generate-code=arch=compute_80,code=[compute_80,sm_80]", "-MD", "-MT", "k.o"),
        *("-MF", "k.o.d", "-x", "cu", "-c", "k.cpp", "-o", "k.o"),
    ]
    env = {"NVCC_PREPEND_FLAGS": "-DBEFORE=1", "NVCC_APPEND_FLAGS": "-DAFTER=2"}
    assert_split(cubake(*command, env=env))
    assert cubake(*command, env=env).summary["commands"]["cached"] == 1
    assert "scale.h" in Path("k.o.d").read_text()


def test_relocatable_code_links_and_runs():
    write(
        {
            "a.cu": "__device__ int twice(int x) { return 2 * x; }\n",
            "b.cu": "__device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }\n"
            "int main() { return 42; }\n",
        }
    )
    script = """set -e
        nvcc -arch=sm_80 -dc a.cu; nvcc -arch=sm_80 -rdc=true -c b.cu
        nvcc -arch=sm_80 -dlink a.o b.o -o linked.o; nvcc -arch=sm_80 a.o b.o linked.o -o program"""
    assert cubake("sh", "-c", script).summary["steps"]["run"] > 8
    assert run("./program", check=False).returncode == 42


@pytest.mark.parametrize(
    "text",
    [
        '#include "absent.h"\n',
        "#if __CUDA_ARCH__ == 900\nint broken = ;\n#endif\n",
        '__global__ void k() { asm("nonsense;"); }\n',
    ],
    ids=["preprocessor", "second target", "ptxas"],
)
def test_a_failure_has_the_plain_status_and_leaves_no_object(text):
    write({"k.cu": text})
    command = ["nvcc", *TWO_TARGETS, "-c", "k.cu", "-o", "k.o"]
    plain = run(*command, check=False)
    ours = cubake(*command, check=False)
    assert ours.returncode == plain.returncode != 0
    # ptxas names its temporary input.
    assert [line.split(".ptx")[-1] for line in ours.stderr.splitlines()] == [
        line.split(".ptx")[-1] for line in plain.stderr.splitlines()
    ]
    assert not Path("k.o").exists()


def test_an_unknown_option_with_a_separate_value_gives_the_plain_result():
    for option in (
        ["--no-such-option", "3"],
        ["-forward-unknown-to-host-compiler", "-wrapper", "env"],
    ):
        command = ["nvcc", *option, "-c", "k.cu", "-o", "k.o"]
        plain = run(*command, check=False)
        ours = cubake(*command, check=False)
        assert (ours.returncode, ours.stderr) == (plain.returncode, plain.stderr)
        assert ours.summary["steps"]["run"] <= 1


def test_a_file_that_an_old_nvcc_cannot_repeat_is_not_taken_for_a_difference():
    refusal = 'case "$*" in *-frandom-seed*) exit 1;; esac'
    write_compiler("old/nvcc", f'#!/bin/sh\n{refusal}\nexec {shutil.which("nvcc")} "$@"\n')
    assert "--verify" not in cubake("--verify", "old/nvcc", "-c", "k.cu").stderr
    write({"k.cu": "namespace { __global__ void k() {} }\nstatic auto* p = k;\n"})
    assert "not compared" in cubake("--verify", "old/nvcc", "-c", "k.cu").stderr
    assert "--verify" not in cubake("--verify", "nvcc", "-c", "k.cu").stderr
