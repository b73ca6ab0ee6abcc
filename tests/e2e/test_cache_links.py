"""A link comes from the cache only if a plain link would write the same file."""

import json
import os
from pathlib import Path

import pytest

from cache_support import report
from helpers import cubake, run, write

USES_F = "int f(void);\nint g(void) { return f(); }\n"


@pytest.fixture(autouse=True)
def inputs(here):
    make_object("a", USES_F)
    make_library("second/libf.so", "int f(void) { return 1; }\n")


def make_object(name, text):
    run("gcc", "-fPIC", "-xc", "-c", "-", "-o", f"{name}.o", input=text)


def make_library(path, text, *flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    run("gcc", "-fPIC", "-shared", *flags, "-xc", "-", "-o", path, input=text)


def link_is_cached(*flags, **keywords):
    command = ["gcc", "-shared", "a.o", *(flags or ["-Lfirst", "-Lsecond", "-lf"]), "-o", "a.so"]
    outputs = []
    for runner in (run, cubake):
        Path("a.so").unlink(missing_ok=True)
        result = runner(*command, **keywords)
        outputs.append((Path("a.so").read_bytes(), os.stat("a.so").st_mode, result.stderr))
    assert outputs[0] == outputs[1]
    return result.summary["steps"]["cached"] == 1


def test_an_unchanged_link_is_cached_and_obeys_the_umask():
    assert not link_is_cached()
    assert link_is_cached()
    assert link_is_cached(umask=0o077)


@pytest.mark.parametrize(
    "change",
    [
        lambda: make_object("a", USES_F + "int more;\n"),
        lambda: make_library("second/libf.so", "int f(void) { return 1; }\n", "-Wl,-soname,new"),
        lambda: make_library("second/libf.so", "int e(void) { return 1; }\n"),
        lambda: make_library("first/libf.so", "int f(void) { return 1; }\n", "-Wl,-soname,new"),
    ],
    ids=["object", "name of a library", "symbols of a library", "shadowing library"],
)
def test_a_changed_input(change):
    link_is_cached()
    change()
    assert not link_is_cached()
    assert link_is_cached()


def test_the_code_of_a_shared_library_does_not_count_and_that_of_an_archive_does():
    for value in (1, 2):
        text = f"int f(void) {{ return {value}; }}\n"
        make_library("second/libf.so", text, "-Wl,--build-id=none")
        assert link_is_cached() == (value == 2)
        make_object("f", text)
        run("ar", "rcs", "libstatic.a", "f.o")
        assert not link_is_cached("-L.", "-lstatic")


def test_a_variable_that_the_linker_reads():
    for folder in ("/one", "/two"):
        assert not link_is_cached(env={"LD_RUN_PATH": folder})


@pytest.mark.parametrize("by_path", [False, True])
def test_another_environment_hits_unless_its_path_is_recorded(here, by_path):
    for name in ("venv1", "venv2"):
        folder = here / name / "lib/python3.11/site-packages/lib"
        write({"pyvenv.cfg": ""}, here / name)
        make_library(folder / "libf.so", "int f(void) { return 1; }\n")
        cached = link_is_cached(*([folder / "libf.so"] if by_path else [f"-L{folder}", "-lf"]))
    assert cached != by_path


def test_a_map_file_is_always_written():
    for _ in range(2):
        cubake("gcc", "-shared", "a.o", "-Wl,-Map=a.map", "-o", "a.so")
        os.remove("a.map")


def test_the_report_says_why_a_link_ran():
    write({"a.c": USES_F})
    for flag in ("-O0", "-O2"):
        cubake("sh", "-c", f"gcc -fPIC {flag} -c a.c && gcc -shared a.o -o a.so")
    notes = {step["tool"]: step["note"] for step in json.loads(report())["steps"]}
    assert notes["link"] == "a.o changed"


def test_a_library_that_a_link_embeds():
    write({"blob.s": '.incbin "plugin.so"\n', "main.c": "int main() {}\n"})
    run("gcc", "-c", "main.c")
    for word in ("first", "other"):
        write({"plugin.c": f'const char* f() {{ return "{word}"; }}\n'})
        run("gcc", "-shared", "-fPIC", "-Wl,--build-id=none", "plugin.c", "-o", "plugin.so")
        cubake("gcc", "main.o", "blob.s", "-o", "program")
        assert word.encode() in Path("program").read_bytes()


def test_a_linker_that_records_the_path_of_its_output():
    write({"f.c": "int f;\n", "f.map": "V1 { global: f; };\n", "one/x": "", "two/x": ""})
    run("gcc", "-c", "f.c")
    for path in ("one/libf.so", "two/libf.so"):
        cubake("gcc", "-shared", "-fuse-ld=gold", "-Wl,--version-script=f.map", "f.o", "-o", path)
        assert path.encode() in Path(path).read_bytes()
