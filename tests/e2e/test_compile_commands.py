"""`--compile-commands` writes a database that clangd can work with."""

import json
import os
from pathlib import Path

from helpers import cubake, need, run, write

OPTION = ["--compile-commands", "compile_commands.json"]
KERNEL = """\
#include <cuda_fp16.h>
#include "own.h"
__global__ void kernel(__half* out) { out[threadIdx.x] = __float2half(FACTOR * kOwn); }
void launch(__half* out) { kernel<<<1, 32>>>(out); }
"""


def files():
    return [entry["file"] for entry in json.loads(Path("compile_commands.json").read_text())]


def test_clangd_understands_a_cuda_file(here):
    need("nvcc", "clangd")
    write({"src/k.cu": KERNEL, "own headers/own.h": "constexpr int kOwn = 2;\n"})
    flags = ["-DFACTOR=3,OTHER", "-I", "own headers", "--expt-relaxed-constexpr", "-arch=sm_90"]
    cubake(*OPTION, "nvcc", *flags, "-Xcompiler", "-fPIC", "-Xptxas=-v", "-c", "src/k.cu")
    assert files() == [str(here / "src/k.cu")]
    check = ["clangd", "--check=src/k.cu", "--check-locations=false"]
    assert "0 errors" in run(*check).stderr

    write({"src/k.cu": KERNEL.replace("kOwn", "kOops")})
    assert "undeclared identifier 'kOops'" in run(*check, check=False).stderr


def test_builds_add_to_the_file_and_hits_count(here):
    write({"a.c": "", "b.c": "", "c.c": ""})
    cubake("gcc", "-c", "a.c")
    for name in ("a.c", "b.c", "a.c"):
        cubake(*OPTION, "gcc", "-c", name)
    assert files() == [str(here / "a.c"), str(here / "b.c")]
    os.remove("b.c")
    cubake(*OPTION, "gcc", "-c", "c.c")
    assert files() == [str(here / "a.c"), str(here / "c.c")]


def test_a_file_of_another_kind_is_left_alone(here):
    write({"a.c": "", "compile_commands.json": '{"mine": 1}'})
    result = cubake(*OPTION, "gcc", "-c", "a.c", check=False)
    assert "it is not a list of compile commands" in result.stderr
    assert Path("compile_commands.json").read_text() == '{"mine": 1}'
    assert Path("a.o").exists()
