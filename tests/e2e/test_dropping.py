"""Dropping, with the real nvcc and a folder of hostile headers that poses as torch's."""

import json
import shutil
from pathlib import Path

import pytest

from cache_support import report
from helpers import cubake, need, run, write

SM_80 = "-gencode=arch=compute_80,code=sm_80"
SM_90 = "-gencode=arch=compute_90,code=sm_90"
BOTH_TOOLS = {"cicc", "cudafe++"}


@pytest.fixture(autouse=True)
def sources(here):
    need("nvcc")
    shutil.copytree(Path(__file__).parent / "hostile", here, dirs_exist_ok=True)


def command(*arguments):
    return ["nvcc", "-std=c++17", "-Iinclude", "-Xcompiler=-fPIC", "-c", *arguments, "-o", "out.o"]


def steps():
    return json.loads(report())["steps"]


def reduced_tools():
    return {step["tool"] for step in steps() if "dropping" in step["shortcuts"]}


def notes():
    return "\n".join(step["note"] for step in steps())


@pytest.mark.parametrize(
    ("flags", "tools"),
    [
        (["-O3", SM_80, SM_90], BOTH_TOOLS),
        (["-rdc=true"], BOTH_TOOLS),
        (["-g", "-lineinfo"], BOTH_TOOLS),
        (["-G"], {"cudafe++"}),
    ],
)
def test_hostile_headers_give_the_plain_object(flags, tools):
    cubake("--verify", *command(*flags, "hostile.cu"))
    assert reduced_tools() == tools


def test_a_files_steps_overlap_in_pips_folder_and_give_the_same_bytes(here):
    """There the module's id comes from another path than cicc is told."""
    source = here / "pip-req-build-abcd1234/k.cu"
    kernel = "namespace { __global__ void k(int* p) { *p = 1; } }\nvoid f() { k<<<1, 1>>>(0); }\n"
    write({source: "#include <ATen/effects.h>\n" + kernel})
    arguments = command("-lineinfo", SM_90, source)
    cubake("--no-cache", "--no-shortcuts", *arguments)
    Path("out.o").rename("plain.o")
    cubake("--no-cache", "-j4", *arguments)
    assert "early-cicc" in next(step for step in steps() if step["tool"] == "cicc")["shortcuts"]
    sections = ("-j.nv_fatbin", "-j.text", "-j.rodata")
    plain, own = (run("objdump", "-srt", *sections, name).stdout for name in ("plain.o", "out.o"))
    assert own == plain.replace("plain.o", "out.o")
    host, bundle = ([step["tool"] for step in steps()].index(t) for t in ("host", "fatbinary"))
    assert bundle not in steps()[host]["after"]


def test_an_early_error_has_the_names_of_the_plain_command():
    """cicc does not see the first definition, so it would choose another id for the module."""
    text = """#ifndef __CUDA_ARCH__
int only_host() { return 1; }
#endif
namespace { struct Big { char c[40000]; }; __global__ void k(Big b, int* p) { *p = b.c[3]; } }
void f() { k<<<1, 1>>>(Big{}, 0); }
"""
    write({"k.cu": text})
    plain = run(*command("k.cu"), check=False)
    assert "_GLOBAL__N_" in plain.stderr
    assert plain.stderr in cubake("-j4", *command("k.cu"), check=False).stderr


@pytest.mark.parametrize("way", [1, 2, 3])
def test_a_kernel_that_only_a_library_template_instantiates_stays(way):
    cubake("--verify", *command(f"-DWAY={way}", "callback.cu"))
    assert reduced_tools() == BOTH_TOOLS
    assert b"_Z4fillIdEvPT_" in Path("out.o").read_bytes()


def test_warnings_in_own_files_are_unchanged():
    write(
        {
            "warns.cu": "#include <ATen/effects.h>\n"
            "__global__ void kernel(unsigned* p) { int idle; *p = *p < 0; }\n"
            "int host(int a, unsigned b) { return a < b; }\n"
        }
    )
    arguments = command("-Xcompiler=-Wsign-compare", "warns.cu")
    result = cubake("--quiet", "--verify", *arguments)
    assert reduced_tools() == BOTH_TOOLS
    assert "idle" in result.stderr and "sign-compare" in result.stderr
    assert result.stderr == run(*arguments).stderr


@pytest.mark.parametrize(
    "code",
    [
        "namespace { struct P { int x; }; bool operator<(P a, P b) { return a.x < b.x; } }\n"
        "void f() { P p[2] = {}; std::sort(p, p + 2); }",
        "bool f(unsigned* p) { return std::any_of(p, p + 2, [](auto a) { return a < 0; }); }",
        "struct Negative { template <class T>\n"
        "__host__ __device__ bool operator()(T a) const { return a < 0; } };\n"
        "bool f(unsigned* p) { return std::any_of(p, p + 2, Negative()); }",
    ],
)
def test_code_that_only_a_library_template_calls_has_its_usual_warnings(code):
    write({"a.cu": f"#include <ATen/effects.h>\n#include <algorithm>\n{code}\n"})
    result = cubake("--quiet", "--verify", *command("a.cu"))
    assert reduced_tools() == BOTH_TOOLS
    assert result.stderr == run(*command("a.cu")).stderr


def test_a_device_function_that_looks_like_the_hosts_is_compiled_plainly():
    write(
        {
            "include/ATen/late.h": "#include <c10/macros/Macros.h>\n"
            "__device__ inline int late();\n"
            "inline int late() { return 5; }\n",
            "late.cu": "#include <ATen/late.h>\n__global__ void kernel(int* p) { *p = late(); }\n",
        }
    )
    cubake("--verify", *command("-gencode=arch=compute_80,code=compute_80", "late.cu"))
    assert "cicc" not in reduced_tools()
    assert "dropping was undone" in notes()


def test_a_name_that_counts_dropped_declarations_is_compiled_plainly():
    write(
        {
            "a.cu": "#include <ATen/implicit.h>\n"
            "__global__ void kernel(int* p) { *p = at::numbered().bits; }\n"
        }
    )
    cubake("--verify", *command("-rdc=true", "a.cu"))
    assert "a name in the PTX depends on what was dropped" in notes()


def test_unchecked_versions_are_tested_first():
    arguments = ["--no-cache", *command("hostile.cu")]
    cubake(*arguments)
    assert not reduced_tools()
    assert notes().count("dropping passed its self-test with nvcc-") == 2
    assert "torch-0.1.2" in notes()

    cubake(*arguments)
    assert reduced_tools() == BOTH_TOOLS

    cubake("--no-shortcuts", *arguments)
    assert not reduced_tools()


def test_a_file_without_kernels_is_tested_by_a_sample():
    half = "#include <c10/macros/Macros.h>\nnamespace c10 { using Half = double; }\n"
    write({"include/c10/util/Half.h": half, "a.cu": "#include <c10/util/Half.h>\nint f;\n"})
    cubake(*command("a.cu"))
    assert notes().count("dropping passed its self-test with nvcc-") == 2
    assert reduced_tools() == {"cicc"}


def test_a_sanitizer_sees_the_columns_that_cudafe_gives():
    arguments = ["--no-cache", *command("-Xcompiler=-fsanitize=undefined", "hostile.cu")]
    cubake(*arguments)
    cubake(*arguments)
    assert reduced_tools() == {"cicc"}


def test_random_private_names_do_not_fail_the_self_test():
    kernel = "namespace { __global__ void k(int* out) { *out = 1; } }\n"
    write(
        {"a.cu": f"#include <c10/macros/Macros.h>\n{kernel}static int n = (k<<<1, 1>>>(0), 0);\n"}
    )
    cubake("--no-cache", *command("a.cu"))
    assert notes().count("dropping passed its self-test with nvcc-") == 2


def test_files_still_share_the_parse_of_their_start():
    need("ninja")
    files = 6
    weight = "".join(f"extern int weight{i}{'x' * 2000};\n" for i in range(1700))
    includes = "#include <ATen/heavy.h>\n"
    edges = "".join(f"build {i}.o: nvcc {i}.cu\n" for i in range(files))
    write(
        {
            "include/ATen/heavy.h": "#include <c10/macros/Macros.h>\n"
            f"inline int first() {{ return 1; }}\n{weight}inline int last() {{ return 2; }}\n",
            "build.ninja": "rule nvcc\n  command = nvcc -Iinclude -c $in -o $out\n" + edges,
            **{
                f"{i}.cu": f"{includes}int f{i}() {{ return {('first', 'last')[i % 2]}(); }}\n"
                for i in range(files)
            },
        }
    )
    cubake("-j1", "--verify", "ninja")
    taken = {(step["tool"], len(step["shortcuts"])) for step in steps()}
    assert {("cudafe++", 2), ("host", 2)} <= taken


def test_a_warning_about_the_size_of_the_fatbin_still_fails_the_compile():
    write({"k.cu": "__global__ void k(int* p) { *p = 1; }\n"})
    arguments = command("-Xcompiler=-Wsystem-headers,-Werror=larger-than=1000", "k.cu")
    assert "fatbinData" in cubake("-j4", *arguments, check=False).stderr
