"""The package, installed outside the checkout, does the main job."""

import json
import os
import shutil
import sys
import venv
from pathlib import Path

from helpers import BUILD, ROOT, need, need_module, run, write

SETUP = """from setuptools import Extension, setup
setup(name="answer", version="1", ext_modules=[Extension("answer", ["answer.c"])])
"""
MODULE = """#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "answer", "forty-two"};
PyMODINIT_FUNC PyInit_answer(void) { return PyModule_Create(&definition); }
"""
WHEEL = "cubake-*-py3-none-linux_*.whl"
LIBRARIES = os.environ.get("CUBAKE_LIBRARIES", "")
GLIBC = {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64", "ld-linux-aarch64"}


def commit_working_tree(folder):
    for name in run("git", "ls-files", "-z", cwd=ROOT).stdout.split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        run(*git, *words, cwd=folder)


def build_wheel(here):
    need("git")
    need_module("scikit_build_core")
    commit_working_tree(here / "origin")
    run(
        *(sys.executable, "-m", "pip", "wheel", f"git+file://{here}/origin", "--no-deps"),
        "--no-build-isolation",
        "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0",
        env={"CUBAKE_LIBRARIES": LIBRARIES},
    )
    shutil.rmtree("origin")
    return here.glob(WHEEL)


def test_the_wheel_builds_a_package(here):
    need("uv", "readelf")
    # tools/test leaves a wheel in its build folder.
    (wheel,) = list(BUILD.glob(WHEEL)) or build_wheel(here)
    venv.create("my env")
    python = here / "my env/bin/python"
    run("uv", "pip", "install", "--python", python, wheel, "pip", "setuptools")

    write({"answer/setup.py": SETUP, "answer/answer.c": MODULE})
    install = [python, "-m", "pip", "install", "./answer", "--no-build-isolation"]
    run("my env/bin/cubake", "--summary", "summary.json", *install, env={"PATH": "/usr/bin:/bin"})
    commands = json.loads(Path("summary.json").read_text())["commands"]
    assert commands == {"total": 1, "cached": 0, "passed_through": 0}
    check = "import answer, cubake.rotor; print(answer.__doc__, callable(cubake.load))"
    assert run(python, "-I", "-c", check).stdout == "forty-two True\n"

    for program in [Path("my env/bin/cubake"), *Path("my env/libexec/cubake").iterdir()]:
        if program.is_file() and program.read_bytes().startswith(b"\x7fELF"):
            lines = run("readelf", "--dynamic", program).stdout.splitlines()
            needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
            assert needed <= GLIBC, program
