"""Makes the project of a seed, from features that are drawn at random."""

import random
import re
from pathlib import Path
from typing import NamedTuple

from commands import COMMANDS, LINKS, NVCC_COMMANDS, prefix_map, sanitizer
from lookups import LOOKUPS
from project import Link, Project, Unit

KINDS = ("small", "heavy", "nvcc", "nvcc-heavy")

# Shortcuts need 3 MiB of shared text. Few long names cost a compiler least.
PADDING = "".join(f"extern int padding{i}{'x' * 2000};\n" for i in range(1600))

# Code that shows what state the headers before it have left the compiler in.
PROBE = """\
struct probe { char c; long l; };
static volatile float probe_data[4] = {1, 2, 3, 4};
static int probe_sum(int n) {
  float s = 0;
  for (int i = 0; i < n; ++i) s += probe_data[i] * probe_data[0] + 1;
  return (int)s + sizeof(struct probe) + __COUNTER__;
}
"""
KERNEL = """\
static __global__ void probe_kernel(float* p) { *p = p[1] / p[2] + p[3] * p[4]; }
static void (*volatile probe_address)(float*) = probe_kernel;
"""

TORCH = {
    "c10/macros/Macros.h": "#pragma once\ninline int unused_by_all() { return 1; }\n",
    "torch/headeronly/version.h": "#define TORCH_VERSION_MAJOR 0\n#define TORCH_VERSION_MINOR 1\n",
}

HOST_FLAGS = [
    ("-O0", "-O1", "-O2", "-Os"),
    ("-O2", "-O3", "-O2 -ffast-math"),
    ("", "-g", "-g3", "-g1"),
    ("-fPIC", "-fPIC -fvisibility=hidden"),
    ("", "-ffunction-sections -fdata-sections"),
    ("-Wall", "-Wall -Wextra", "-w"),
    ("", "-march=native", "-funsigned-char", "-fshort-enums"),
    ("", "-fstack-protector-all", "-fno-omit-frame-pointer", "-pipe"),
]
NVCC_FLAGS = [
    ("", "-O2", "-O3 --use_fast_math"),
    ("", "-lineinfo", "-g", "-G"),
    ("", "-Xptxas=-O0", "--fmad=false", "-maxrregcount=32"),
    ("-std=c++17", "-std=c++20"),
]
TARGETS = [
    "-arch=sm_80",
    "-arch=sm_90",
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_80,code=compute_80",
]
TWO_TARGETS = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]


class Construct(NamedTuple):
    name: str
    tags: list
    header: str
    expression: str
    after: str


CONSTRUCTS = [
    Construct(name, tags.split(), *parts)
    for name, tags, *parts in re.findall(
        r"^== (\S+) (.*?)\n(.*?)^-- (.*?)\n(.*?)(?=^== |\Z)",
        Path(__file__).with_name("constructs.txt").read_text(encoding="utf-8"),
        re.MULTILINE | re.DOTALL,
    )
]


def kind_of(seed):
    """Every tenth seed uses nvcc."""
    if seed % 10 == 0:
        return "nvcc-heavy" if seed % 100 == 0 else "nvcc"
    return "heavy" if seed % 25 == 1 else "small"


def fits(p, tags):
    allowed = {"c": {"c", "only-c"}, "c++": {"c", "c++"}, "cuda": {"c", "c++", "cuda"}}
    ruled_out = {"gcc" if p.is_clang else "clang", "host" if p.is_cuda else ""}
    return tags[0] in allowed[p.language] and not ruled_out & set(tags)


def draw_constructs(p, count):
    slow = p.maybe(0.1 if p.heavy and not p.is_cuda else 0.03)
    pool = [c for c in CONSTRUCTS if fits(p, c.tags) and (slow or "slow" not in c.tags)]
    # What only this language or compiler has would else be rare.
    weights = [1 + 3 * len({"cuda", "clang", "only-c", "slow"} & set(c.tags)) for c in pool]
    return p.chance.choices(pool, weights, k=count)


def add_construct(p, construct, folder):
    p.features.append(construct.name)
    p.needs_exact_names |= "exact" in construct.tags
    for flag in construct.tags:
        if flag.startswith("-"):
            (p.flags if flag.startswith("--") else p.host_flags)(flag)
    guard = p.pick("#pragma once\n{}", "#ifndef H$N\n#define H$N\n{}#endif\n", "#pragma once\n{}")
    text = guard.replace("{}", construct.header)
    if p.maybe(0.1):
        text = p.pick("\ufeff" + text, text.replace("\n", "\r\n"), construct.header)
    p.versions(f"{folder}/h$N.h", text, weight=1)
    p.include('"h$N.h"' if folder == "src" else "<ATen/h$N.h>")
    p.code(construct.after.replace("$V", "1"))
    if construct.after or p.maybe(0.85):
        p.show(construct.expression.replace("$V", "1"), "text" in construct.tags)


def add_features(p, pool, count):
    for feature in dict.fromkeys(p.chance.choices(pool, k=count)):
        p.features.append(feature.__name__.replace("_", "-"))
        feature(p)


def add_padding(p):
    """The awkward text comes after the shared start, at its end, inside it, or before it."""
    place = p.pick("after", "end", "end", "end", "inside", "before")
    p.features.append(f"padding-{place}")
    awkward, text = p.opening, f"#pragma once\n{PADDING}"
    p.opening = ['#include "padding.h"']
    if place == "after":
        p.body[:0] = ["extern int between;", *awkward]
    elif place == "inside":
        text += "\n".join(awkward) + "\n"
    else:
        p.opening = p.opening + awkward if place == "end" else awkward + p.opening
    p.file("src/padding.h", text, text + "enum { edited };\n", weight=1)


def add_layout(p):
    layout = p.pick(*["checkout"] * 4, "odd-name", "venv", "pip", "copies", "linked")
    p.features.append(f"in-{layout}")
    roots = {
        "odd-name": ["my project é"],
        "venv": [f"{name}/lib/python3.11/site-packages/package" for name in ("env", "env2")],
        "pip": ["pip-req-build-abcd1234", "pip-req-build-wxyz6789", "pip-install-k3k3k3k3/pkg"],
        "copies": ["one", "two"],
    }
    p.choose("setting", "root", roots.get(layout, ["project"]), weight=4)
    if layout == "venv":
        p.file("../../../../pyvenv.cfg", "home = /usr/bin\n")
    if layout == "linked":
        p.file("../view", Link("project"))
        p.variable("PWD", "$ROOT", "$ROOT/../view")
    tops = ["", "./", "../"] + ["$ROOT/"] * (0 if layout == "odd-name" else 3)
    p.top = p.pick(*tops)


def add_flags(p):
    """Returns whether nvcc's objects are relocatable."""
    for values in p.chance.sample(HOST_FLAGS, p.pick(0, 1, 2, 3)):
        p.host_flags(*values)
    if p.maybe(0.5):
        p.choose("setting", "depfile", [p.pick("-MD", "-MMD", "-MD -MP")])
    if not p.is_cuda:
        if not p.is_clang and p.maybe(0.02):
            p.flags("-flto")
        return False
    for values in p.chance.sample(NVCC_FLAGS, p.pick(0, 1, 2)):
        p.flags(*values)
    if not p.heavy and p.maybe(0.1):
        p.flags(" ".join(TWO_TARGETS), " ".join(reversed(TWO_TARGETS)))
    else:
        p.flags(*p.chance.sample(TARGETS, 2))
    # Device code with random names in it can be compared only if it is not compressed.
    p.flags("--no-compress" if p.maybe(0.8) else "")
    if "device-lambda" not in p.features and (p.heavy or p.maybe(0.95)):
        p.flags("-I$SHARED/slim")
    else:
        p.features.append("whole-runtime")
    return not p.needs_exact_names and p.maybe(0.15)


def add_units(p, relocatable):
    """Several sources, or one that is built several times. Most have an external symbol."""
    count = (4 if p.is_cuda else 5) if p.heavy else p.pick(1, 1, 2)
    one_source = count > 1 and p.maybe(0.2 if p.heavy else 0.5)
    is_named = p.needs_exact_names or p.maybe(0.2 if one_source else 0.7)
    flags = "-rdc=true" if relocatable else ""
    if one_source:
        p.features.append("one-source")
        varies = p.maybe(0.3 if p.heavy else 0.8)
        p.code("#include <variant.h>")
        if p.language != "c":
            p.code("namespace { struct Variant { static int get() { return VARIANT; } }; }")
        p.show("VARIANT" if p.language == "c" else "Variant::get()")
    suffix = {"c": ".c", "c++": p.pick(".cpp", ".cc"), "cuda": ".cu"}[p.language]
    for i in range(count):
        name, cwd = f"unit{i}", f"unit{i}" if p.top == "../" and not p.heavy else "build"
        own = f"{flags} -DUNIT={name} -DINDEX={i}" if is_named or p.maybe(0.3) else flags
        if one_source:
            p.file(f"variant{i}/variant.h", f"#define VARIANT {i if varies else 0}\n")
            own += f" -I$TOPvariant{i if varies else 0}"
        source = f"src/f{0 if one_source else i}{suffix}"
        p.units.append(Unit(source, name, own, cwd if p.top == "../" else "."))
        text = "\n".join([*p.opening, *p.body, PROBE + KERNEL * p.is_cuda])
        text += "int UNIT(void) { return 1; }\n" * is_named
        text += "__attribute__((constructor)) static void run(void) {\n"
        text += "\n".join(p.printed)
        text += f'\n__builtin_printf("{source} %d\\n", probe_sum(4) + $V);\n}}\n'
        first, second = text.replace("$V", "1"), text.replace("$V", "2")
        p.file(source, first, second, first + "// A note.\n", weight=1 / count)


def generate(seed, has_clang):
    """Returns the project, and the states in which it is built."""
    chance = random.Random(seed)
    kind = kind_of(seed)
    language = "cuda" if "nvcc" in kind else chance.choice(["c", "c++", "c++"])
    wants_clang = chance.random() < (0.2 if kind == "small" else 0.1)
    family = ("clang", "clang++") if wants_clang and has_clang else ("gcc", "g++")
    compiler = "nvcc" if language == "cuda" else family[language == "c++"]
    p = Project(chance, language, compiler, heavy="heavy" in kind)
    p.choose("setting", "compiler", [compiler])
    p.driver = "ninja" if p.heavy else p.pick("bare", "bare", "sh", "make", "ninja")
    if p.driver != "bare" and p.maybe(0.2):
        p.recipe_start = p.pick("umask 027 && ", "ulimit -S -n 200 && ", "env A=1 ", "nice ")
    p.variable("SOURCE_DATE_EPOCH", "1000000000")
    add_layout(p)

    # Dropping works on what looks like torch's headers. What is shared of those is trusted.
    poses_as_torch = p.is_cuda and p.maybe(0.35)
    if poses_as_torch:
        p.features.append("torch")
        for name, text in TORCH.items():
            p.file(f"torch/{name}", text)
        p.flags("-I$TOPtorch")
        p.include("<c10/macros/Macros.h>")
    folder = "torch/ATen" if poses_as_torch and not p.heavy else "src"
    for construct in draw_constructs(p, p.pick(2, 3, 5) if p.heavy else p.pick(1, 2, 3)):
        add_construct(p, construct, folder)
    add_features(p, LOOKUPS, p.pick(0, 1, 1, 2))
    commands = COMMANDS + NVCC_COMMANDS * (3 * p.is_cuda)
    commands += [prefix_map, sanitizer] * (4 * p.heavy)
    add_features(p, commands, p.pick(0, 0, 1) if p.heavy else p.pick(0, 0, 1, 1, 2))
    if p.heavy:
        add_padding(p)
    add_units(p, add_flags(p))
    p.links = not p.is_cuda and p.maybe(0.2)
    if p.links:
        add_features(p, LINKS, p.pick(1, 2))

    options = [""] * 5 + ["--exact-paths"] + ["--no-shortcuts", "--no-cache"] * (not p.heavy)
    p.choose("setting", "options", options, weight=0.5)
    if "in-pip" in p.features and (p.needs_exact_names or "path-exists" in p.features):
        p.choose("setting", "options", ["--exact-paths"])
    p.choose("setting", "jobs", ["-j1" if p.heavy else p.pick("-j1", "-j2", "-j4")])
    has_one_edit = p.heavy or "whole-runtime" in p.features or seed % 2 == 1
    return p, p.states(2 if has_one_edit else 3)
