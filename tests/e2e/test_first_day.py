"""With every toolkit hidden, a venv that has only a real torch builds a CUDA package.

This uses the network. FIRST_DAY_TORCH names another torch, such as `torch==2.9.1` for CUDA 12.
"""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

from confinement import private_mounts
from helpers import CUBAKE, missing, need, need_module, run, toolkit_root, write

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
targets = {"nvcc": ["-gencode=arch=compute_90,code=sm_90"]}
setup(name="ops", version="1", install_requires=["torch"], cmdclass={"build_ext": BuildExtension},
      ext_modules=[CUDAExtension("ops", ["ops.cu"], extra_compile_args=targets)])
"""
SOURCE = """\
#include <Python.h>
#include <cublas_v2.h>
#include <torch/version.h>
__global__ void kernel(int* out) { *out = 1; }
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops", TORCH_VERSION};
PyMODINIT_FUNC PyInit_ops() { return PyModule_Create(&module); }
"""
USE = "import torch, ops; assert torch.__version__.startswith(ops.__doc__)"


def test_uv_add_and_pip_need_nothing_but_torch(here, monkeypatch):
    need("uv")
    need_module("torch")
    namespace = private_mounts() or missing("a namespace of the test's own")
    toolkits = {toolkit_root(), *(path.resolve() for path in Path("/usr/local").glob("cuda*"))}
    hide = "".join(f"mount -t tmpfs none {path} && " for path in toolkits) + 'exec "$@"'

    def hidden(*command):
        return run(*namespace, "sh", "-c", hide, "-", *command)

    os.mkdir("bin")
    os.symlink(shutil.which("uv"), "bin/uv")
    monkeypatch.setenv("PATH", f"{here}/.venv/bin:{here}/bin:/usr/bin:/bin")
    # The test's own cache would mean a download of torch.
    monkeypatch.setenv("UV_CACHE_DIR", os.path.expanduser("~/.cache/uv"))
    # A new hard link would count as a change to the headers that other tests are compiling.
    monkeypatch.setenv("UV_LINK_MODE", "symlink")
    for name in ("CUBAKE_TOOLKIT", "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    write({"ops/setup.py": SETUP, "ops/ops.cu": SOURCE})
    torch = os.environ.get("FIRST_DAY_TORCH", f"torch=={importlib.metadata.version('torch')}")
    run("uv", "init", "--bare", "--name", "project", "--python", sys.executable)
    run("uv", "add", "--python", sys.executable, torch, "pip")

    added = hidden(CUBAKE, "uv", "add", "--no-workspace", "./ops")
    assert "building against torch" in added.stderr and "fetching CUDA" in added.stderr
    hidden("python", "-c", USE)

    run("uv", "pip", "uninstall", "ops")
    installed = hidden(CUBAKE, "pip", "install", "--use-pep517", "./ops")
    assert "using CUDA" in installed.stderr and "fetching CUDA" not in installed.stderr
    hidden("python", "-c", USE)
    shutil.rmtree(".venv")
