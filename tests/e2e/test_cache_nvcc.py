"""Which of nvcc's steps run again after a change."""

import os
import shutil
from pathlib import Path

import pytest

from cache_support import is_hit, overwrite_unseen, report, tools_run
from helpers import cubake, need, run, write

SM_80 = "-gencode=arch=compute_80,code=sm_80"
SM_90 = "-gencode=arch=compute_90,code=sm_90"
SOURCE = """\
__global__ void fill(int* p) {
#if __CUDA_ARCH__ >= 900
  *p = 0x51515151;
#else
  *p = 1;
#endif
}
#ifndef __CUDA_ARCH__
const char* host_only = "host-only-1";
#endif
const char* shared = "shared-1";
"""


@pytest.fixture(autouse=True)
def source(here):
    need("nvcc")
    write({"k.cu": SOURCE})


def nvcc(*flags, **keywords):
    return cubake("nvcc", *flags, "-c", "k.cu", "-o", "k.o", **keywords)


def edit(old, new):
    Path("k.cu").write_text(Path("k.cu").read_text().replace(old, new))


def test_a_line_table_has_the_present_size_and_date_of_its_source():
    flags = [SM_90, "-lineinfo"]

    def kernels(name):
        run("objcopy", "-Obinary", "-j.nv_fatbin", name, "fatbin")
        return Path("fatbin").read_bytes()

    nvcc(*flags)
    for change in (
        lambda: os.utime("k.cu", (5, 5)),
        lambda: overwrite_unseen("k.cu", SOURCE + "//"),
    ):
        before = kernels("k.o")
        change()
        nvcc(*flags)
        assert tools_run() - {"host"} == {"preprocess", "ptxas", "fatbinary"}
        run("nvcc", *flags, "-c", "k.cu", "-o", "plain.o")
        assert before != kernels("k.o") == kernels("plain.o")
    assert is_hit(nvcc(*flags))


def test_edits_rerun_only_what_they_reach():
    flags = [SM_80, SM_90, "-g", "-Xcompiler=-Wall"]
    nvcc(*flags)
    first = Path("k.o").read_bytes()

    write({"k.cu": SOURCE + "// A comment.\n"})
    nvcc(*flags)
    assert tools_run() == {"preprocess"}
    assert Path("k.o").read_bytes() == first

    edit("host-only-1", "host-only-2")
    nvcc(*flags)
    assert tools_run() == {"preprocess", "cudafe++", "host"}
    assert b"host-only-2" in Path("k.o").read_bytes()

    edit("shared-1", "shared-2")
    nvcc(*flags)
    assert "ptxas" not in tools_run()
    assert b"shared-2" in Path("k.o").read_bytes()

    edit("0x51515151", "0x52525252")
    nvcc(*flags)
    assert b"\x52" * 4 in Path("k.o").read_bytes()
    assert b"\x51" * 4 not in Path("k.o").read_bytes()


def test_headers_that_appear_or_are_backdated():
    # Only the device's pass sees them.
    device = "#include <x.h>\n#if __has_include(<y.h>)\n#include <y.h>\n#endif\n*p = X;\n"
    write({"k.cu": f"__global__ void k(int* p) {{\n#ifdef __CUDA_ARCH__\n{device}#endif\n}}\n"})
    changes = [
        lambda text: write({"second/x.h": text}),
        lambda text: overwrite_unseen("second/x.h", text),
        lambda text: write({"first/x.h": text}),
        lambda text: write({"second/y.h": text}),
    ]
    for byte, change in enumerate(changes, 0x51):
        change(f"#undef X\n#define X 0x{f'{byte:x}' * 4}\n")
        nvcc(SM_80, "-Ifirst", "-Isecond")
        assert bytes([byte]) * 4 in Path("k.o").read_bytes()


@pytest.mark.parametrize("code", ["compute_90", "lto_90"])
def test_a_target_with_no_machine_code(code):
    flags = [f"-gencode=arch=compute_90,code={code}", "-dc"]
    assert nvcc(*flags).stderr == ""
    assert is_hit(nvcc(*flags))


def test_reordered_targets_hit():
    nvcc(SM_80, SM_90)
    assert is_hit(nvcc(SM_90, SM_80))


def test_reordered_targets_that_differ_in_their_kernels_reuse_only_device_code():
    write({"k.cu": SOURCE + "#if __CUDA_ARCH__ != 900\n__global__ void older() {}\n#endif\n"})
    nvcc(SM_80, SM_90)
    assert is_hit(nvcc(SM_80, SM_90))
    nvcc(SM_90, SM_80)
    assert tools_run() == {"preprocess", "cudafe++", "fatbinary", "host"}


def test_a_hit_writes_the_depfile_and_appended_flags_count():
    write({"k.cu": '#include "k.h"\n' + SOURCE, "k.h": ""})
    flags = ["--generate-dependencies-with-compile", "--dependency-output", "k.d"]
    nvcc(*flags)
    first = Path("k.d").read_text()
    os.remove("k.d")
    assert is_hit(nvcc(*flags))
    assert Path("k.d").read_text() == first
    assert first.startswith("k.o : k.cu") and "k.h" in first

    nvcc(*flags, env={"NVCC_APPEND_FLAGS": "-Dshared=renamed"})
    assert b"renamed" in Path("k.o").read_bytes()


def test_a_failed_build_resumes_from_its_finished_steps():
    write({"k.cu": SOURCE + 'asm(".incbin \\"data\\"");\n'})
    assert nvcc(check=False).returncode != 0
    write({"data": "embedded-1"})
    nvcc()
    assert tools_run() == {"preprocess", "host"}
    write({"data": "embedded-2"})
    nvcc()
    assert b"embedded-2" in Path("k.o").read_bytes()


def test_source_that_is_quoted_in_ptx_is_never_stale():
    flags = ["-gencode=arch=compute_80,code=compute_80", "-lineinfo", "-src-in-ptx", "-no-compress"]
    for word in ("first", "other"):
        write({"k.cu": f"__global__ void k(int* p) {{\n  *p = 1;  // {word}\n}}\n"})
        nvcc(*flags)
        assert "cicc" in tools_run()


def mirror_toolkit(folder, copied, left_out=()):
    """Links to the toolkit's files, but for those of its `bin` that are named. Gives its root."""
    # The nvcc on PATH may be a script that runs the real one.
    listing = run("nvcc", "--dryrun", "-c", "k.cu").stderr
    real = Path(listing.split("_HERE_=")[1].splitlines()[0]).resolve().parent
    (folder / "bin").mkdir(parents=True)
    for path in [*real.iterdir(), *(real / "bin").iterdir()]:
        if path.name not in ("bin", *copied, *left_out):
            (folder / path.relative_to(real)).symlink_to(path)
    for name in copied:
        shutil.copy(real / "bin" / name, folder / "bin")
    return real


def test_a_replaced_ptxas(here, monkeypatch):
    real = mirror_toolkit(here / "cuda", copied=["nvcc"], left_out=["ptxas"])
    monkeypatch.setenv("PATH", f"{here / 'cuda/bin'}:{os.environ['PATH']}")
    objects = set()
    for level in ("-O3", "-O0"):
        write({"cuda/bin/ptxas": f'#!/bin/sh\nexec {real}/bin/ptxas {level} "$@"\n'})
        nvcc()
        objects.add(Path("k.o").read_bytes())
    assert len(objects) == 2
    assert "ptxas changed" in report()
    assert tools_run() == {"preprocess", "ptxas", "fatbinary", "host"}


def test_a_variable_that_the_host_compilers_wrapper_reads(here):
    write({"wrap/g++": f'#!/bin/sh\nexec {shutil.which("g++")} $EXTRA "$@"\n'})
    write({"k.cu": SOURCE + "int value = VALUE;\n"})
    flags = ["-ccbin", here / "wrap/g++"]
    nvcc(*flags, env={"EXTRA": "-DVALUE=0x61616161"})
    nvcc(*flags, env={"EXTRA": "-DVALUE=0x61616161"})
    assert tools_run() == {"preprocess", "host"}
    nvcc(*flags, env={"EXTRA": "-DVALUE=0x7a7a7a7a"})
    assert b"zzzz" in Path("k.o").read_bytes()


def test_a_host_compiler_that_appears_in_the_toolkit(here):
    mirror_toolkit(here / "cuda", copied=["nvcc"], left_out=["gcc"])
    command = [here / "cuda/bin/nvcc", "-c", "k.cu"]
    cubake(*command)
    write({"cuda/bin/gcc": f'#!/bin/sh\nexec {shutil.which("gcc")} -Dshared=renamed "$@"\n'})
    cubake(*command)
    assert b"renamed" in Path("k.o").read_bytes()


def test_an_options_file_that_names_another():
    write({"outer": "--options-file inner\n"})
    for text in ("-O3\n", "-v\n"):
        write({"inner": text})
        result = nvcc("-Xptxas", "--options-file=outer")
    assert "registers" in result.stdout + result.stderr


def test_the_profile_of_an_nvcc_behind_a_wrapper(here):
    mirror_toolkit(here / "toolkit", copied=["nvcc", "nvcc.profile"])
    write({"wrap/nvcc": f'#!/bin/sh\nexec {here}/toolkit/bin/nvcc "$@"\n'})
    command = [here / "wrap/nvcc", "-c", "k.cu"]
    cubake(*command)
    assert is_hit(cubake(*command))
    with open("toolkit/bin/nvcc.profile", "a") as profile:
        profile.write("\nPTXAS_FLAGS += -O0\n")
    assert not is_hit(cubake(*command))
