"""The last lines of a failed build, with real compilers, pip and torch."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import CUBAKE, need, need_module, run, write, write_compiler

TORCH_SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="k", ext_modules=[CUDAExtension("k", ["k.cu"])], cmdclass={"build_ext": BuildExtension})
"""


def last_lines(*command, env=None):
    """The last ten lines that a failing command leaves on the screen."""
    result = subprocess.run(
        [CUBAKE, *command],
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode != 0, result.stdout
    return "\n".join(result.stdout.splitlines()[-10:])


def after(label, text):
    assert label in text
    return text.split(label)[1].splitlines()[0]


def write_noisy_project(last_compiler="gcc", libraries=""):
    """Thirty files that warn a hundred times each, after `last.c` in ninja's order."""
    need("gcc", "ninja")
    names = [f"w{number}" for number in range(30)]
    write({f"{name}.c": "#warning error: out of memory\n" * 100 for name in names})
    manifest = f"""cc = gcc
rule cc
  command = $cc -c $in -o $out
rule link
  command = gcc -shared $in -o $out {libraries}
build last.o: cc last.c
  cc = {last_compiler}
build all.so: link last.o {" ".join(f"{name}.o" for name in names)}
"""
    write({"build.ninja": manifest + "".join(f"build {n}.o: cc {n}.c\n" for n in names)})


def test_the_first_error_and_its_rerun(here):
    write_noisy_project()
    write({"last.c": "#warning w\nint a = first;\nint b = second;\n"})
    text = last_lines("ninja", "-k0")
    error = after("first error: ", text)
    assert error.startswith("last.c:2:9: error:") and "first" in error
    assert "cause:" not in text
    assert error in run("sh", "-c", after("to rerun it: ", text), cwd="/", check=False).stderr
    assert error in run(CUBAKE, "report").stdout


def test_a_compiler_that_is_killed(here):
    write_noisy_project(last_compiler="bin/gcc")
    script = '#!/bin/sh\ncase "$*" in *last.c*) kill -9 $$;; esac\nexec gcc "$@"\n'
    write({"last.c": ""})
    write_compiler("bin/gcc", script)
    text = last_lines("ninja", "-k0")
    assert "last.c failed" in text and "out of memory" in after("cause: ", text)


def test_a_library_that_is_missing(here):
    write_noisy_project(libraries="-lnosuch")
    write({"last.c": ""})
    assert "-lnosuch" in after("cause: ", last_lines("ninja"))


@pytest.mark.parametrize(
    "command, cause",
    [
        ("gcc -c lost.c -o a.o", "the header no/such.h"),
        ("nvcc -x cu -c lost.c -o a.o", "the header no/such.h"),
        ("nvcc -x cu -arch=sm_19 -c fine.c -o a.o", "does not know the GPU target sm_19"),
        ("gcc -c fine.c -o a.o -MD -MF /dev/full", "a disk is full"),
    ],
)
def test_known_causes(here, command, cause):
    need(command.split()[0])
    write({"lost.c": "#include <no/such.h>\n", "fine.c": "int x;\n"})
    assert cause in after("cause: ", last_lines("sh", "-c", command))


def test_a_gcc_that_is_too_new_and_the_fix_works(here):
    need("nvcc", "gcc", "g++")
    for name in ("gcc", "g++"):
        script = f"""#!/bin/sh
case "$1" in -dump*version) exec echo 99.1.0;; esac
exec {shutil.which(name)} -w -U__GNUC__ -D__GNUC__=99 "$@"
"""
        write({f"new/{name}": script})
    write({"k.cu": "__global__ void k() {}\n"})
    env = {"PATH": f"{here / 'new'}:{os.environ['PATH']}"}
    text = last_lines("sh", "-c", "nvcc -c k.cu -o k.o", env=env)
    assert "gcc 99.1.0 is too new for this CUDA toolkit, which takes gcc " in text
    assert "cubake doctor" in text
    run("sh", "-c", f"export {after(': export ', text)}; cubake nvcc -c k.cu -o k.o", env=env)


def build_with_torch(**env):
    need("nvcc")
    need_module("torch")
    write({"setup.py": TORCH_SETUP, "k.cu": ""})
    return last_lines(sys.executable, "setup.py", "build_ext", env=env)


def test_no_gpu_and_no_target_list(here):
    text = build_with_torch(CUDA_VISIBLE_DEVICES="")
    assert "IndexError" in after("first error: ", text)
    assert "no GPU is visible" in text and "TORCH_CUDA_ARCH_LIST=" in after("fix: ", text)


def test_a_toolkit_that_does_not_match_torch(here):
    write({"old/bin/nvcc": "#!/bin/sh\necho 'Cuda compilation tools, release 10.2, V10.2.89'\n"})
    text = build_with_torch(CUDA_HOME=str(here / "old"))
    assert "nvcc is from CUDA 10.2, but this torch was built for CUDA 1" in text
    assert "CUDA_HOME" in after("fix: ", text)


def test_no_nvcc(here):
    text = build_with_torch(CUDA_HOME=str(here))
    assert f"CUDA_HOME is {here}, which has no bin/nvcc" in text


def test_a_missing_nvcc_under_make_and_ninja(here):
    need("make", "ninja")
    line = f"{here}/bin/nvcc -c k.cu -o k.o"
    write({"Makefile": f"k.o:\n\t{line}\n"})
    write({"build.ninja": f"rule cu\n  command = {line}\nbuild k.o: cu\n"})
    for tool in ("make", "ninja"):
        assert "nvcc" in after("cause: ", last_lines(tool))
    write({"bin/nvcc": "#!/bin/sh\n", "Makefile": f"all:\n\tfalse\nk.o:\n\t{line}\n"})
    assert "cause: " not in last_lines("make")


def test_a_missing_nvcc_under_cmake():
    need("cmake")
    project = """cmake_minimum_required(VERSION 3.20)
project(k NONE)
find_program(CUDAToolkit_NVCC_EXECUTABLE nvcc NO_DEFAULT_PATH REQUIRED)
"""
    write({"CMakeLists.txt": project})
    assert "nvcc" in after("cause: ", last_lines("cmake", "-S", ".", "-B", "out"))


def test_an_edges_secret_is_neither_shown_nor_stored():
    need("ninja")
    line = "true https://host/x.tgz?sig=hunter2 && gcc -c a.c"
    write({"a.c": "int a;\n", "build.ninja": f"rule get\n  command = {line}\nbuild x: get\n"})
    run(CUBAKE, "ninja", "--quiet")
    for name in ("history", "last-build.json"):
        stored = Path(os.environ["XDG_CACHE_HOME"], "cubake", name).read_text()
        assert "x.tgz" in stored and "hunter2" not in stored


def test_an_unexplained_failure_leaves_the_last_report():
    write({"a.c": "int a;\n"})
    run(CUBAKE, "sh", "-c", "gcc -c a.c")
    last_lines("false")
    assert "a.c" in run(CUBAKE, "report").stdout


@pytest.mark.parametrize("installer", [[sys.executable, "-m", "pip"], ["uv", "--no-cache", "pip"]])
def test_torch_hidden_by_build_isolation(here, installer):
    need(installer[0])
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write({"pyproject.toml": project, "backend.py": "import torch\n"})
    text = last_lines(*installer, "install", "--no-index", "--target", "out", ".")
    assert "backend.py:1: ModuleNotFoundError" in text
    assert "--no-build-isolation" in after("fix: ", text)


def test_an_exception_that_the_build_outlives_is_not_mentioned(here):
    script = f"{sys.executable} -c 'import no_such_module' 2>/dev/null; true"
    assert run(CUBAKE, "sh", "-c", script).stderr == ""
