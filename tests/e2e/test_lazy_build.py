"""What `--lazy` builds, what it compiles at once, and what later builds and `cubake lazy` see."""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from helpers import CUBAKE, ROOT, cubake, need, need_module, run, wait_until, write
from lazy_support import FLAGS, SOURCES, Project, expect_ok, status, toolkit_flags

KERNELS = """
template <int N> __global__ void put(int* out) { *out = N; }
void launch(int* out) { put<1><<<1, 1>>>(out); put<2><<<1, 1>>>(out); }
"""
COMPILE = ["nvcc", "-arch=sm_90", "-Xcompiler=-fPIC", "-c", "k.cu", "-o", "k.o"]
LINK = ["nvcc", "-arch=sm_90", "-shared", "k.o", "-o", "libk.so"]


@pytest.fixture(autouse=True)
def source(here):
    need("nvcc", "objcopy")
    write({"k.cu": KERNELS})


def is_lazy(path):
    return b"cubake_lazy" in Path(path).read_bytes()


def notes_on_steps(tool):
    steps = json.loads(run(CUBAKE, "report", "--json").stdout)["steps"]
    return [step["note"] for step in steps if step["tool"] == tool]


def test_a_kernel_alone_has_the_machine_code_that_it_has_in_its_file():
    flags = [*FLAGS[:3], "-gencode=arch=compute_90,code=sm_90", "-DBROKEN_VALUE=0", "-lineinfo"]
    cubake("--lazy", "--verify", "nvcc", *flags, "-c", SOURCES / "cases.cu", "-o", "cases.o")
    counts = "of 33 kernels, 25 were compared alone and 8 come from the whole file"
    assert notes_on_steps("verify") == [counts]


def test_cuda_12(here):
    nvcc = str(Path(sys.prefix, "cuda-12/bin/nvcc"))
    need(nvcc)
    project = Project(here, nvcc, False).prepare()
    expect_ok("./program", "one", "unnamed", "first_lambda", "node", "other_object", "variables")
    cubake("--lazy", "--verify", project.nvcc, *COMPILE[1:])
    assert is_lazy("k.o")


def test_the_object_is_cached_apart_from_the_plain_one():
    hits = []
    for options in (["--lazy"], [], ["--lazy"], []):
        hits.append(cubake(*options, *COMPILE).summary["commands"]["cached"])
        assert is_lazy("k.o") == bool(options)
    assert hits == [0, 0, 1, 1]


def test_a_recipe_holds_no_variable_or_macro():
    cubake("--lazy", *COMPILE, "-DTOKEN=hidden-value", env={"MY_TOKEN": "hidden-value"})
    run("objcopy", "--dump-section", "cubake_lazy=recipe", "k.o", "copy.o")
    need("zstd")
    record = Path("recipe").read_bytes()
    frame = record[record.index(b"\x28\xb5\x2f\xfd") :]
    text = subprocess.run(["zstd", "-d"], input=frame, capture_output=True).stdout
    assert b"_Z3putILi1EEvPi" in text and b"hidden-value" not in text + Path("k.o").read_bytes()


def test_files_share_the_text_of_their_headers():
    write({"other.cu": KERNELS.replace("launch", "other")})
    cubake("--lazy", *COMPILE)
    cubake("--lazy", *COMPILE[:-3], "other.cu", "-o", "other.o")
    sizes = []
    for objects in (["k.o"], ["k.o", "other.o"]):
        run("g++", "-shared", "-s", *objects, "-o", "libk.so")
        sizes.append(Path("libk.so").stat().st_size)
    assert sizes[1] < 1.5 * sizes[0]
    assert status("libk.so")["kernels"] == 4


@pytest.mark.parametrize(
    ("text", "flags", "env", "reason"),
    [
        ("__managed__ int shared;", [], {}, "managed variables"),
        ("", ["-rdc=true"], {}, "relocatable device code"),
        ("", ["-dlto", "-dc"], {}, "relocatable device code"),
        ("", ["-G"], {}, "debug information"),
        ("", ["-Xcompiler=-flto"], {}, "link-time optimisation"),
        ("", ["-std=c++11"], {}, "do not compile with empty kernels"),
        ("", ["--keep"], {}, "the option --keep"),
        ("", [], {"NV_NVVM_VERSION": "nvvm70"}, "NV_NVVM_VERSION is set"),
    ],
)
def test_what_is_not_known_to_be_safe_is_compiled_at_once(text, flags, env, reason):
    write({"k.cu": KERNELS + text})
    argv = [word for word in COMPILE + flags if word != "-c" or "-dc" not in flags]
    result = cubake("--lazy", *argv, env=env)
    assert not is_lazy("k.o")
    assert "--lazy did not defer the kernels of k.cu: " in result.stderr and reason in result.stderr


def test_the_closing_lines_count_files_and_leave_probes_out():
    write({"other.cu": "", "third.cu": "", "CompilerIdCUDA/id.cu": ""})
    names = ("CompilerIdCUDA/id.cu", "other.cu", "third.cu")
    kept = [f"nvcc -v -c {name}" for name in names]
    script = ";".join(["nvcc -v __cmake_determine_cuda", " ".join(COMPILE), *kept])
    said = cubake("--lazy", "--verify", "sh", "-c", script).stderr
    assert "--lazy deferred the kernels of 1 file " in said and "compared 4 lazy kernels" in said
    assert "did not defer the kernels of other.cu and 1 other file: " in said
    assert "failed" not in said and "__cmake_determine_cuda:" not in said


def test_an_error_in_host_code_reads_as_without_cubake():
    write({"k.cu": KERNELS + "int f() { return missing; }\n"})
    plain, lazy = run(*COMPILE, check=False), cubake("--lazy", *COMPILE, check=False)
    assert lazy.returncode == plain.returncode != 0
    assert lazy.stderr.startswith(plain.stderr) and not Path("k.o").exists()


def test_cpp14_and_names_that_only_kernels_use():
    write(
        {
            "k.cu": "static __device__ int seven() { return 7; }\n"
            + KERNELS.replace("= N", "= N * seven()")
        }
    )
    result = cubake("--lazy", "--verify", *COMPILE, "-std=c++14", "-Xcompiler=-Wall")
    assert is_lazy("k.o") and not result.stderr


def test_one_command_that_compiles_and_links():
    write({"main.cpp": "void launch(int*);\nint main(int n, char**) { if (n > 1) launch(0); }\n"})
    cubake("--lazy", "nvcc", "-arch=sm_90", "k.cu", "main.cpp", "-o", "program")
    run("./program")
    assert status("program")["kernels"] == 2


def test_such_a_command_runs_unchanged_if_a_part_needs_the_callers_input():
    write({"main.cpp": '#include "/dev/stdin"\n'})
    command = ["nvcc", "-arch=sm_90", "k.cu", "main.cpp", "-o", "program"]
    cubake("--lazy", *command, input="int main() { return 7; }\n")
    assert run("./program", check=False).returncode == 7


RULES = (
    "libk.so: k.o\n\t$(NVCC) -shared $^ -o $@\n%.o: %.cu\n\t$(NVCC) -Xcompiler=-fPIC -c $< -o $@\n"
)
BUILDS = {
    "make": {"Makefile": "NVCC := nvcc\n" + RULES + "clean:\n\trm -f *.o\n"},
    "ninja": {
        "build.ninja": f"rule cu\n  command = {' '.join(COMPILE)}\n"
        f"rule so\n  command = {' '.join(LINK)}\n"
        "build k.o: cu k.cu\nbuild libk.so: so k.o\n"
    },
    "./build.sh": {"build.sh": f"#!/bin/sh\nset -e\n{' '.join(COMPILE)}\n{' '.join(LINK)}\n"},
}


@pytest.mark.parametrize("tool", BUILDS)
def test_a_later_plain_build_is_not_lazy(tool):
    need("make", "ninja")
    write(BUILDS[tool])
    cubake("--lazy", tool)
    assert is_lazy("libk.so")
    run(CUBAKE, "lazy", "finish", "--arch", "9.0", "libk.so")
    run(tool)
    assert not is_lazy("libk.so")


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("make", {"Makefile": f"done: k.cu\n\t{' '.join(COMPILE)}\n\ttouch done\n"}),
        ("./b.sh", {"b.sh": f"#!/bin/sh\nif [ ! -f k.o ]; then\n{' '.join(COMPILE)}\nfi\n"}),
    ],
)
def test_a_build_that_would_keep_a_lazy_object_gets_a_full_one(tool, files):
    need("make")
    write(files)
    assert "a later build takes it for up to date" in cubake("--lazy", tool).stderr
    assert not is_lazy("k.o")


SETUP = """
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    def build_extensions(self):
        def compile(sources, **options):
            self.spawn({compile!r})
            return ["k.o"]
        self.compiler.compile = compile
        super().build_extensions()

extension = Extension("lazy_k", ["k.cu"], extra_link_args={link!r})
setup(name="lazy-k", version="1", ext_modules=[extension], cmdclass={{"build_ext": Build}})
"""


def test_a_wheel_and_an_installed_package(here):
    need_module("setuptools")
    link = [*toolkit_flags("nvcc")[1], "-lcudart_static"]
    write({"package/k.cu": KERNELS, "package/setup.py": SETUP.format(compile=COMPILE, link=link)})
    pip = [sys.executable, "-m", "pip"]
    build = [*pip, "wheel", "--no-index", "--no-build-isolation", "./package", "-w"]
    cubake("--lazy", "--arch=", *build, "lazy", env={"CUBAKE_ARCH": "8.0"})
    [wheel] = Path("lazy").glob("*.whl")
    run(*pip, "install", "--no-index", "--target", "site", wheel)
    env = {"PYTHONPATH": here / "site"}

    for target, options in ((wheel, {}), ("lazy-k", {"env": env})):
        assert (status(target, **options)["kernels"], status(target, **options)["stored"]) == (2, 0)
        run(CUBAKE, "lazy", "finish", "--arch", "9.0", target, **options)
        assert status(target, **options)["stored"] == 2
    run(sys.executable, "-m", "wheel", "unpack", wheel)  # It checks the hashes.
    [library] = Path("site").glob("*.so")
    assert f",{library.stat().st_size}\n" in next(Path("site").glob("*/RECORD")).read_text()
    assert status("site")["stored_for"] == status("./site")["stored_for"] == {"9.0": 2}

    [label] = Path("site").glob("*/cubake.json")
    assert json.loads(label.read_text()) == {"version": 1, "arch": "", "lazy": True}
    label.unlink()  # Other build systems write none.
    venv.create("venv")
    shutil.copytree("site", next(here.glob("venv/lib/*/site-packages")), dirs_exist_ok=True)
    only_this = {"PATH": f"{here}/venv/bin", "VIRTUAL_ENV": here / "venv"}
    said = run(CUBAKE, "doctor", env=only_this, check=False).stdout
    assert "lazy_k-1 has 2 lazy kernels, and stores 2 for GPU 9.0" in said
    [info] = here.glob("venv/lib/*/site-packages/lazy_k*/RECORD")
    (info.parents[1] / library.name).unlink()
    editable = {"direct_url.json": '{"dir_info": {"editable": true}}', "RECORD": ""}
    write({**editable, "../lazy_k.pth": str(here / "site")}, info.parent)
    assert "lazy_k-1 has 2 lazy kernels" in run(CUBAKE, "doctor", env=only_this, check=False).stdout

    run(*build, "plain")
    with zipfile.ZipFile(next(Path("plain").glob("*.whl"))) as plain:
        assert not any(b"cubake_lazy" in plain.read(name) for name in plain.namelist())


@pytest.mark.parametrize(
    ("folder", "is_deferred"),
    [("pip-req-build-12345678", True), ("git-v0/checkouts/repository/commit", False)],
)
def test_a_setup_script_is_lazy_only_in_a_folder_of_one_install(folder, is_deferred):
    write(
        {"k.cu": KERNELS, "setup.py": f"import subprocess\nsubprocess.run({COMPILE})\n"},
        Path(folder),
    )
    said = cubake("--lazy", sys.executable, "setup.py", cwd=folder).stderr
    assert is_lazy(f"{folder}/k.o") == is_deferred != ("give pip a source archive" in said)
    shutil.copy(f"{folder}/k.o", "kept.o")
    said = cubake("env", "g++", "-shared", "kept.o", "-o", "libk.so").stderr
    assert ("warning: libk.so has lazy kernels" in said) == is_deferred


def test_load_keeps_lazy_and_full_libraries_apart():
    options = "is_python_module=False, with_torch=False, extra_cuda_cflags=['-arch=sm_90']"
    code = f"import cubake; print(cubake.load('k', ['k.cu'], {options}))"
    for value in ("1", "0", "1"):
        env = {"CUBAKE_LAZY": value, "PYTHONPATH": ROOT / "python"}
        path = run(sys.executable, "-c", code, env=env).stdout.strip()
        assert is_lazy(path) == (value == "1")


def test_finish_can_be_stopped_and_goes_on_from_the_cache(here):
    cubake("--lazy", *COMPILE, "-gencode=arch=compute_80,code=sm_80")
    run(*LINK)
    before = Path("libk.so").read_bytes()
    finish = [CUBAKE, "-j1", "lazy", "finish", "--arch", "8.0;9.0", "libk.so"]
    with subprocess.Popen(finish, env={**os.environ, "TMPDIR": str(here)}) as first:
        wait_until(lambda: list(here.glob("cubake-*/k*")))
        first.terminate()
    assert first.returncode == -15 and not list(here.glob("cubake-*"))
    assert Path("libk.so").read_bytes() == before
    run(*finish)
    size = Path("libk.so").stat().st_size
    run(*finish)
    assert Path("libk.so").stat().st_size == size and status("libk.so")["stored"] == 2


def test_bad_targets_get_clear_errors():
    cubake("--lazy", *COMPILE)
    run(*LINK)
    content = Path("libk.so").read_bytes()
    Path("newer.so").write_bytes(content.replace(b"cblz\1\0\1\0", b"cblz\2\0\1\0"))
    write({"text.so": "not a library", "bad.whl": "not a zip file"})
    for arguments, message in [
        (["status", "./absent.so"], "does not exist"),
        (["status", "no-such-package"], "neither a file nor an installed package"),
        (["status", "text.so"], "cannot be read as a library"),
        (["status", "bad.whl"], "not a zip file"),
        (["status", "newer.so"], "version 2 of the format"),
        (["finish", "--arch", "7.5", "libk.so"], "no target that runs on 7.5"),
        (["finish", "--arch", "9.0", "k.o"], "link it first"),
        (["finish", "--arch", "9.0", "--used", "libk.so"], "run your workload first"),
        (["pip", "install", "x"], "`cubake --lazy pip ...`"),
        (["finish", "libk.so"], "there is no GPU here"),
    ]:
        result = run(CUBAKE, "lazy", *arguments, check=False, env={"CUDA_VISIBLE_DEVICES": ""})
        assert result.returncode == 2 and message in result.stderr, result.stderr
    assert status(shutil.which("true"))["kernels"] == 0
