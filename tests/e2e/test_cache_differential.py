"""Random changes to sources, headers, flags and variables, each compared with a plain build.

CACHE_ROUNDS and CACHE_NVCC_ROUNDS set the number of changes, and CACHE_SEED the seed.
"""

import os
import random
import shutil
from pathlib import Path

from cache_support import is_hit, overwrite_unseen
from helpers import cubake, need, run, write

SOURCE = """\
#include <x.h>
#include "sub/y.h"
#if __has_include(<optional.h>)
int optional;
#endif
#ifndef FLAG
#define FLAG 0
#endif
int sum(int n) { return n * X + Y * 10 + FLAG * 100 + VERSION; }
asm(".section .rodata\\n.incbin \\"data\\"\\n.text");
#ifdef __CUDACC__
__global__ void kernel(int* p) { *p = X + FLAG; }
#endif
"""
X_HEADERS = ["#define X 1\n", "#define X 2\n", "#define X 1\n#warning x\n", "#include_next <x.h>\n"]
Y_HEADERS = ["#define Y 1\n", "#define Y 2\n"]

# Each part of the world, and the values that it can take. None is an absent file or variable.
FILES = {
    "first/x.h": [None, None, *X_HEADERS],
    "second/x.h": [None, *X_HEADERS],
    "last/x.h": [*X_HEADERS[:3] * 3, "#error x\n"],
    "sub/y.h": [None, None, *Y_HEADERS],
    "first/sub/y.h": [None, None, *Y_HEADERS],
    "last/sub/y.h": Y_HEADERS,
    "second/optional.h": [None, ""],
    "extra/optional.h": [None, ""],
    "data": ["one", "two"],
}
SOURCES = [SOURCE.replace("VERSION", text) + end for text in "12" for end in ("", "// Note.\n")]
VARIABLES = {"CPATH": [None, "extra"], "NVCC_APPEND_FLAGS": [None, "-DFLAG=3"]}


def put(name, text, chance):
    path = Path(name)
    if text is None:
        path.unlink(missing_ok=True)
        if path.parent.name and path.parent.exists() and not any(path.parent.iterdir()):
            shutil.rmtree(path.parent)
    elif path.exists() and chance.random() < 0.5:
        overwrite_unseen(path, text)
    else:
        path.unlink(missing_ok=True)
        write({name: text})


def outputs(result):
    made = (
        [Path("a.o").read_bytes(), Path("a.d").read_text().split()]
        if result.returncode == 0
        else []
    )
    for name in ("a.o", "a.d"):
        Path(name).unlink(missing_ok=True)
    return [result.returncode, result.stdout, result.stderr, *made]


def compare_with_plain(source, flags, rounds, plain_flags=()):
    """Returns how many rounds were hits."""
    chance = random.Random(int(os.environ.get("CACHE_SEED", "1")))
    files = {**FILES, source: SOURCES}
    choices = {**files, **VARIABLES, **flags}
    world = {name: values[0] for name, values in choices.items()}
    on_disk, earlier, hits = {}, [], 0
    for number in range(rounds):
        if earlier and chance.random() < 0.3:
            world = dict(chance.choice(earlier[-30:]))
        elif earlier:
            name = chance.choice(list(choices))
            world[name] = chance.choice(choices[name])
        earlier.append(dict(world))
        for name in files:
            if on_disk.get(name) != world[name]:
                put(name, world[name], chance)
        on_disk = dict(world)

        command = [word for name in flags for word in world[name].split()]
        command += ["-Ilast", "-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
        env = {name: world[name] for name in VARIABLES if world[name]}
        result = cubake("--quiet", *command, env=env, check=False)
        cached = outputs(result)
        plain = outputs(run(*command, *plain_flags, env=env, check=False))
        # After a failure, cubake adds its own explanation.
        assert cached == plain or cached[0] == plain[0] != 0, (
            f"round {number}: {command} in {world}"
        )
        hits += is_hit(result)
    return hits


def test_c(here):
    need("gcc", "clang")
    rounds = int(os.environ.get("CACHE_ROUNDS", "150"))
    flags = {
        "compiler": ["gcc"] * 9 + ["clang"],
        "search": ["-Ifirst -Isecond", "-Isecond -Ifirst", "-Ifirst", "-iquote first -Isecond"],
        "macro": ["", "-DFLAG=1", "-DFLAG=2"],
        "code": ["", "-O2", "-g"],
    }
    hits = compare_with_plain("a.c", flags, rounds)
    print(f"{hits} hits in {rounds} rounds")
    assert rounds / 4 < hits < rounds


def test_cuda(here):
    need("nvcc")
    rounds = int(os.environ.get("CACHE_NVCC_ROUNDS", "5"))
    flags = {
        "compiler": ["nvcc --frandom-seed=1"],
        "search": ["-Ifirst -Isecond", "-Isecond -Ifirst"],
        "target": ["-arch=sm_80", "-arch=sm_90"],
        "code": ["", "-O2", "-lineinfo", "-Xptxas=-O1"],
    }
    # Without --keep, nvcc puts its process id into the object.
    os.mkdir("kept")
    hits = compare_with_plain("a.cu", flags, rounds, ["--keep", "--keep-dir", "kept"])
    print(f"{hits} hits in {rounds} rounds")
    assert 0 < hits < rounds
