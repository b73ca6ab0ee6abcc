"""What load, lazy and load_inline build, and how they are called."""

import copy
import ctypes
import inspect
import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cubake
from helpers import BUILD, need, need_module, run, write


@pytest.mark.parametrize("source", ["m.c", "m.cpp"])
def test_c_api_module(project, source, capfd):
    write({source: project.module("sizeof('c')")})
    module = cubake.load(project.name, source)
    assert module.value() == (4 if source == "m.c" else 1)
    assert module.__name__ == project.name
    assert not cubake.is_fallback(module)
    assert cubake.load(project.name, [project.folder / source]) is module
    assert capfd.readouterr() == ("", "")
    assert os.listdir() == [source]


def test_sources_of_one_name_and_several_languages(project):
    write(
        {
            "a/x.c": "int one(void) { int class = 1; return class; }",
            "b/x.c": "int two(void) { return 2; }",
            "x.cpp": project.plain("one() + two()", 'extern "C" int one(), two();'),
        }
    )
    assert project.value("a/x.c", "b/x.c", "x.cpp", extra_cflags=["-std=c++14", "-Werror"]) == 3


def test_odd_characters_in_paths_stay_text(project, monkeypatch):
    folder = "a b$(touch oops)'#é"
    monkeypatch.setenv("CUBAKE_CACHE_DIR", str(project.folder / folder / "ca:che"))
    source = "\ufeff" + project.plain("V", "#define H <v.h>\n#include H\n").replace("\n", "\r\n")
    write({f"{folder}/a.c": source})
    options = {"extra_include_paths": [f"{folder}/inc"], "with_torch": False}
    for value in (1, 2):
        write({f"{folder}/inc/v.h": f"#define V {value}"})
        assert project.value(f"{folder}/a.c", **options) == value
    assert not list(project.folder.rglob("oops"))


def test_changed_source_is_new_code_in_this_process(project):
    # gcc would bind this static to the first library's.
    shared = "inline int& number() { static int n = %d; return n; }\n"
    modules = []
    for value in (1, 2, 1):
        write({"m.cpp": project.module("number()", shared % value)})
        modules.append(cubake.load(project.name, "m.cpp"))
    assert [module.value() for module in modules] == [1, 2, 1]
    assert project.builds == 2


def test_extensions_share_an_inline_static_until_one_is_changed(project):
    shared = f"inline int& {project.name}() {{ static int n; return n; }}\n"
    write({"a.cpp": project.plain(f"++{project.name}()", shared)})
    other = cubake.load(project.name + "_other", "a.cpp", is_python_module=False)
    assert [ctypes.CDLL(other).value(), project.value("a.cpp")] == [1, 2]
    write({"a.cpp": project.plain(f"10 + ++{project.name}()", shared)})
    assert project.value("a.cpp") == 11


def test_the_library_in_the_build_directory_is_the_loaded_one(project):
    write({"core.c": "int state;", "user.c": project.plain("state", "extern int state;")})
    name = project.name + "_core"
    core = cubake.load(name, "core.c", is_python_module=False, build_directory="out")
    assert core == f"{project.folder}/out/{name}.so"
    ctypes.c_int.in_dll(ctypes.CDLL(core), "state").value = 42
    flags = ["-L.", f"-l:{name}.so", "-Wl,-rpath,'$$ORIGIN'"]
    assert project.value("user.c", extra_ldflags=flags, build_directory="out") == 42


def test_changed_code_loads_from_a_build_directory_that_is_cleared(project):
    for value in (1, 2, 1, 3):
        write({"a.c": project.plain(value)})
        assert project.value("a.c", build_directory="out") == value
        if value == 2:
            shutil.rmtree("out")
    assert project.builds == 3


def test_an_inline_source_includes_as_if_it_lay_in_the_build_directory(project):
    write({"inc/cfg.h": "#define V 1", "out/limits.h": "#error not this one"})
    text = project.plain("V", '#include "cfg.h"\n#include <limits.h>\n')
    options = {"with_torch": False, "extra_include_paths": "inc", "build_directory": "out"}
    assert project.value(cpp_sources=text, **options) == 1
    write({"out/cfg.h": "#define V 2"})
    assert [project.value(cpp_sources=text, **options) for _ in range(2)] == [2, 2]
    assert project.builds == 2
    shutil.rmtree("out")
    assert project.value(cpp_sources=text, **options) == 1


def test_the_standard_is_torchs_without_its_headers_or_its_import(project):
    builder = "cpp_flag_prefix + 'c++14'"
    write({"torch/__init__.py": "raise SystemExit(1)", "torch/utils/cpp_extension.py": builder})
    write({"a.cpp": project.plain("__cplusplus")})
    code = 'print(value("a.cpp"), value("a.cpp", with_torch=False))'
    assert project.python(code).stdout == "201402 201703\n"


def test_a_computed_include_may_be_of_torch(project):
    need_module("torch")
    write(
        {"a.c": project.plain("TORCH_VERSION_MAJOR", "#define H <torch/version.h>\n#include H\n")}
    )
    assert project.python('print(value("a.c"))').stdout == "2\n"


def test_inline_pybind11_functions_and_their_edit(project):
    need_module("pybind11")
    for value in (1, 2):
        code = [f"int f(int x) {{ return x + {value}; }}"]
        module = cubake.load_inline(
            project.name, code, None, None, {"f": 'a "b"'}, with_torch=False
        )
        assert module.f(10) == 10 + value
        assert 'a "b"' in module.f.__doc__
        assert len(code) == 1


def test_nanobind(project):
    need_module("nanobind")
    body = 'NB_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", [](int x) { return 2 * x; }); }'
    write({"m.cpp": "#include <nanobind/nanobind.h>\n" + body})
    assert cubake.load(project.name, "m.cpp").f(21) == 42


def test_torch_library(project):
    need_module("torch")
    source = """#include <torch/library.h>
TORCH_LIBRARY(cubake_test, m) { m.def("twice(Tensor x) -> Tensor"); }"""
    write({"op.cpp": source})
    code = """
path = cubake.load("op", "op.cpp", is_python_module=False)
assert path == cubake.load("op", "op.cpp", is_python_module=False)
import torch
print(torch.ops.cubake_test.twice.default._schema)
"""
    assert project.python(code).stdout == "cubake_test::twice(Tensor x) -> Tensor\n"


@pytest.mark.parametrize("form", ["", "_EXPAND", "_FRAGMENT"])
def test_second_registration_of_a_torch_namespace_is_refused(project, form):
    before = f"#define TORCH_LIBRARY{form}(a, b)\nTORCH_LIBRARY{form}({project.name}, m)\n"
    write({"a.c": project.plain(1, before), "b.c": project.plain(2, before)})
    assert project.value("a.c") == 1
    with pytest.raises(cubake.BuildError, match="restart the process"):
        project.value("b.c")


def test_a_failed_import_holds_its_torch_namespace_only_if_the_library_opened(project):
    before = f"#define TORCH_LIBRARY(a, b)\nTORCH_LIBRARY({project.name}, m)\n"
    write({"a.c": project.plain("absent", before + "extern int absent;")})
    with pytest.raises(cubake.BuildError, match="undefined symbol"):
        cubake.load(project.name, "a.c")
    write({"a.c": project.plain(1, before)})
    for _ in range(2):
        with pytest.raises(cubake.BuildError, match="PyInit"):
            cubake.load(project.name, "a.c")
    write({"a.c": project.plain(2, before)})
    with pytest.raises(cubake.BuildError, match="restart the process"):
        project.value("a.c")


def test_standalone_program_and_build_directory(project):
    write({"main.c": "int main(void) { return 7; }"})
    options = {"is_python_module": False, "is_standalone": True, "build_directory": "out"}
    for program in (cubake.load("tool", "main.c", **options), "out/tool"):
        assert run(program, check=False).returncode == 7


def test_torchs_parameters_are_all_taken_in_their_order():
    need_module("torch")
    import ast

    from cubake._jit import api, extension, interpreter

    text = Path(interpreter.package_folder("torch"), "utils/cpp_extension.py").read_text()
    torchs = {
        node.name: [argument.arg for argument in node.args.args]
        for node in ast.parse(text).body
        if isinstance(node, ast.FunctionDef)
    }
    ours = list(inspect.signature(extension.Extension).parameters)
    assert ours[: len(torchs["load"])] == torchs["load"]
    assert ["name", "cpp_sources", *api._INLINE_PARAMETERS] == torchs["load_inline"]
    assert set(torchs["load_inline"]) <= set(ours)


def test_lazy_builds_at_first_use(project, monkeypatch):
    module = cubake.lazy(project.name, "m.c")
    assert "not loaded" in repr(copy.copy(module))
    assert not hasattr(module, "__wrapped__")
    assert not project.cache.exists()
    write({"m.c": project.module(5)})
    monkeypatch.chdir("/")
    assert module.value() == 5
    assert "value" in dir(module)
    assert not hasattr(module, "other")
    assert project.builds == 1


def test_warm_load_runs_one_program_and_imports_little(project):
    write({"m.c": project.module(5)})
    cubake.load(project.name, "m.c")
    code = f"""
import sys
def note(event, arguments):
    if event.startswith(("subprocess.", "os.fork", "os.exec", "os.posix_sp", "os.system")):
        print(arguments[0].rpartition("/")[2])
sys.addaudithook(note)
import cubake
assert cubake.load("{project.name}", "m.c").value() == 5
print(*{{"torch", "re", "json", "typing", "logging", "subprocess"}} & set(sys.modules))
"""
    assert run(sys.executable, "-S", "-c", code).stdout == "cubake-load\n\n"


@pytest.mark.parametrize(
    ("arguments", "options", "error", "cause"),
    [
        (("../x", "a.c"), {}, ValueError, "identifier"),
        (("x" * 200, "a.c"), {}, ValueError, "128"),
        (("x", []), {}, ValueError, "no sources"),
        (("x", [3]), {}, TypeError, "sources"),
        (("x", "a.c"), {"extra_cflags": ["a\0"]}, ValueError, "NUL"),
        (("x", "a.c"), {"extra_flags": []}, TypeError, "extra_flags"),
        (("x", "a.c"), {"is_standalone": True}, ValueError, "is_python_module"),
    ],
)
def test_misuse_is_refused_at_once_despite_a_fallback(arguments, options, error, cause):
    with pytest.raises(error, match=cause):
        cubake.lazy(*arguments, fallback=os, **options)


@pytest.mark.parametrize("engine", ["#!/bin/sh\nexit 2\n", "#!/no/such/interpreter\n"])
def test_plain_commands_where_the_engine_cannot_run(project, monkeypatch, engine):
    write({"bin/cubake": engine, "a.c": project.plain(3)})
    os.makedirs("libexec/cubake")
    shutil.copy(BUILD / "libexec/cubake/cubake-load", "libexec/cubake")
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    # Nothing watched them, so each load builds.
    assert [project.value("a.c"), project.value("a.c"), project.builds] == [3, 3, 2]


def test_a_ninja_that_cannot_run_is_done_without(project, monkeypatch):
    write({"bin/ninja": "#!/bin/sh\nexit 2\n", "a.c": project.plain(3), "b.c": "#error broken"})
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    assert [project.value("a.c"), project.value("a.c"), project.builds] == [3, 3, 1]
    with pytest.raises(cubake.BuildError, match="#error broken"):
        project.value("b.c")


def test_each_text_of_an_inline_source_has_a_file_of_its_own(project):
    files = []
    for value in (1, 2, 1):
        text = f'extern "C" const char* file() {{ return __FILE__; }}  // {value}'
        path = cubake.load(project.name, cpp_sources=text, with_torch=False, is_python_module=False)
        file = ctypes.CDLL(path).file
        file.restype = ctypes.c_char_p
        files.append(Path(file().decode()))
    assert [file.read_text()[-2] for file in files] == ["1", "2", "1"]
    assert project.builds == 2


def test_python_headers_are_where_sysconfig_says():
    import sysconfig

    from cubake._jit import interpreter

    expected = sysconfig.get_path("include", "posix_prefix")
    assert dict(interpreter.entries())["python_include"] == expected


def test_engine_recompiles_only_the_edited_inline_source(project, monkeypatch):
    need("cubake", "ninja")
    monkeypatch.setenv("CUBAKE_SUMMARY", str(project.folder / "summary.json"))
    write({"a.c": "int other;"})
    for value, cached in ((1, 0), (2, 1)):
        assert project.value("a.c", cpp_sources=project.plain(value), with_torch=False) == value
        assert project.summary()["commands"]["cached"] == cached


def test_progress_in_a_notebook_and_on_a_terminal(project):
    write({"a.c": project.plain(1), "b.c": project.plain(2)})
    result = project.python("sys.modules['ipykernel'] = os; value('a.c')")
    assert "building ext" in result.stderr
    assert result.stdout == ""

    screen, terminal = pty.openpty()
    code = "import cubake; cubake.load('ext', 'b.c', is_python_module=False)"
    assert subprocess.check_output([sys.executable, "-c", code], stderr=terminal) == b""
    assert b"building ext" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_conditional_include_of_an_absent_torch(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    write({"a.c": project.plain(1, "#ifdef WITH_TORCH\n#include <torch/types.h>\n#endif\n")})
    assert project.value("a.c") == 1
    with pytest.raises(cubake.BuildError, match="needs torch"):
        project.value("a.c", with_torch=True)


def test_use_pch_keeps_the_headers_for_the_next_edit(project):
    need("cubake", "ninja")
    heavy = "".join(f"extern int weight{i}{'x' * 2000};\n" for i in range(1700))
    write({"heavy.h": "#pragma once\n" + heavy})
    kept, options = project.cache / "headers-v1", {"extra_include_paths": "."}
    stamps = []
    for value in (3, 4):
        text = project.plain(value, "#include <heavy.h>\n")
        assert project.value(cpp_sources=text, with_torch=False, use_pch=True, **options) == value
        stamps.append([path.stat().st_ctime_ns for path in kept.glob("*/start.gch")])
    assert len(stamps[0]) == 1 and stamps[0] == stamps[1]
    run("cubake", "cache", "clear")
    assert not kept.exists()


def test_a_warm_load_shows_the_warnings_again_if_asked(project):
    write({"a.c": project.plain(1, "#warning mind this\n")})
    assert "mind this" not in project.python("value('a.c')").stderr
    warm = project.python("value('a.c', verbose=True)").stderr
    assert "mind this" in warm and "building" not in warm


def test_a_warm_load_writes_compile_commands(project):
    write({"a.c": project.plain("V")})
    code = "value('a.c', extra_cflags=['-DV=2'])"
    project.python(code)
    project.python(code, env={"CUBAKE_COMPILE_COMMANDS": "commands.json"})
    [entry] = json.loads(Path("commands.json").read_text())
    assert entry["file"] == str(project.folder / "a.c") and "-DV=2" in entry["arguments"]
