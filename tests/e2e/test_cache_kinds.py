"""The kinds of command that are cached besides one source to one object."""

import os
from pathlib import Path

import pytest

from cache_support import build, is_hit, warm
from helpers import cubake, need, run, write


def test_a_specs_file_is_an_input():
    write({"a.c": "int level = LEVEL;\n"})
    for level in (1, 2):
        write({"site.specs": f"*cc1_options:\n+ -DLEVEL={level}\n"})
        warm("-specs=site.specs")
    for doubtful in ("-fstack-usage", "%{!o*:-O2}", "%{S|MQ*:-O2}"):
        write({"site.specs": f"*cc1_options:\n+ -DLEVEL=1 {doubtful}\n"})
        assert build("-specs=site.specs").summary["commands"]["passed_through"] == 1


@pytest.mark.parametrize("link", ["/proc/self/cwd", "../link"])
def test_a_header_that_is_reached_through_the_current_folder_in_proc(link):
    Path("link").symlink_to("/proc/self/cwd")
    write({"sub/a.c": "#include <tag.h>\nconst char* tag = TAG;\n"})
    write({"sub/last/tag.h": '#define TAG "last"\n'})
    command = f"cd sub && gcc -I{link} -Ilast -c a.c"
    cubake("sh", "-c", command)
    for tag in ("first", "second"):
        write({"sub/tag.h": f'#define TAG "{tag}"\n'})
        cubake("sh", "-c", command)
        assert tag.encode() in Path("sub/a.o").read_bytes()


def test_a_pwd_in_proc_is_another_name_of_the_current_folder():
    write({"sub/a.c": "int n;\n"})
    for variable in ("PWD=/proc/self/cwd", ""):
        cubake("sh", "-c", f"cd sub && {variable} gcc -g -c a.c")
        assert (b"/proc/self/cwd" in Path("sub/a.o").read_bytes()) == bool(variable)


@pytest.mark.parametrize("kind", ["ptx", "cubin", "fatbin"])
def test_device_code_alone(kind):
    need("nvcc")
    write({"k.cu": "__global__ void k(int* p) { *p = 1; }\n"})
    command = ["nvcc", "-arch=sm_80", f"-{kind}", "k.cu", "-o"]
    run(*command, "plain")
    for hits in (False, True):
        assert is_hit(cubake(*command, "own")) == hits
        assert Path("own").read_bytes() == Path("plain").read_bytes()


def test_native_and_an_options_file_that_only_nvcc_can_read():
    need("nvcc")
    write({"k.cu": "#define Q(x) #x\n#define S(x) Q(x)\nconst char* tag = S(A);\n"})
    for tag, hits in ("first", False), ("first", True), ("second", False):
        write({"options": f'-DA=\\"{tag}\\"\r\n'})
        result = cubake("nvcc", "-arch=native", "--options-file", "options", "-c", "k.cu")
        assert is_hit(result) == hits and tag.encode() in Path("k.o").read_bytes()


def outcome(result):
    """All that the command printed and made. The files are removed."""
    made = {path: path.read_bytes() for path in Path().glob("?.[od]")}
    for path in made:
        path.unlink()
    return result.returncode, result.stderr, made


def test_several_sources_go_on_after_a_failure_as_gcc_does():
    write({"a.c": "int a;\n#warning a\n", "b.c": "int b = typo;\n", "c.c": "int c;\n#warning c\n"})
    command = ["gcc", "-MD", "-c", "a.c", "b.c", "c.c"]
    plain = outcome(run(*command, check=False))
    for hits in (0, 2):
        result = cubake("--quiet", *command, check=False)
        assert outcome(result) == plain and result.summary["commands"]["cached"] == hits


@pytest.mark.parametrize(
    "command",
    [
        "gcc -fdiagnostics-color=always -fno-such-option a.c b.c",
        "clang -lm -Wno-such-warning a.c b.c",
        "clang a.c missing.c b.c",
        "gcc a.c e.c",
        "clang -Werror -stdlib=libc++ a.c c.cpp",
    ],
)
def test_several_sources_act_as_one_command(command):
    words = [*command.split(), "-c"]
    need(words[0])
    write({"a.c": "int a;", "b.c": "int b;", "c.cpp": "int c;", "e.c": 'asm(".incbin \\"a.o\\"");'})
    plain = outcome(run(*words, check=False))
    assert outcome(cubake("--quiet", *words, check=False)) == plain


def test_clang_still_refuses_a_precompiled_header_that_is_out_of_date():
    need("clang")
    write({"a.c": "int a = N;", "a.h": "#define N 3\n"})
    run("clang", "a.h", "-o", "a.h.pch")
    command = ["clang", "-include", "a.h", "-c", "a.c"]
    cubake(*command)
    for name in ("a.c", "a.h.pch"):
        os.utime(name, (1e9, 1e9))
    assert is_hit(cubake(*command))
    os.utime("a.h", (1e9, 1e9))
    assert "has been modified" in cubake(*command, check=False).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cmakes_precompiled_header(compiler):
    need("cmake", "ninja", compiler)
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(p a.c)\n"
    write({"CMakeLists.txt": lists + "target_precompile_headers(p PRIVATE a.h)\n"})
    write({"a.c": "int main() { return N; }\n", "a.h": "#define N 3\n"})
    run("cmake", "-GNinja", f"-DCMAKE_C_COMPILER={compiler}", "-Bout", ".")

    def rebuild():
        run("ninja", "-Cout", "clean")
        return is_hit(cubake("ninja", "-Cout")), run("out/p", check=False).returncode

    assert [rebuild(), rebuild()] == [(False, 3), (True, 3)]
    os.utime("a.h", (1e9, 1e9))
    assert rebuild()[1] == 3
    write({"a.h": "#define N 4\n"})
    assert rebuild() == (False, 4)


@pytest.mark.parametrize(("second", "hits"), [("int b;", 3), ("int b = typo;", 1)])
def test_several_sources_stop_at_a_failure_as_nvcc_does(second, hits):
    need("nvcc")
    write({"a.c": "int a;\n#warning a\n", "b.c": second, "c.c": "int c;\n#warning c\n"})
    # nvcc warns once of the repeated option.
    command = ["nvcc", "-O1", "-O2", "-MD", "-c", "a.c", "b.c", "c.c"]
    plain = outcome(run(*command, check=False))
    for cached in (0, hits):
        result = cubake("--quiet", *command, check=False)
        assert outcome(result) == plain and result.summary["commands"]["cached"] == cached


def test_a_device_link_depends_on_all_that_nvlink_reads():
    need("nvcc", "ar")
    kernel = "__device__ int f();\n__global__ void k(int* p) { *p = f(); }\n"
    write({"k.cu": kernel, "f.cu": "__device__ int f() { return 1; }\n", "early/x": ""})
    write({"g.cu": "__device__ int f() { return 2; }\n", "options": "k.o -Learly -L. -lf"})
    run("nvcc", "-arch=sm_80", "-dc", "k.cu", "f.cu", "g.cu")
    command = ["nvcc", "-arch=sm_80", "-dlink", "--options-file", "options", "-o"]

    def link_hits():
        result = cubake(*command, "own.o")
        run(*command, "plain.o")
        own, plain = Path("own.o"), Path("plain.o")
        assert (own.read_bytes(), own.stat().st_mode) == (plain.read_bytes(), plain.stat().st_mode)
        own.unlink()
        return result.summary["steps"]["cached"] == 1

    run("ar", "rc", "libf.a", "f.o")
    assert [link_hits(), link_hits()] == [False, True]
    os.unlink("libf.a")
    run("ar", "rc", "libf.a", "g.o")
    assert not link_hits()
    run("ar", "rc", "early/libf.a", "f.o")
    assert not link_hits()
    write({"options": "k.o g.o"})
    assert not link_hits()
    os.replace("f.o", "g.o")
    assert not link_hits()
    # nvlink assembles PTX, and puts the source's date into the line table.
    run("nvcc", "-arch=compute_80", "-lineinfo", "-dc", "g.cu")
    assert [link_hits(), link_hits()] == [False, True]
    os.utime("g.cu", (1e9, 1e9))
    assert not link_hits()
