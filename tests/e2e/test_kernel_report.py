"""The report's figures for each kernel are those of `ptxas -v`."""

import json
import re
import sys
from pathlib import Path

import pytest

from cache_support import report
from helpers import CUBAKE, cubake, need, run, write

SOURCE = """\
extern "C" __global__ void light(int* p) { *p = 1; }
extern "C" __global__ void tiled(int* p) {
  __shared__ int tile[TILE];
  tile[threadIdx.x] = *p;
  __syncthreads();
  *p = tile[p[1]];
}
extern "C" __global__ void heavy(volatile float* p) {
  float held[60];
#pragma unroll
  for (int i = 0; i < 60; ++i) held[i] = p[i];
#pragma unroll
  for (int i = 0; i < 60; ++i) p[i] = held[59 - i];
}
"""
PTXAS = re.compile(
    r"entry function '(\w+)' for '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
    r".*?Used (\d+) registers([^\n]*)",
    re.DOTALL,
)


def build(nvcc="nvcc", targets=(90,), tile=64):
    need(nvcc)
    write({"k.cu": SOURCE})
    codes = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in targets]
    return cubake(nvcc, *codes, f"-DTILE={tile}", "-maxrregcount=32", "-Xptxas=-v", "-c", "k.cu")


def kernels():
    return {(k["name"], k["target"]): k for k in json.loads(report())["kernels"]}


@pytest.mark.parametrize(
    ("nvcc", "targets"),
    [("nvcc", (80, 90, 100, 120)), (str(Path(sys.prefix, "cuda-12/bin/nvcc")), (70, 90))],
    ids=["installed", "cuda-12"],
)
def test_the_figures_are_those_of_ptxas(nvcc, targets):
    need(nvcc)
    known = run(nvcc, "--list-gpu-code").stdout.split()
    targets = [n for n in targets if f"sm_{n}" in known]
    printed = PTXAS.findall(build(nvcc, targets).stderr)
    found = kernels()
    assert len(printed) == len(found) == 3 * len(targets)
    for name, target, stack, spilled, registers, rest in printed:
        kernel = found[name, target]
        shared = re.search(r"(\d+) bytes smem", rest)
        assert kernel["registers"] == int(registers)
        assert kernel["stack_bytes"] == int(stack)
        assert kernel["shared_bytes"] == (int(shared[1]) if shared else 0)
        assert (kernel["spills"] > 0) == (spilled != "0") == (name == "heavy")


def test_a_change_is_shown_even_after_a_cache_hit():
    build(tile=64)
    assert kernels()["tiled", "sm_90"]["before"] is None
    build(tile=128)
    assert "512 (was 256)" in run(CUBAKE, "report").stdout
    assert build(tile=64).summary["commands"]["cached"] == 1
    assert kernels()["tiled", "sm_90"]["before"]["shared_bytes"] == 512
