"""Results travel between checkouts, locales and terminals, and only where they are right."""

import json
import os
import sys
from pathlib import Path

import pytest

from cache_support import build, is_hit, report
from helpers import ROOT, cubake, need, run, write

PLAIN = '#include "a.h"\nint f() { return N; }\n'
NAMED = PLAIN + "const char* name() { return __FILE__; }\n"
# No search of the object finds these paths.
MEASURED = PLAIN + "int size() { return sizeof __FILE__; }\n"
BUILT_IN = PLAIN + "constexpr char c = __builtin_FILE()[5]; char letter() { return c; }\n"
MAPPED = "-ffile-prefix-map=@=."


def in_checkout(name, text, flags, options=(), source="a.cpp", compiler="g++"):
    """Compiles as CMake does. Returns the result, the object and the plain command."""
    top = Path(name).absolute()
    write({f"src/{source}": text, "include/a.h": "#define N 1\n", "build/x": ""}, top)
    words = [compiler, *flags, "-I@/include", "-MD", "-c", f"@/src/{source}", "-o", "a.o"]
    words = [word.replace("@", str(top)) for word in words]
    own = [word.replace("@", str(top)) for word in options]
    result = cubake(*own, *words, cwd=top / "build", env={"PWD": top / "build"})
    assert f"{top}/include/a.h" in (top / "build/a.d").read_text()
    return result, top / "build/a.o", words


@pytest.mark.parametrize(
    ("text", "flags", "travels"),
    [
        (PLAIN, [], True),
        (NAMED, ["-g", MAPPED], True),
        (BUILT_IN, [MAPPED], True),
        (NAMED, [], False),
        (MEASURED, [], False),
        (BUILT_IN, [], False),
        (PLAIN, ["-g"], False),
        (MEASURED, ["-fdirectives-only"], False),
        (MEASURED, ["-g", "-fdebug-prefix-map=@=."], False),
        (PLAIN, ["-g", "-fmacro-prefix-map=@=."], False),
        (MEASURED, [MAPPED, "-ffile-prefix-map=/=/x/"], False),
    ],
)
def test_another_checkout_hits_if_its_object_is_the_same(text, flags, travels):
    for name, hits in ("one", False), ("second", travels), ("one", True):
        result, made, words = in_checkout(name, text, flags)
        own = made.read_bytes()
        run(*words, cwd=made.parent, env={"PWD": made.parent})
        assert (is_hit(result), own) == (hits, made.read_bytes())


@pytest.mark.parametrize(("compiler", "source"), [("g++", "a.cpp"), ("nvcc", "a.cu")])
def test_a_base_folder_gives_relative_names(here, compiler, source):
    need(compiler)
    text = NAMED + ("namespace { __global__ void k() {} }\n" if compiler == "nvcc" else "")
    flags = ["-g", "-lineinfo"] if compiler == "nvcc" else ["-g"]
    for name, hits in ("one", False), ("second", True):
        result, made, _ = in_checkout(name, text, flags, ["--base-dir=@/"], source, compiler)
        assert is_hit(result) == hits and os.fsencode(here) not in made.read_bytes()
        assert f"./src/{source}\0".encode() in made.read_bytes()


FINDS_ITSELF = '#if __has_include(__FILE__)\nchar found[] = "it is there";\n#endif\n'
EMBEDS_ITSELF = '// it is there\nasm(".data; .incbin \\"" __FILE__ "\\"; .text");\n'


@pytest.mark.parametrize("text", [FINDS_ITSELF, EMBEDS_ITSELF], ids=["has_include", "incbin"])
@pytest.mark.parametrize(("compiler", "source"), [("g++", "a.cpp"), ("nvcc", "a.cu")])
def test_a_file_that_opens_itself_keeps_its_real_paths(text, compiler, source):
    need(compiler)
    write(
        {f"one/build/src/{source}": "a file with the same relative name"} if "asm" in text else {}
    )
    made = in_checkout("one", PLAIN + text, [], ["--base-dir=@"], source, compiler)[1]
    assert b"it is there" in made.read_bytes()


@pytest.mark.parametrize(("text", "travels"), [(PLAIN, True), (NAMED, False)])
def test_a_loaded_library_follows_its_sources(here, text, travels):
    options = "extra_include_paths=['include'], is_python_module=False"
    code = f"import cubake; print(cubake.load('m', 'src/a.c', {options}))"
    for name, hits in ("one", False), ("second", travels):
        write({"src/a.c": text, "include/a.h": "#define N 1\n"}, name)
        result = cubake(sys.executable, "-c", code, cwd=name, env={"PYTHONPATH": ROOT / "python"})
        assert (is_hit(result), result.summary["steps"]["run"] == 0) == (hits, hits)
    assert os.fsencode(here / "one") not in Path(result.stdout.strip()).read_bytes()


@pytest.mark.parametrize("options", [[], ["--base-dir=@"]])
def test_a_header_of_the_first_checkout_stays_an_input_of_the_second(here, options):
    flags, text = [f'-DOTHER="{here}/one/v.h"'], PLAIN + "#include OTHER\n"
    write({"one/v.h": 'char v[] = "old value";', "second/v.h": 'char v[] = "old value";'})
    in_checkout("one", text, flags, options)
    write({"one/v.h": 'char v[] = "new value";'})
    assert b"new value" in in_checkout("second", text, flags, options)[1].read_bytes()


def test_an_object_that_keeps_its_path_under_a_base_folder_stays_there(here):
    for name in ("one", "second"):
        text = PLAIN + "int add(int a, int b) { return a + b; }"
        made = in_checkout(name, text, ["-fsanitize=undefined"], ["--base-dir=@"])[1]
    assert os.fsencode(here / "one") not in made.read_bytes()


@pytest.mark.parametrize("is_filled_from_hits", [False, True])
def test_a_miss_names_the_nearest_entry_also_on_another_machine(here, is_filled_from_hits):
    os.mkdir("shared")
    options = ["--remote-cache", str(here / "shared")]
    if is_filled_from_hits:
        in_checkout("one", NAMED, ["-g"])
    assert is_hit(in_checkout("one", NAMED, ["-g"], options)[0]) == is_filled_from_hits
    run("cubake", "cache", "clear")
    in_checkout("second", NAMED, ["-g"], options)
    [command] = json.loads(report())["commands"]
    assert f"nearest entry is for {here}/one/src/a.cpp" in command["reason"]
    assert "the current folder changed" in command["reason"] and "--base-dir" in command["reason"]
    in_checkout("third", NAMED, ["-g"], ["--base-dir=@"])
    [command] = json.loads(report())["commands"]
    assert "nearest entry" in command["reason"] and "--base-dir" not in command["reason"]


def test_a_bad_folder_is_named_with_where_it_came_from(here):
    write({"a.c": "int a;\n"})
    missing = ["cubake", "--remote-cache", here / "missing"]
    compile = ["gcc", "-c", "a.c"]
    [line] = run(*missing, *compile).stderr.splitlines()
    assert f"warning: the remote cache {here}/missing" in line
    assert not run(*missing, "--quiet", *compile).stderr
    assert f"cannot open {here}/missing" in run(*missing, "doctor", check=False).stdout
    said = run("cubake", "--remote-cache=../rem", *compile, check=False).stderr
    assert "is '../rem', but should be an absolute path" in said
    write({"pyproject.toml": "[tool.cubake]\nbase-dir = true\n"})
    assert "pyproject.toml: base-dir is" in run("cubake", *compile, check=False).stderr


def test_another_locale_or_terminal_hits():
    write({"a.c": "#warning this\n"})
    coloured = cubake("gcc", "-fdiagnostics-color=always", "-c", "a.c", env={"LANG": "C.UTF-8"})
    assert "\x1b[" in coloured.stderr
    assert is_hit(build(env={"LC_ALL": "C", "LANGUAGE": "en", "GCC_COLORS": "error=01"}))


def test_the_locale_counts_where_it_converts_text():
    write({"a.c": 'char s[] = "\\u00e4";\n'})
    for locale in ("C", "C.UTF-8"):
        build("-fexec-charset=ASCII//TRANSLIT", env={"LC_ALL": locale})
