"""examples/little_ops, with torch's real headers: each shortcut is taken, and changes nothing."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from cache_support import report
from helpers import ROOT, cubake, need, need_module, run, write

IN_TWO_EXTENSIONS = """\
#include <ATen/core/Tensor.h>
int64_t rows(const at::Tensor& x) { return x.size(0); }
"""
# These halve the time of each file. `tools/example` builds with all of torch/extension.h.
FEWER_HEADERS = """\
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
"""
FEWER_FOR_CXX = """\
#include <ATen/ops/tensor.h>
#include <torch/csrc/utils/pybind.h>"""
USE = """\
import torch
from little_ops._run_lengths import run_lengths
print(run_lengths(torch.tensor([7, 7, 3])).tolist())
"""


@pytest.mark.timeout(1500)
def test_every_shortcut_gives_the_plain_objects(here):
    need("nvcc", "ninja")
    need_module("torch")
    shutil.copytree(ROOT / "examples/little_ops", here, dirs_exist_ok=True)
    # The example has no twins of its own.
    setup = Path("setup.py").read_text()
    for source in ('"csrc/swiglu.cpp"', '"csrc/rotary.cpp"'):
        setup = setup.replace(source, f'{source}, "csrc/rows.cpp"')
    # Three bindings are enough to share a header.
    setup = setup.replace('"csrc/rms_norm.cpp", ', "")
    write({"little_ops/__init__.py": ""})
    write({"setup.py": setup, "csrc/rows.cpp": IN_TWO_EXTENSIONS})
    for path in Path("csrc").glob("*.cu"):
        path.write_text(FEWER_HEADERS + path.read_text().split("CUDAContext.h>\n")[1])
    for path in Path("csrc").glob("*.cpp"):
        path.write_text(path.read_text().replace("#include <torch/extension.h>", FEWER_FOR_CXX))

    cheap = {"TORCH_CUDA_ARCH_LIST": "8.0", "CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0"}
    cubake("-j2", "--verify", sys.executable, "setup.py", "build_ext", "--inplace", env=cheap)

    steps = json.loads(report())["steps"]
    assert sum(step["tool"] == "whole" for step in steps) >= 8, "not every compile was compared"
    taken = {(step["tool"], name) for step in steps for name in step["shortcuts"]}
    assert taken >= {
        ("preprocess", "shared-includes"),
        ("cudafe++", "shared-parse"),
        ("cudafe++", "dropping"),
        ("cicc", "dropping"),
        ("host", "precompiled-header"),
        ("host", "late-fatbin"),
        ("compile", "precompiled-header"),
        ("compile", "twin"),
    }, [step["note"] for step in steps if step["note"]]
    assert run(sys.executable, "-c", USE).stdout == "[2, 1]\n"
