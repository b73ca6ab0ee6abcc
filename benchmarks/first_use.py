"""Times cubake.load against torch's load(), each in new processes and an empty cache.

    python benchmarks/first_use.py [--only edit|warm|ranks] [--cpu] [--json FILE]

edit    A load_inline kernel with torch/extension.h: cold, warm, and after edits of one line.
warm    Its warm load alone. With --keep, only the first run has to build.
ranks   16 processes ask at once for one small C API module.

Times are those of the call, with the import of its builder, after `import torch`. A warm load's is
less the time in which the library is opened. No GPU is needed: the edit is checked by a host value.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RANKS = 16
WARM_LOADS = 5
IMPORTS = {
    "torch": "from torch.utils.cpp_extension import load, load_inline",
    "cubake": "from cubake import load, load_inline",
}

# Ranks fork after `import torch`, so that they ask at the same moment.
TIMED = """
import _imp, json, os, time
import torch

opening = 0.0
def create_dynamic(spec, original=_imp.create_dynamic):
    global opening
    start = time.perf_counter()
    module = original(spec)
    if spec.name == "bench":
        opening = time.perf_counter() - start
    return module
_imp.create_dynamic = create_dynamic

def measure():
    start = time.perf_counter()
    {imports}
    imported = time.perf_counter()
    module = {call}
    end = time.perf_counter()
    result = dict(total=end - start, imports=imported - start, opening=opening)
    os.write(1, (json.dumps(dict(result, value=module.value())) + "\\n").encode())

for _ in range({at_once} - 1):
    if os.fork() == 0:
        break
measure()
"""

DECLARATIONS = "torch::Tensor scale(torch::Tensor x);\nint value();"
CUDA = """
constexpr int kFactor = %d;
__global__ void kernel(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= kFactor;
}
torch::Tensor scale(torch::Tensor x) {
  auto y = x.contiguous().clone();
  kernel<<<(y.numel() + 255) / 256, 256>>>(y.data_ptr<float>(), y.numel());
  return y;
}
int value() { return kFactor; }
"""
CPU = """
constexpr int kFactor = %d;
torch::Tensor scale(torch::Tensor x) { return x * kFactor; }
int value() { return kFactor; }
"""
MODULE = """
#include <Python.h>
static PyObject* value(PyObject*, PyObject*) { return PyLong_FromLong(1); }
static PyMethodDef methods[] = {{"value", value, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bench", nullptr, -1, methods};
PyMODINIT_FUNC PyInit_bench() { return PyModule_Create(&definition); }
"""


def run(
    tool: str, folder: Path, call: str, rounds: int = 1, at_once: int = 1, **variables: str
) -> list[dict[str, float]]:
    environment = {
        "TORCH_CUDA_ARCH_LIST": "9.0",
        **os.environ,
        "TORCH_EXTENSIONS_DIR": str(folder / "torch"),
        "TORCH_NO_COMPILER_WRAPPER": "1",
        "CUBAKE_CACHE_DIR": str(folder / "cubake"),
        "CUBAKE_QUIET": "1",
        **variables,
    }
    # An installed package comes with its bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    code = TIMED.format(imports=IMPORTS[tool], call=call, at_once=at_once)
    argv = [sys.executable, "-c", code]
    outputs = [subprocess.check_output(argv, env=environment) for _ in range(rounds)]
    return [json.loads(line) for output in outputs for line in output.splitlines()]


def time_edit(tool: str, folder: Path, cpu: bool, edits: int) -> dict[str, float]:
    def load(factor: int, rounds: int = 1) -> list[dict[str, float]]:
        sources = (CPU % factor, None) if cpu else (DECLARATIONS, CUDA % factor)
        results = run(
            tool,
            folder,
            f"load_inline('bench', *{sources!r}, functions=['scale', 'value'])",
            rounds,
        )
        if [result["value"] for result in results] != [factor] * rounds:
            sys.exit(f"{tool} did not load the code with the factor {factor}")
        return results

    figures = {"cold (s)": load(2)[0]["total"]}
    for edit in range(1, edits + 1):
        figures[f"edit {edit} (s)"] = load(2 + edit)[0]["total"]
    warm = load(2 + edits, WARM_LOADS)
    figures["warm (ms)"] = 1000 * statistics.median(r["total"] - r["opening"] for r in warm)
    figures["warm, without imports (ms)"] = 1000 * statistics.median(
        r["total"] - r["opening"] - r["imports"] for r in warm
    )
    return figures


def time_ranks(tool: str, folder: Path) -> dict[str, float]:
    source = folder / "bench.cpp"
    source.write_text(MODULE)
    results = run(tool, folder, f"load('bench', [{str(source)!r}])", at_once=RANKS)
    return {
        f"{RANKS} ranks: working": sum(result["value"] == 1 for result in results),
        f"{RANKS} ranks: slowest (s)": max(result["total"] for result in results),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=["edit", "warm", "ranks"])
    parser.add_argument("--cpu", action="store_true", help="edit a C++ source, with no CUDA")
    parser.add_argument("--edits", type=int, default=1, help="how many edits to time")
    parser.add_argument("--tools", nargs="+", choices=list(IMPORTS), default=list(IMPORTS))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the edit's caches here")
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()

    figures: dict[str, dict[str, Any]] = {tool: {} for tool in options.tools}
    for tool, own in figures.items():
        if options.only in (None, "ranks"):
            with tempfile.TemporaryDirectory() as folder:
                own.update(time_ranks(tool, Path(folder)))
        if options.only != "ranks":
            with tempfile.TemporaryDirectory() as folder:
                edits = 0 if options.only == "warm" else options.edits
                own.update(time_edit(tool, options.keep or Path(folder), options.cpu, edits))

    print(f"{'':28}" + "".join(f"{tool:>10}" for tool in figures))
    for row in figures[options.tools[0]]:
        print(f"{row:28}" + "".join(f"{own[row]:10.4g}" for own in figures.values()))
    if options.json:
        options.json.write_text(json.dumps({"version": 1, **figures}, indent=2) + "\n")


if __name__ == "__main__":
    main()
