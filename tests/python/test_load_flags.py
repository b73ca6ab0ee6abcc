"""Flags mean what they mean to torch's load(), where they pass through ninja and a shell."""

import ctypes
import os

import pytest

import cubake
from helpers import need_module, run, write

SOURCE = """#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)
extern "C" const char* text() { return EXPANDED(V); }
"""


def text_in(library):
    function = ctypes.CDLL(library).text
    function.restype = ctypes.c_char_p
    return function().decode()


def load(project, *flags, **options):
    write({"a.cpp": SOURCE})
    return cubake.load(project.name, "a.cpp", flags, is_python_module=False, **options)


def test_the_library_is_that_of_torch(project):
    need_module("torch")
    parts = {
        "A": '\\"`echo a`\\"',
        "B": "'two words'",
        "C": "$$(echo c)$$WORD",
        "D": "d$nothing${none}'$ $:$$'",
        "E": "~",
    }
    flags = [f" -D{name}={value} " for name, value in parts.items()]
    flags += ["-DV=A,B,C,D,E,F -include", "../f.h"]
    write({"a.cpp": SOURCE, "f.h": "#define F f", "out/.keep": ""})
    code = f"""
from torch.utils import cpp_extension
for load, name in ((cpp_extension.load, "theirs"), (cubake.load, "ours")):
    load(name, ["a.cpp"], {flags!r}, extra_ldflags=["-Wl,-rpath,'$$ORIGIN/lib:$ORIGIN/x'"],
         build_directory="out", is_python_module=False)
"""
    project.python(code, env={"WORD": "w", "TORCH_NO_COMPILER_WRAPPER": 1})
    for library in ("out/theirs.so", "out/ours.so"):
        assert text_in(library) == '"a",two words,cw,d :$,~,f'
        assert "[$ORIGIN/lib:/x]" in run("readelf", "-d", library).stdout


def test_a_flag_follows_its_variable_and_its_command(project, monkeypatch):
    flag = f"-DV=$$WORD`cat {project.folder}/word`"
    for variable, file, builds in (("a", "b", 1), ("c", "b", 2), ("c", "d", 3), ("a", "b", 3)):
        monkeypatch.setenv("WORD", variable)
        write({"word": file})
        assert (text_in(load(project, flag)), project.builds) == (variable + file, builds)


def test_a_relative_path_follows_the_build_directory(project, monkeypatch):
    for folder in ("one", "two", f"root/{project.name}"):
        write({f"{folder}/v.h": f"#define V {os.path.dirname(folder) or folder}"})
    for folder in ("one", "two"):
        assert text_in(load(project, "-include v.h", build_directory=folder)) == folder
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", "root")
    assert text_in(load(project, "-include v.h")) == "root"


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-DV=$(echo)", r"write `\$\$`"),
        ("-DV='", "extra_cflags.*(quot|EOF)"),
        ("-DV=1\n-DW", "line break"),
        ("-DV=1 # the rest", "one command"),
        ("$cflags", "torch's own"),
    ],
)
def test_flags_that_cannot_be_read(project, flag, cause):
    with pytest.raises(cubake.BuildError, match=cause):
        load(project, flag)
