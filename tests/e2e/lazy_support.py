"""Builds the programs of the tests of `--lazy`, for a stand-in CUDA runtime or for the real one."""

import functools
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from helpers import CUBAKE, ROOT, cubake, need, run

SOURCES = ROOT / "tests/e2e/lazy"
TARGETS = [
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_90,code=[sm_90,compute_90]",
]
FLAGS = ["--extended-lambda", "-Xcompiler=-fPIC", f"-I{SOURCES}", *TARGETS]


@functools.cache
def toolkit_flags(nvcc):
    """The -I and -L options that nvcc itself uses."""
    words = run(nvcc, "--dryrun", "x.cu").stderr.replace('"', " ").split()
    includes = {word for word in words if word.startswith("-I")}
    libraries = {word for word in words if word.startswith("-L") and not word.endswith("stubs")}
    return sorted(includes), sorted(libraries)


def status(target, **options):
    return json.loads(run(CUBAKE, "lazy", "status", "--json", target, **options).stdout)


def has_gpu():
    return shutil.which("nvidia-smi") and run("nvidia-smi", "-L", check=False).returncode == 0


@dataclass
class Project:
    """The cases of tests/e2e/lazy, with `cases.o` built lazily."""

    folder: Path
    nvcc: str
    is_real: bool

    def prepare(self):
        need("g++", "objcopy", "strip")
        if self.is_real and not has_gpu():
            pytest.skip("there is no GPU")
        includes, _ = toolkit_flags(self.nvcc)
        sources = ["main.cpp", "other_object.cpp", "stand_in_cudart.cpp"]
        self.run("g++", "-std=c++17", "-fPIC", "-c", *includes, *[SOURCES / s for s in sources])
        self.run("g++", "-shared", "stand_in_cudart.o", "-o", "libstand_in.so")
        self.run(
            "g++", "-shared", "other_object.o", "-Wl,-z,now", *self.runtime(), "-o", "libother.so"
        )
        self.compile(self.folder / "cases.o")
        self.link(self.folder / "program", self.folder / "cases.o")
        return self

    def run(self, *argv):
        return run(*argv, cwd=self.folder)

    def runtime(self, static=False):
        if not self.is_real:
            linked = [self.folder / "stand_in_cudart.o"] if static else ["-lstand_in"]
            return [f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", *linked]
        _, libraries = toolkit_flags(self.nvcc)
        places = [f"-Wl,-rpath,{path}" for path in (self.folder, *[L[2:] for L in libraries])]
        return [*libraries, *places, "-lcudart_static" if static else "-lcudart"]

    def compile(self, output, *flags, options=(), broken=0):
        argv = [self.nvcc, *FLAGS, f"-DBROKEN_VALUE={broken}", *flags]
        cache = ["--cache-dir", self.folder / "build-cache"]
        return cubake(*cache, "--lazy", *options, *argv, "-c", SOURCES / "cases.cu", "-o", output)

    def link(self, output, *inputs, static=False, prefix=()):
        objects = [self.folder / name for name in ("main.o", "other_object.o")]
        run(
            *prefix,
            "g++",
            *objects,
            *inputs,
            *self.runtime(static),
            "-pthread",
            "-ldl",
            "-o",
            output,
        )

    def copy(self, name="program"):
        return Path(shutil.copy(self.folder / "program", name)).resolve()

    @property
    def arch(self):
        if not self.is_real:
            return "9.0"
        query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        return ";".join(run(*query).stdout.split())


def launch(program, *cases, env=None, **options):
    """Runs cases. The result has `results` by case, and the stand-in's `log` as rows of words."""
    log = Path("stand-in.log").resolve()
    log.write_text("")
    log.chmod(0o666)
    result = run(program, *cases, env={"STAND_IN_LOG": log, **(env or {})}, **options)
    result.results = dict(line.split(": ") for line in result.stdout.splitlines())
    result.log = [line.split() for line in log.read_text().splitlines()]
    result.messages = [line for line in result.stderr.splitlines() if "will not wait" not in line]
    return result


def expect_ok(program, *cases, **options):
    result = launch(program, *cases, **options)
    assert set(result.results.values()) == {"ok"}, result.stdout + result.stderr
    assert not result.messages
    return result
