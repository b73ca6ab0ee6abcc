"""CUDA sources and their GPU targets."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest

import cubake
from cubake._jit import interpreter
from helpers import BUILD, need, need_module, run, write

KERNEL = """
__global__ void add(int* x) { atomicAdd(x, threadIdx.x); }
extern "C" int run() {
  int sum = 0, *on_gpu;
  cudaMalloc(&on_gpu, sizeof sum);
  cudaMemset(on_gpu, 0, sizeof sum);
  add<<<1, 32>>>(on_gpu);
  cudaMemcpy(&sum, on_gpu, sizeof sum, cudaMemcpyDeviceToHost);
  const int error = cudaGetLastError();
  return error ? -error : sum;
}
extern "C" int value() {
  const int targets[] = {__CUDA_ARCH_LIST__};
  return targets[0];
}
"""


def has_gpu():
    return bool(run(BUILD / "libexec/cubake/cubake-gpus").stdout)


@pytest.fixture
def machine(project, monkeypatch):
    """The compute capabilities of the GPUs that load() sees."""
    need("nvcc")
    present = []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(interpreter, "gpus_of_torch", lambda: " ".join(map(str, present)))
    write({"k.cu": KERNEL})
    return present


def test_nvcc_gets_torchs_flags_and_the_build_directory(project, machine):
    need_module("torch")
    machine.append("8.0")
    write({"out/v.h": "constexpr int five() { return 5; }"})
    text = project.plain("five()", '#include "v.h"\n__global__ void k(int* x) { *x = five(); }')
    options = {"no_implicit_headers": True, "build_directory": "out"}
    assert [project.value(cuda_sources=text, **options) for _ in range(2)] == [5, 5]
    assert project.builds == 1


def test_kernel_runs_on_the_gpu(project):
    if not has_gpu():
        pytest.skip("no GPU")
    need("nvcc")
    options = {"cuda_sources": KERNEL, "with_torch": False, "is_python_module": False}
    for _ in range(2):
        assert ctypes.CDLL(cubake.load(project.name, **options)).run() == sum(range(32))
    assert project.builds == 1


def test_torch_kernel_runs_on_the_gpu(project):
    if not has_gpu():
        pytest.skip("no GPU")
    need("nvcc")
    need_module("torch")
    kernel = """
__global__ void add_index(float* x) { x[threadIdx.x] += threadIdx.x; }
void run(torch::Tensor x) { add_index<<<1, x.numel()>>>(x.data_ptr<float>()); }
"""
    code = f"""
import torch
module = cubake.load_inline("ext", "void run(torch::Tensor x);", {kernel!r}, functions="run")
x = torch.ones(3, device="cuda")
module.run(x)
print(x.tolist())
"""
    assert project.python(code).stdout == "[1.0, 2.0, 3.0]\n"


def test_cache_filled_without_a_gpu_serves_those_that_it_covers(project, machine, monkeypatch):
    with pytest.raises(cubake.BuildError, match="TORCH_CUDA_ARCH_LIST"):
        project.value("k.cu")
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0")
    assert project.value("k.cu") == 800
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.6")
    assert project.value("k.cu") == 860
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0")
    assert project.value("k.cu") == 800
    builds = project.builds

    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST")
    with monkeypatch.context() as production:
        production.setenv("CUDA_HOME", "/nowhere")
        machine[:] = [80]
        assert (project.value("k.cu"), project.builds) == (800, builds)
        machine[:] = [90]
        with pytest.raises(cubake.BuildError, match="no CUDA compiler"):
            project.value("k.cu")
    assert project.value("k.cu") == 900


def test_another_toolkit(project, machine, monkeypatch):
    machine[:] = [80]
    nvcc = f'#!/bin/sh\necho "error: toolkit %d"\nexit 1\n# {shutil.which("nvcc")}'
    assert project.value("k.cu") == 800
    monkeypatch.setenv("CUDA_HOME", str(project.folder / "toolkit"))
    for version in (1, 2):
        write({"toolkit/bin/nvcc": nvcc % version})
        with pytest.raises(cubake.BuildError, match=f"toolkit {version}"):
            project.value("k.cu")


def test_narrowed_library_is_not_served_to_a_plain_load(project, machine, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0 9.0")
    monkeypatch.setenv("CUBAKE_ARCH", "9.0")
    narrowed = cubake.load(project.name, "k.cu", is_python_module=False)
    monkeypatch.delenv("CUBAKE_ARCH")
    whole = cubake.load(project.name, "k.cu", is_python_module=False)
    assert project.builds == 2
    assert os.path.getsize(whole) >= os.path.getsize(narrowed)
    assert ctypes.CDLL(whole).value() == 800


def test_native_among_the_flags_follows_the_gpus(project, machine):
    for gpu, builds in ((80, 1), (80, 1), (90, 2)):
        machine[:] = [gpu]
        assert project.value("k.cu", extra_cuda_cflags="-arch native") == 10 * gpu
        assert project.builds == builds


def test_line_information_names_the_text_that_was_compiled(project, monkeypatch):
    need("nvcc")
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0+PTX")
    flags = "-lineinfo -Xfatbin -compress=false"
    options = {"with_torch": False, "is_python_module": False, "extra_cuda_cflags": flags}
    texts = [f"__global__ void k(int* x) {{ *x = {value}; }}\n" for value in (1, 2, 1)]
    libraries = [cubake.load(project.name, cuda_sources=text, **options) for text in texts]
    for library, text in zip(libraries, texts):
        [file] = re.findall(rb'\.file\s+\d+ "(.*?)"', Path(library).read_bytes())
        assert Path(file.decode()).read_text() == text + "\n"
    assert project.builds == 2
