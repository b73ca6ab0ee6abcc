#!/usr/bin/env python3
"""Edits one CUDA file at random, and compares each warm build with the plain one."""

import argparse
import hashlib
import json
import os
import random
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import objects
from machine import run

HOSTILE = Path(__file__).resolve().parents[1] / "e2e/hostile/include"

SOURCE = """\
{top}#include "own.h"
#include {library}
{late}
{scope}__device__ int helper(int x) {{ return x {operator} {number}; }}{scope_end}
{state}
template <class T> __global__ void kernel(T* out) {{
  {device}{gap}
  out[threadIdx.x] = helper(out[1]) * {factor};{device_typo}
}}
{declared}
int launch(int* out) {{
  {host}
  kernel<<<1, {threads}>>>({argument});{host_typo}
  return declared(__LINE__) + from_header() + ({library_call});
}}
"""
HEADER = """\
#pragma once
extern "C" int printf(const char*, ...);
int declared(int);
inline int from_header() {{ return {in_header}; }}
static __device__ int in_own_header(int x) {{ return x + 1; }}
typedef struct {{ int n; }} Named;
static struct {{ int n; }} unnamed;
template <class F> __global__ void apply(F f) {{ f(1); }}
"""
# The first of each list is how the file begins.
CHOICES = {
    "top": ["", "// A comment.\n", "\n" * 9],
    "late": ["", "#include <stddef.h>", '#include "late.h"', "#pragma pack(1)"],
    "scope": ["", "static ", "inline ", "namespace { ", "__host__ ", "constexpr "],
    "operator": ["+", "-", "^"],
    "number": ["1", "2", "77"],
    "factor": ["2", "3", "out[2]", "__LINE__", "sizeof(Named)"],
    "gap": ["", "\n", "\n" * 12],
    "state": [
        *("", "__device__ int counter;", "__constant__ int table[2] = {1, 2};"),
        *('const char* raw = R"(\n#if 0\n# 1\nx\n#endif\n)";', "static int unused;"),
        "struct Local { char c; int n; }; int size = sizeof(Local);",
        "auto copy = unnamed; int first(decltype(copy) value) { return value.n; }",
        "enum { kOne } one; auto copy = [](auto x) { return x; }; int f() { return copy(one); }",
    ],
    "device": [
        *("", "int unused;", "out[3] = in_own_header(out[4]);", "out[3] = *__FILE__;"),
        "__shared__ T tile[32]; tile[threadIdx.x] = 1; out[3] = tile[out[0]];",
        "static int calls; out[3] = ++calls;",
        "out[3] = [&](int x) { return x + out[0]; }(4);",
        "\n#ifdef __CUDA_ARCH__\n  out[3] = 5;\n#endif",
    ],
    "declared": [
        f"{kind}int declared(int x) {{ return x + 1; }}"
        for kind in ("", "inline ", "__attribute__((cold)) ")
    ]
    + [""],
    "host": [
        *("", 'printf("%s", __FILE__);', "int unused;", "*out = *out << 40;"),
        "constexpr char c = __FILE__[sizeof __FILE__ - 12]; *out = c;",
        "apply<<<1, 1>>>([out] __device__(int x) { *out = x; });",
        "int a = 1; apply<<<1, 1>>>([a, out] __device__(int x) { *out = x + a; });",
    ],
    "threads": ["32", "64"],
    "argument": ["out", "(float*)out"],
    "in_header": ["1", "2"],
    "flags": ["", "-O2", "-lineinfo", "-g", "-rdc=true", "-Xcompiler=-Wall", "-std=c++20"],
    "place": ["checkout", "inline"],
}
TYPOS = {
    "device_typo": [" out[0] = missing;", " out[0] = 1 +;", " helper();", " from_header();"],
    "host_typo": [" missing();", " int int;", " out->n;", " at::missing();"],
}
# People change a kernel most often.
WEIGHTS = {"factor": 5, "number": 3, "operator": 2, "device": 3, "host": 2, "state": 2}


class Project:
    def __init__(self, folder, arguments):
        self.folder, self.cubake = folder, arguments.cubake
        self.env = {
            name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ
        }
        self.env |= {"HOME": str(folder), "CUBAKE_CACHE_DIR": str(folder / "cache")}
        self.flags = ["-I.", "--extended-lambda", "--expt-relaxed-constexpr", "-arch=sm_90"]
        (folder / "late.h").write_text("inline int late() { return 3; }\n")
        if arguments.torch:
            include = arguments.torch.resolve() / "include"
            self.flags += ["-std=c++20", f"-I{include}", f"-I{include}/torch/csrc/api/include"]
            self.library = {"library": "<ATen/core/Tensor.h>", "library_call": "at::Tensor().dim()"}
        else:
            self.flags += ["-Iinclude"]
            self.library = {"library": "<ATen/all.h>", "library_call": "at::special<at::Half>()"}
            self.write_stand_in_for_torch()

    def write_stand_in_for_torch(self):
        shutil.copytree(HOSTILE, self.folder / "include")
        weight = "".join(
            f"inline int idle{n}_{'x' * 2000}() {{ return {n}; }}\n" for n in range(1700)
        )
        text = f"#pragma once\n#include <ATen/implicit.h>\n{weight}"
        (self.folder / "include/ATen/all.h").write_text(text)

    def save(self, state):
        """Returns the command that compiles it."""
        values = {**dict.fromkeys(TYPOS, ""), **state, **self.library}
        text = SOURCE.format(**values, scope_end=" }" * ("{" in state["scope"]))
        source = Path("k.cu")
        if state["place"] == "inline":
            digest = hashlib.sha256(text.encode()).hexdigest()[:24]
            source = self.folder / f"cache/libraries/v2/k-{digest}/cuda.cu"
        for path, content in (
            (self.folder / source, text),
            (self.folder / "own.h", HEADER.format(**state)),
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_text() != content:
                path.write_text(content)
        return ["nvcc", *self.flags, *state["flags"].split(), "-c", source, "-o", "k.o"]

    def build(self, *command):
        output = self.folder / "k.o"
        output.unlink(missing_ok=True)
        status, messages = run(command, self.folder, self.env)
        messages = re.sub(rb"\S*(tmpxft|/cc\w{6}\.)\S*", b"", messages)
        return status, messages, output.read_bytes() if output.exists() else None

    def ask(self, *words):
        return json.loads(run([self.cubake, *words, "--json"], self.folder, self.env).output)

    def await_background(self):
        while self.is_precompiling():
            time.sleep(0.1)

    def is_precompiling(self):
        digest = hashlib.sha256(bytes(self.folder / "cache")).hexdigest()
        return digest in Path("/proc/net/unix").read_text()


def compare(plain, warm):
    if plain[0] != warm[0]:
        return f"the exit status is {warm[0]}, not {plain[0]}:\n{warm[1].decode()}"
    if plain[1] != warm[1]:
        return f"the messages are\n{warm[1].decode()}\nand not\n{plain[1].decode()}"
    if plain[2] is None or warm[2] is None:
        return "" if plain[2] == warm[2] else "only one build made an object"
    parts = objects.difference(plain[2], warm[2], bool(objects.RANDOM_NAME.search(plain[2])))
    return parts and f"the object differs in {parts}"


def edited_states(generator, count):
    state = {name: choices[0] for name, choices in CHOICES.items()}
    yield state
    for _ in range(count):
        if generator.random() < 0.12:
            name = generator.choice(list(TYPOS))
            yield {**state, name: generator.choice(TYPOS[name])}
            continue
        [name] = generator.choices(list(CHOICES), [WEIGHTS.get(name, 1) for name in CHOICES])
        state = {**state, name: generator.choice([c for c in CHOICES[name] if c != state[name]])}
        yield state


def main():
    build = Path(os.environ.get("CUBAKE_BUILD", Path(__file__).resolve().parents[2] / "build"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=200, help="how many (default: 200)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--torch", type=Path, help="torch's folder, in place of a small stand-in")
    parser.add_argument(
        "--cubake", default=str(build / "bin" / "cubake"), help="the program to test"
    )
    arguments = parser.parse_args()

    project = Project(Path(tempfile.mkdtemp(prefix="edits-")).resolve(), arguments)
    counts = Counter()
    for number, state in enumerate(edited_states(random.Random(arguments.seed), arguments.edits)):
        command = project.save(state)
        warm = project.build(arguments.cubake, "-j2", *command)
        steps = project.ask("report")["steps"]
        if difference := compare(project.build(*command), warm):
            sys.exit(f"edit {number}: {difference}\nkept in {project.folder}: {state}")
        if number == 0 and warm[0] != 0:
            sys.exit(f"the file does not compile as it begins:\n{warm[1].decode()}")
        counts.update(name for step in steps for name in step["shortcuts"])
        counts.update(f"cached {step['tool']}" for step in steps if step["outcome"] == "cached")
        counts["build that fails"] += warm[0] != 0
        project.await_background()
    shutil.rmtree(project.folder)
    for name in sorted(counts):
        print(f"{name:32}{counts[name]:8}")
    print(f"{arguments.edits} edits, none differs")


if __name__ == "__main__":
    main()
