"""A plain build after one with `--arch` never gets the narrowed code."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest

from arch_helpers import FLAGS, TARGETS, built_for, narrow, stand_in_nvcc
from helpers import CUBAKE, need, need_module, run, wait_until, write

FULL = ["sm_80", "sm_90"]
DEPFILE = "-MD -MF k.d"
PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture
def nvcc(here):
    need("ninja", "make")
    return stand_in_nvcc()


@pytest.fixture
def orphans_come_here():
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    yield
    prctl(PR_SET_CHILD_SUBREAPER, 0)


def write_project(compile_line, restat=False):
    write(
        {
            "Makefile": f"k.so: k.o\n\tcc -shared k.o -o k.so\nk.o: k.cu\n\t{compile_line}\n"
            "-include k.d\n",
            "build.ninja": f"rule nvcc\n  command = {compile_line}\n"
            + ("  depfile = k.d\n  deps = gcc\n" if DEPFILE in compile_line else "")
            + ("  restat = 1\n" if restat else "")
            + "rule link\n  command = cc -shared $in -o $out\n"
            "build k.o: nvcc k.cu\nbuild k.so: link k.o\n",
        }
    )


@pytest.mark.parametrize("depfile", ["", DEPFILE])
def test_ninja(nvcc, depfile):
    write_project(f"{nvcc} {FLAGS} {depfile} -c k.cu -o k.o", restat=bool(depfile))
    result = narrow("sh", "-c", "ninja && ninja")
    assert built_for("k.so") == ["sm_90"]
    assert result.stdout.count("k.o -o k.so") == (1 if depfile else 2)
    narrow("ninja", arch="8.6")
    assert built_for("k.so") == ["sm_80"]
    run("ninja")
    assert built_for("k.so") == FULL
    assert "k.o" not in run("ninja").stdout


@pytest.mark.parametrize(
    ("command", "line", "restat", "cause"),
    [
        ("make", "{} -o k.o", False, "make could keep"),
        ("make -f outer.mk", "{} -o k.o", False, "make could keep"),
        ("ninja", "{} -o t.o && mv t.o k.o", False, "a script or recipe"),
        ("ninja", "{} -o k.o", True, "no depfile"),
        ("sh script", "{} -o k.o", False, "a script or recipe"),
    ],
)
def test_where_code_could_outlive_the_launch_it_keeps_its_targets(
    nvcc, command, line, restat, cause
):
    line = line.format(f"{nvcc} {FLAGS} -c k.cu")
    write_project(line, restat)
    write({"outer.mk": "stamp:\n\tninja && touch stamp\n", "script": f"{line}\ncp k.o k.so\n"})
    assert cause in narrow(*command.split()).stderr
    assert built_for("k.so") == FULL


def test_a_source_as_old_as_any_object_keeps_its_targets(nvcc):
    os.utime("k.cu", (1, 1))
    narrow(nvcc, *TARGETS, "-c", "k.cu", "-o", "k.o")
    assert built_for("k.o") == FULL


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(nvcc, generator):
    need("cmake")
    # As C, so that no toolkit has to be detected.
    lists = f"""
cmake_minimum_required(VERSION 3.20)
project(k C)
set(CMAKE_C_COMPILE_OBJECT "{nvcc} {FLAGS} <FLAGS> -c <SOURCE> -o <OBJECT>")
set_source_files_properties(k.cu PROPERTIES LANGUAGE C)
set(CMAKE_C_COMPILE_OPTIONS_EXPLICIT_LANGUAGE "")
add_library(k STATIC k.cu)
"""
    write({"CMakeLists.txt": lists})
    run("cmake", "-B", "out", "-G", generator)
    narrow("cmake", "--build", "out")
    assert built_for("out/libk.a") == ["sm_90"]
    run("cmake", "--build", "out")
    assert built_for("out/libk.a") == FULL


@pytest.mark.parametrize("tool", ["ninja", "make"])
@pytest.mark.parametrize("depfile", ["", DEPFILE])
def test_as_a_compiler_launcher(nvcc, tool, depfile):
    write_project(f"$$LAUNCHER {nvcc} {FLAGS} {depfile} -c k.cu -o k.o")
    run(tool)
    write({"k.cu": 'char edit[] = "edited";'})
    for old in ("k.o", "k.so"):
        os.utime(old, (1e9, 1e9))
    run(tool, env={"LAUNCHER": "cubake --arch 9.0"})
    assert b"edited" in Path("k.so").read_bytes()
    assert built_for("k.so") == (FULL if tool == "make" else ["sm_90"])
    run(tool)
    assert built_for("k.so") == FULL


@pytest.mark.parametrize(
    ("victims", "depfile"),
    [("launcher", ""), ("engine", ""), ("launcher engine", ""), ("launcher engine", DEPFILE)],
)
def test_after_sigkill(nvcc, here, orphans_come_here, victims, depfile):
    write_project(f"{nvcc} {FLAGS} {depfile} -c k.cu -o k.o")
    line = "ninja && echo $$ >p && mv p shell; read line"
    command = ["env", f"TMPDIR={here}", CUBAKE, "--arch", "9.0", "sh", "-c", line]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as launcher:
        wait_until(Path("shell").exists)
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        engine = next(int(pid) for pid in children if pid != Path("shell").read_text().strip())
        if "engine" in victims:
            os.kill(launcher.pid, signal.SIGSTOP)
            os.kill(engine, signal.SIGKILL)
        launcher.send_signal(signal.SIGKILL if "launcher" in victims else signal.SIGCONT)
    if "launcher" in victims:
        os.waitpid(engine, 0)
    assert built_for("k.so") == ["sm_90"]
    run("ninja")
    assert built_for("k.so") == FULL


def test_a_build_that_clears_its_environment_keeps_its_targets(nvcc):
    result = narrow(
        "env", "-uUV_NO_CACHE", "-uUV_CACHE_DIR", nvcc, *TARGETS, "-c", "k.cu", "-o", "k.o"
    )
    assert built_for("k.o") == FULL
    assert "cleared its environment" in result.stderr


@pytest.mark.parametrize("forced", [False, True])
def test_ccache(here, forced):
    need("ccache", "nvcc")
    write({"k.cu": "__global__ void k() {}\n"})
    command = ["ccache", "nvcc", *TARGETS, "-Xfatbin=-compress=false", "-c", "k.cu", "-o", "k.o"]
    env = {"CCACHE_DIR": here / "ccache", **({"CCACHE_COMPILER": "nvcc"} if forced else {})}
    narrow(*command, env=env)
    assert (b"-arch sm_80" in Path("k.o").read_bytes()) == forced
    run(*command, env=env)
    assert b"-arch sm_80" in Path("k.o").read_bytes()


def write_package(nvcc, folder="."):
    setup = f"""
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def build_extensions(self):
        def compile(sources, **options):
            self.spawn([{str(nvcc)!r}, *{TARGETS}, '-c', 'k.cu', '-o', 'k.o'])
            return ['k.o']
        self.compiler.compile = compile
        super().build_extensions()
setup(name='k', version='1', py_modules=[], ext_modules=[Extension('k', ['k.cu'], language='c')],
      cmdclass=dict(build_ext=Build))
"""
    write({"setup.py": setup, "k.cu": ""}, folder)


def test_the_up_to_date_check_of_distutils(nvcc, here):
    write_package(nvcc)
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    run(*command)
    write({"k.cu": 'char edit[] = "edited";'})
    for old in here.rglob("*.so"):
        os.utime(old, (1e9, 1e9))
    narrow(*command)
    assert b"edited" in next(here.glob("k.*.so")).read_bytes()
    assert built_for(next(here.glob("k.*.so"))) == ["sm_90"]
    run(*command)
    assert built_for(next(here.glob("k.*.so"))) == FULL


@pytest.mark.parametrize(
    "installer", ["-m pip install", "-I -m pip install", "-m uv pip install --python {}"]
)
def test_wheel_caches(nvcc, here, installer):
    need_module("uv" if "uv" in installer else "pip")
    write_package(nvcc, "k-1")
    write({"k-1/PKG-INFO": "Metadata-Version: 2.2\nName: k\nVersion: 1\n"})
    with tarfile.open("k-1.tar.gz", "w:gz") as sdist:
        sdist.add("k-1")
    command = [sys.executable, *installer.format(sys.executable).split()]
    command += ["--no-index", "--no-build-isolation", "k-1.tar.gz"]
    # The flag beats any variable. `-I` skips cubake's hook, and leaves only the variable.
    command += [] if "-I" in installer else ["--cache-dir", "cache"]
    env = {"PIP_CACHE_DIR": here / "cache", "PIP_CONFIG_FILE": os.devnull}
    narrow(*command, "--target", "narrow", env=env)
    assert built_for(next(here.glob("narrow/k.*.so"))) == ["sm_90"]
    assert not list(here.glob("cache/**/*.whl"))
    if "-I" not in installer:
        run(*command, "--target", "plain", env=env)
        assert built_for(next(here.glob("plain/k.*.so"))) == FULL
        assert list(here.glob("cache/**/*.whl"))


def test_uv_shares_its_downloads_but_not_its_builds(nvcc, here):
    need("uv")
    write_package(nvcc, "k-1")
    write({"k-1/PKG-INFO": "Metadata-Version: 2.2\nName: k\nVersion: 1\n"})
    with tarfile.open("k-1.tar.gz", "w:gz") as sdist:
        sdist.add("k-1")
    command = ["uv", "pip", "install", "--python", sys.executable, "--no-index", "k-1.tar.gz"]
    command += ["--no-build-isolation", "--link-mode=symlink", "--target"]
    env = {"UV_CACHE_DIR": here / "cache"}
    narrow(*command, "narrow", env=env)
    run(*command, "plain", env=env)
    run("uv", "cache", "prune", env=env)
    write({"cache/wheels-v0/download": ""})
    assert built_for(next(here.glob("narrow/k.*.so"))) == ["sm_90"]
    assert built_for(next(here.glob("plain/k.*.so"))) == FULL
    [label] = here.glob("*/k-*.dist-info/cubake.json")
    assert label.parts[-3] == "narrow" and json.loads(label.read_text())["arch"] == "9.0"
    venv.create("venv")
    shutil.copytree(label.parent, next(here.glob("venv/lib/*/site-packages")) / label.parent.name)
    only_this = {"PATH": f"{here}/venv/bin", "VIRTUAL_ENV": here / "venv"}
    assert "was built with --arch 9.0" in run(CUBAKE, "doctor", env=only_this, check=False).stdout
    seen = narrow("uv", "cache", "dir", env=env).stdout.strip()
    assert Path(seen, "wheels-v0/download").exists()


def test_an_unknown_installer_gets_all_targets(nvcc, here):
    write_package(nvcc)
    backend = "import sys; sys.argv[1:] = ['build_ext', '-i']; exec(open('setup.py').read())"
    installer = "import subprocess, sys; subprocess.run([sys.executable, '_in_process.py'])"
    write({"_in_process.py": backend, "installer": installer})
    assert "a cache of its own" in narrow(sys.executable, "installer").stderr
    assert built_for(next(here.glob("k.*.so"))) == FULL


def test_pip_keeps_its_cache_of_downloads(here):
    need_module("pip")
    result = narrow(sys.executable, "-m", "pip", "cache", "dir", env={"PIP_CACHE_DIR": here})
    assert result.stdout.strip() == str(here)
