"""`--arch` drops the GPU targets that the named GPUs do not need."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from arch_helpers import FLAGS, TARGETS, built_for, machine_with, narrow, stand_in_nvcc
from helpers import BUILD, CUBAKE, ROOT, cubake, need, run, wait_until, write

KERNEL = "__global__ void k(int* p) { *p = 1; }\n"
COMPILE = [*TARGETS, "-c", "k.cu", "-o", "k.o"]


@pytest.fixture(autouse=True)
def no_choice_of_gpus(here, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def cubins_in(path):
    return sorted({n.decode() for n in re.findall(rb"-arch (sm_\d+)", Path(path).read_bytes())})


def test_real_nvcc_gives_the_object_of_the_narrow_command_and_the_cache_keeps_them_apart():
    need("nvcc")
    write({"k.cu": KERNEL, "flags": "--generate-code=arch=compute_90,code=[sm_90]"})
    command = ["nvcc", "-optf", "flags", "-Xfatbin=-compress=false", "-c", "k.cu"]
    env = {"NVCC_APPEND_FLAGS": TARGETS[0]}
    narrow(*command, env=env)
    assert cubins_in("k.o") == ["sm_90"]
    assert cubake("--no-shortcuts", *command, env=env).summary["commands"]["cached"] == 0
    assert cubins_in("k.o") == ["sm_80", "sm_90"]
    assert narrow(*command, env=env).summary["commands"]["cached"] == 1
    assert cubins_in("k.o") == ["sm_90"]


def test_a_device_link_is_narrowed_with_its_objects():
    need("nvcc")
    write({"k.cu": KERNEL})
    link = f"nvcc -dlink {FLAGS} -Xfatbin=-compress=false k.o -o linked.o"
    result = narrow("--verify", "sh", "-c", f"nvcc -dc {FLAGS} k.cu && {link}", arch="8.6")
    assert cubins_in("linked.o") == ["sm_80"]
    assert "warning" not in result.stderr


def test_link_time_optimisation():
    need("nvcc")
    write({"k.cu": KERNEL})
    line = f"nvcc -v -dc {FLAGS.replace('sm_', 'lto_')} k.cu && nvcc -v -dlink -dlto {FLAGS} k.o"
    # The link is only started: in NVIDIA's wheels, nvlink does not find libnvvm.
    steps = narrow("sh", "-c", line, check=False).stderr
    assert re.findall(r"kind=nvvm,sm=(\d+)", steps) == ["90"]
    assert re.findall(r"nvlink .*--arch=(\w+)", steps) == ["sm_90"]


def test_all_stands_for_what_the_toolkit_knows():
    need("nvcc")
    write({"k.cu": KERNEL})
    narrow("nvcc", "-arch=all-major", "-Xfatbin=-compress=false", "-c", "k.cu", arch="8.6")
    assert cubins_in("k.o") == ["sm_80"]


def test_a_file_with_nothing_for_the_gpu_keeps_its_targets():
    result = narrow("env", stand_in_nvcc(), *COMPILE, arch="7.5")
    assert built_for("k.o") == ["sm_80", "sm_90"]
    assert "no target that runs on 7.5" in result.stderr


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["sm_80", "sm_90"]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, ["sm_80"]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, ["sm_90"]),
        ({"STUB": 1, "GPUS": "90,90"}, ["sm_90"]),
    ],
)
def test_native_means_the_visible_gpus(variables, expected):
    env = {**machine_with("86,90"), **variables}
    narrow(stand_in_nvcc(), "-arch=sm_75", *COMPILE, arch="native", env=env)
    assert built_for("k.o") == expected


@pytest.mark.parametrize(
    ("arch", "variables", "cause"),
    [
        ("native", {"CUDA_VISIBLE_DEVICES": ""}, "finds no GPU"),
        ("native", {"CUDA_VISIBLE_DEVICES": "-1", "STUB": 1}, "finds no GPU"),
        ("8.0;H100", {}, "'H100' is not a GPU target"),
        (";", {}, "names no GPU"),
    ],
)
def test_a_list_that_names_no_gpu_gets_one_line(arch, variables, cause):
    result = narrow("touch", "ran", arch=arch, env={**machine_with("90"), **variables}, check=False)
    assert result.returncode == 2 and not Path("ran").exists()
    assert cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arch", "gpus", "own", "expected"),
    [
        ("sm_86,9.0a 10.0f;7.5+PTX", "", "", "7.5+PTX;8.6;9.0a;10.0"),
        ("Ampere", "90", "", "8.0;8.6"),
        ("native", "90", "", ""),
        ("9.0", "", "8.0;9.0", "8.0;9.0"),
    ],
)
def test_torch_gets_a_list_if_it_has_none(arch, gpus, own, expected):
    env = {**machine_with(gpus), "TORCH_CUDA_ARCH_LIST": own}
    assert narrow("printenv", "TORCH_CUDA_ARCH_LIST", arch=arch, env=env).stdout.strip() == expected


def test_make_is_not_given_torchs_list():
    write({"Makefile": "all:\n\t@echo [$(TORCH_CUDA_ARCH_LIST)]\n"})
    assert narrow("make", arch="9.0").stdout == "[]\n"


def test_a_long_build_says_early_what_native_would_save(here):
    names = [f"k{i}.cu" for i in range(12)]
    edges = "".join(f"build {name}.o: nvcc {name}\n" for name in names)
    rule = f"rule nvcc\n  command = {BUILD}/fakes/nvcc {FLAGS} -c $in -o $out\n"
    write({**dict.fromkeys(names, f"await {here}/go 1\n"), "build.ninja": rule + edges})
    variables = [f"{name}={value}" for name, value in machine_with("90").items()]
    command = ["env", *variables, CUBAKE, "-j1", "--no-shortcuts", "ninja"]
    with open("log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as build:
        try:
            wait_until(lambda: "--arch native" in Path("log").read_text(), 50)
        finally:
            write({"go": "\n"})
    assert build.returncode == 0
    assert "(9.0) has no use for 50%" in Path("log").read_text()


def test_load_honours_it_and_a_plain_load_builds_again():
    need("nvcc", "ninja")
    write({"k.cu": KERNEL})
    code = """
import cubake, sys
flags = [*sys.argv[1:], '-Xfatbin=-compress=false']
print(cubake.load('k', ['k.cu'], extra_cuda_cflags=flags, is_python_module=False))
"""

    def load(*flags, arch):
        env = {"PYTHONPATH": ROOT / "python", "CUBAKE_ARCH": arch, **machine_with("")}
        return cubins_in(run(sys.executable, "-c", code, *flags, env=env).stdout.strip())

    assert load(*TARGETS, arch="sm_90") == ["sm_90"]
    assert load(*TARGETS, arch="") == ["sm_80", "sm_90"]
    assert load(arch="hopper") == ["sm_90"]
