"""--verify, against a compiler that plants a difference between cubake's run and the plain one."""

from pathlib import Path

import pytest

from helpers import cubake, need, write, write_compiler

# Only the plain nvcc has temporary names, and only the plain gcc this output.
PLANTING_GCC = """\
#!/bin/sh
case "$*" in
  *tmpxft*|*cubake-reference*) exec gcc "$@" ;;
  *) exec gcc -DPLANTED=1 "$@" ;;
esac
"""
SOURCE = """\
#ifndef PLANTED
#define PLANTED 0
#endif
#ifdef __CUDACC__
__global__ void kernel(int* p) { *p = 10 + PLANTED * (WHERE == 1); }
#endif
int host(void) { return 20 + PLANTED * (WHERE == 2); }
int data = 30 + PLANTED * (WHERE == 3);
"""
ROLES = {1: "device code", 2: "host code", 3: "data"}


def verify(compiler, where):
    write_compiler("bin/gcc", PLANTING_GCC)
    write({"a.cu": SOURCE, "a.c": SOURCE})
    gcc = Path("bin/gcc").resolve()
    command = [gcc, "a.c"] if compiler == "gcc" else ["nvcc", "-ccbin", gcc, "a.cu"]
    return cubake("--verify", *command, f"-DWHERE={where}", "-c", "-o", "a.o", check=False)


@pytest.mark.parametrize(("compiler", "where"), [("nvcc", 1), ("nvcc", 2), ("gcc", 2), ("gcc", 3)])
def test_a_planted_difference_fails_the_build(here, compiler, where):
    need(compiler)
    result = verify(compiler, where)
    assert result.returncode == 1
    assert f"cubake --verify: {ROLES[where]} differs" in result.stderr
    assert not Path("a.o").exists()


@pytest.mark.parametrize("compiler", ["nvcc", "gcc"])
def test_the_same_code_passes(here, compiler):
    need(compiler)
    result = verify(compiler, where=0)
    assert result.returncode == 0, result.stderr
    assert Path("a.o").exists()


@pytest.mark.parametrize("host", ["gcc", "clang"])
def test_an_initialiser_that_is_named_after_a_temporary_file_passes(here, host):
    need("nvcc", host)
    write({"a.cu": "int next();\nint first = next();\n__global__ void kernel() {}\n"})
    cubake("--verify", "nvcc", "-ccbin", host, "-c", "a.cu")
    assert Path("a.o").exists()
