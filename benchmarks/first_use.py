"""Times cubake.load against torch's load(), each in new processes and an empty cache.

    python benchmarks/first_use.py [--only edit|warm|ranks] [--json FILE]

edit    A load_inline kernel with torch/extension.h: cold, after each kind of edit, and warm.
warm    Its warm load alone. With --keep, only the first run has to build.
ranks   16 processes ask at once for one small C API module.

Times are those of the call, with the import of its builder, after `import torch`. A warm load's is
less the time in which the library is opened. The first edit follows the cold build at once. The
others wait until cubake's work in the background has ended.

No GPU is needed: a host edit is checked by a value, and a kernel edit by its constant.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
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
    try:
        module = {call}
    except Exception as error:
        module, failure = None, str(error)
    end = time.perf_counter()
    result = dict(total=end - start, imports=imported - start, opening=opening)
    result |= dict(value=module.value(), file=module.__file__) if module else dict(error=failure)
    os.write(1, (json.dumps(result) + "\\n").encode())

for _ in range({at_once} - 1):
    if os.fork() == 0:
        break
measure()
"""

DECLARATIONS = "torch::Tensor scale(torch::Tensor x);\nint value();"
CUDA = """
__global__ void kernel(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= float(%s);
}%s
torch::Tensor scale(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
  auto y = x.contiguous().clone();
  kernel<<<(y.numel() + 255) / 256, 256>>>(y.data_ptr<float>(), y.numel());
  return y;
}
int value() { return %d; }
"""
MODULE = """
#include <Python.h>
static PyObject* value(PyObject*, PyObject*) { return PyLong_FromLong(1); }
static PyMethodDef methods[] = {{"value", value, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bench", nullptr, -1, methods};
PyMODINIT_FUNC PyInit_bench() { return PyModule_Create(&definition); }
"""


def environment_for(folder: Path) -> dict[str, str]:
    environment = {
        "TORCH_CUDA_ARCH_LIST": "9.0",
        **os.environ,
        "TORCH_EXTENSIONS_DIR": str(folder / "torch"),
        "TORCH_NO_COMPILER_WRAPPER": "1",
        "CUBAKE_CACHE_DIR": str(folder / "cubake"),
        "CUBAKE_QUIET": "1",
    }
    # An installed package comes with its bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment


def run(
    tool: str, folder: Path, call: str, rounds: int = 1, at_once: int = 1
) -> list[dict[str, Any]]:
    environment = environment_for(folder)
    code = TIMED.format(imports=IMPORTS[tool], call=call, at_once=at_once)
    argv = [sys.executable, "-c", code]
    outputs = [subprocess.check_output(argv, env=environment) for _ in range(rounds)]
    return [json.loads(line) for output in outputs for line in output.splitlines()]


def await_background(folder: Path) -> None:
    """The process holds a socket that is named after the cache."""
    digest = hashlib.sha256(bytes((folder / "cubake").resolve())).hexdigest()
    while digest in Path("/proc/net/unix").read_text():
        time.sleep(0.2)


def time_edit(tool: str, folder: Path, with_edits: bool) -> dict[str, float]:
    def load(
        factor: str, value: int = 1, name: str = "bench", rounds: int = 1
    ) -> list[dict[str, Any]]:
        source = CUDA % (factor, "\n" * value, value)
        call = f"load_inline({name!r}, {DECLARATIONS!r}, {source!r}, functions=['scale', 'value'])"
        results = run(tool, folder, call, rounds)
        last = results[-1]
        if factor.isidentifier():
            is_right = f'"{factor}" is undefined' in last.get("error", "")
        else:
            constant = struct.pack("<f", float(factor))
            is_right = last.get("value") == value and constant in Path(last["file"]).read_bytes()
        if not is_right:
            sys.exit(f"{tool} did not build the code with the factor {factor}: {last}")
        return results

    figures = {"first build (s)": load("1.23452")[0]["total"]}
    if with_edits:
        figures["kernel edit, at once (s)"] = load("1.23453")[0]["total"]
        start = time.monotonic()
        await_background(folder)
        figures["wait for the background (s)"] = time.monotonic() - start
        figures["kernel edit (s)"] = load("1.23454")[0]["total"]
        figures["other edit (s)"] = load("1.23455", 2)[0]["total"]
        figures["typo (s)"] = load("oops", 2)[0]["total"]
        figures["new extension (s)"] = load("1.23457", 3, "other")[0]["total"]
    await_background(folder)
    warm = load("1.23452", rounds=WARM_LOADS + 1)[1:]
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
        f"{RANKS} ranks: working": sum(result.get("value") == 1 for result in results),
        f"{RANKS} ranks: slowest (s)": max(result["total"] for result in results),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=["edit", "warm", "ranks"])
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
                own.update(time_edit(tool, options.keep or Path(folder), options.only != "warm"))

    print(f"{'':28}" + "".join(f"{tool:>10}" for tool in figures))
    for row in figures[options.tools[0]]:
        print(f"{row:28}" + "".join(f"{own[row]:10.4g}" for own in figures.values()))
    if options.json:
        options.json.write_text(json.dumps({"version": 1, **figures}, indent=2) + "\n")


if __name__ == "__main__":
    main()
