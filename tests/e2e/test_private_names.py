"""Files that get random private names, because they have no external definition."""

import pytest

from cache_support import is_hit, report
from helpers import cubake, need, run, write

pytestmark = pytest.mark.usefixtures("here")

# nvcc makes `next` a weak symbol, so two objects that agree on its name share one counter.
COUNTER = """\
extern "C" int printf(const char*, ...);
namespace { struct Counter { static int next() { static int count; return ++count; } }; }
static int shown = printf("%d", Counter::next() * STEP);
"""
MAIN = "int main() {}\n"


def printed(*objects):
    write({"main.cpp": MAIN})
    run("nvcc", "main.cpp", *objects, "-o", "program")
    return run("./program").stdout


def test_one_source_with_two_headers():
    need("nvcc")
    write({"k.cu": '#include "step.h"\n' + COUNTER})
    for step in "15":
        write({f"{step}/step.h": f"#define STEP {step}\n"})
        cubake("nvcc", f"-I{step}", "-c", "k.cu", "-o", f"{step}.o")
    assert printed("1.o", "5.o") == "15"


def test_one_command_twice_through_the_same_name():
    need("nvcc", "make")
    rule = "a.o b.o:\n\tnvcc -DSTEP=1 -c k.cu -o t.o && mv t.o $@\n"
    write({"k.cu": COUNTER, "Makefile": rule})
    for target in ("a.o", "b.o"):
        cubake("make", target)
    assert printed("a.o", "b.o") == "11"
    assert "random private names" in report()


def test_ninjas_objects_each_hit_with_their_own_names():
    need("nvcc", "ninja")
    rule = "rule c\n  command = nvcc -DSTEP=1 -c k.cu -o $out\nbuild a.o: c\nbuild b.o: c\n"
    write({"k.cu": COUNTER, "build.ninja": rule})
    for target in ("a.o", "b.o"):
        assert not is_hit(cubake("ninja", target))
    run("ninja", "-t", "clean")
    assert is_hit(cubake("ninja"))
    assert printed("a.o", "b.o") == "11"


def test_names_that_no_linker_sees_are_cached():
    need("nvcc")
    write({"k.cu": "template <int> __global__ void k() {}\ntemplate __global__ void k<1>();\n"})
    assert [is_hit(cubake("nvcc", "-c", "k.cu")) for _ in range(2)] == [False, True]


def test_lto_objects_of_one_command_can_be_joined():
    source = 'int puts(const char*);\n__attribute__((constructor)) static void f() { puts("x"); }\n'
    write({"a.c": source, "main.c": MAIN})
    for name in ("a.o", "b.o"):
        cubake("gcc", "-flto", "-c", "a.c", "-o", name)
    run("ld", "-r", "a.o", "b.o", "-o", "both.o")
    assert [is_hit(cubake("gcc", "-flto", "-c", "main.c")) for _ in range(2)] == [False, True]
    run("gcc", "-flto", "both.o", "main.o")
    assert run("./a.out").stdout == "x\nx\n"
