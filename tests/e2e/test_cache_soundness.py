"""After each kind of change, the object is that of a plain build, and the report says why."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from cache_support import build, entries, is_hit, overwrite_unseen, report, warm
from confinement import private_mounts
from helpers import CUBAKE, cubake, missing, need, run, write

pytestmark = pytest.mark.usefixtures("here")
USES_HEADER = "#include <x.h>\nint x = X;\n"


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    need(request.param)
    return request.param


@pytest.mark.parametrize("first_exists", [False, True])
def test_a_new_header_shadows_another(compiler, first_exists):
    write({"a.c": "#include <sub/x.h>\nint x = X;\n", "second/sub/x.h": "#define X 1\n"})
    if first_exists:
        write({"first/sub/other.h": ""})
    warm("-Ifirst", "-Isecond", compiler=compiler)
    write({"first/sub/x.h": "#define X 2\n"})
    build("-Ifirst", "-Isecond", compiler=compiler)
    assert "has appeared" in report()
    shutil.rmtree("first")
    assert is_hit(build("-Ifirst", "-Isecond", compiler=compiler))


@pytest.mark.parametrize("present_at_first", [False, True])
def test_has_include_changes_its_answer(compiler, present_at_first):
    write({"a.c": '#if __has_include("x.h")\nint with;\n#else\nint without;\n#endif\n'})
    if present_at_first:
        write({"x.h": ""})
    warm(compiler=compiler)
    os.remove("x.h") if present_at_first else write({"x.h": ""})
    build(compiler=compiler)
    assert ("x.h is gone" if present_at_first else "x.h has appeared") in report()


def test_a_header_in_shared_memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        write({"a.c": USES_HEADER, f"{folder}/x.h": "#define X 1\n"})
        warm(f"-I{folder}")
        write({f"{folder}/x.h": "#define X 2\n"})
        build(f"-I{folder}")
    assert "x.h changed" in report()


def test_what_is_remembered_of_old_files():
    write({"a.c": USES_HEADER + "// No GCC dependency here.\n", "x.h": "#define X 1\n"})
    write({"b.c": '#pragma GCC dependency "b.c"\n'})
    time.sleep(2.1)  # Old enough for its digest to be remembered.
    assert not any(is_hit(cubake("gcc", "-c", "b.c")) for _ in range(2))
    warm("-I.")
    overwrite_unseen("x.h", "#define X 2\n")
    build("-I.")
    assert "x.h changed" in report()


def test_a_link_to_system_headers_is_pointed_elsewhere(here):
    write({"a.c": USES_HEADER, "v1/x.h": "#define X 1\n", "v2/x.h": "#define X 2\n"})
    os.symlink("v1", "current")
    warm("-isystem", here / "current")
    os.remove("current")
    os.symlink("v2", "current")
    assert not is_hit(build("-isystem", here / "current"))


@pytest.mark.parametrize("edit", ["echo '#define X 2' > inc/x.h", "mv inc old; mv new inc"])
def test_a_header_is_edited_during_the_compile(edit):
    write({"inc/x.h": "#define X 1\n", "new/x.h": "#define X 2\n"})
    write({"a.c": USES_HEADER + '#include "gate.h"\n'})
    os.mkfifo("gate.h")
    # The pipe opens once the compiler has read the header.
    with subprocess.Popen(["sh", "-c", f"exec 3> gate.h; {edit}; rm gate.h; : > gate.h"]):
        cubake("gcc", "-Iinc", "-c", "a.c", "-o", "a.o")
    assert not is_hit(build("-Iinc"))
    assert "inc/x.h changed while it was compiled" in report()


@pytest.mark.parametrize("macro", ["__DATE__", "__TIME__", "__TIMESTAMP__"])
def test_a_time_macro_is_never_cached(compiler, macro):
    write({"a.c": f"const char* when = {macro};\n"})
    for _ in range(2):
        assert not is_hit(cubake(compiler, "-c", "a.c"))
    assert "it uses __DATE__" in report()


PRAGMA_OF_WORD = '#define P(x) _Pragma(#x)\n#define Q(x) P(x)\nQ(GCC WORD "x.y")'


@pytest.mark.parametrize(
    ("compiler", "header", "flags"),
    [
        ("gcc", '# pragma GCC /* a */ \\\n dependency "x.y"', []),
        ("clang", '_Pragma("clang dependency \\"x.y\\"")', []),
        ("gcc", '#define P(x) _Pragma(#x)\n#define G(x) P(GCC x)\nG(dependency "x.y")', []),
        ("gcc", "D", ['-DD=_Pragma("GCC dependency \\"x.y\\"")']),
        ("gcc", '#pragma GCC depen\\\r\ndency "x.y"', []),
        ("gcc", f"#define WORD dependency\n{PRAGMA_OF_WORD}", []),
        ("gcc", PRAGMA_OF_WORD, ["-DWORD=dependency"]),
        ("gcc", " " * (2**16 - 15) + '#pragma GCC dependency "x.y"', []),
    ],
    ids=[
        "directive",
        "operator",
        "macro",
        "option",
        "splice",
        "word",
        "word in an option",
        "between two reads",
    ],
)
def test_a_pragma_that_compares_dates_is_never_cached(compiler, header, flags):
    need(compiler)
    write({"a.c": USES_HEADER, "x.h": f"{header}\n#define X 1\n", "x.y": ""})
    os.utime("x.y", (0, 10**9))
    assert not build("-I.", *flags, compiler=compiler).stderr
    os.utime("x.y", (0, 2**32))
    assert "older than" in build("-I.", *flags, compiler=compiler).stderr
    assert "may use #pragma GCC dependency" in report()


def test_a_fixed_date_is_cached():
    write({"a.c": "const char* when = __DATE__;\n"})
    warm(env={"SOURCE_DATE_EPOCH": 0})
    build(env={"SOURCE_DATE_EPOCH": 10**9})
    assert "the variable SOURCE_DATE_EPOCH changed" in report()


def test_a_file_that_the_assembler_includes(compiler):
    write({"a.c": 'asm(".inc" "bin \\"data\\"");\n', "data": "one"})
    warm(compiler=compiler)
    write({"data": "two"})
    build(compiler=compiler)
    assert "data changed" in report()


def test_a_source_that_embeds_itself_through_a_macro():
    write({"x.h": '#define HOLD(name) asm(".incbin \\"" name "\\"");\n'})
    for ending in ("// One.\n", "// Two.\n"):
        write({"a.c": '#include "x.h"\nHOLD(__FILE__)\n' + ending})
        build()


def test_native_is_tied_to_the_processor():
    if not (namespace := private_mounts()):
        missing("a mount namespace")
    write({"a.c": "int x;\n", "cpuinfo": "model : another\n"})
    warm("-mtune=native")
    elsewhere = [*namespace, "sh", "-c", 'mount --bind cpuinfo /proc/cpuinfo && "$@"', "-"]
    run(*elsewhere, CUBAKE, "gcc", "-mtune=native", "-c", "a.c", "-o", "a.o")
    assert "the processor changed" in report()


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_a_variable_that_the_compiler_reads(variable):
    write({"a.c": USES_HEADER, "one/x.h": "#define X 1\n", "two/x.h": "#define X 2\n"})
    warm(env={variable: "one"})
    assert is_hit(build(env={variable: "one", "UNRELATED": "x"}))
    build(env={variable: "two"})
    assert f"the variable {variable} changed" in report()


def test_what_a_flag_brings_into_the_key_is_not_said_to_have_changed():
    write({"a.c": "int x;\n"})
    warm()
    cubake("gcc", "-flto", "-c", "a.c", "-o", "a.o")  # No two such objects are equal.
    assert "the flag -flto was added" in report() and "changed" not in report()


def test_a_flag_is_named():
    write({"a.c": "int x = X;\n"})
    warm("-DX=1")
    build("-DX=2")
    assert "the value of -DX changed" in report()


def test_a_sub_tool_is_shadowed_and_then_replaced(here):
    write({"a.c": "int x;\n", "bin/other": ""})
    env = {"PATH": f"{here / 'bin'}:{os.environ['PATH']}"}
    warm(env=env)
    shutil.copy(shutil.which("as"), "bin")
    warm(env=env)
    with open("bin/as", "ab") as assembler:
        assembler.write(b"another version")
    build(env=env)
    assert "bin/as changed" in report()


def point(link, target):
    Path(link).unlink(missing_ok=True)
    os.symlink(target, link)


@pytest.mark.parametrize("order", [("v1", "v2"), ("v2", "v1")])
def test_an_include_folder_that_is_a_system_folder_under_another_name(compiler, order):
    write({"a.c": USES_HEADER, "v1/x.h": "#define X 1\n", "v2/x.h": "#define X 2\n"})
    write({"between/x.h": "#define X 3\n"})
    for target in order:
        point("sdk", target)
        warm("-Isdk", "-Ibetween", "-isystem", "v1", compiler=compiler)


def test_a_system_header_is_named_by_where_its_link_leads(here):
    write({"a.c": USES_HEADER})
    for name in "12":
        write({f"{name}/x.h": '#include "y.h"\n', f"{name}/y.h": f"#define X {name}\n"})
    os.mkdir("a-long-name")
    for name in "12":
        point("a-long-name/x.h", here / name / "x.h")
        warm("-isystem", here / "a-long-name")


def test_a_folder_that_a_path_only_passes_through(compiler):
    write({"a.c": USES_HEADER, "one/x.h": "#define X 1\n", "two/x.h": "#define X 2\n"})
    warm("-Iempty/../one", "-Itwo", compiler=compiler)
    os.mkdir("empty")
    warm("-Iempty/../one", "-Itwo", compiler=compiler)


def test_equal_headers_count_as_one_or_as_two(compiler):
    write({"a.c": 'int x = 0\n#include "x.h"\n#include "y.h"\n;\n', "x.h": "#pragma once\n+1\n"})
    shutil.copy2("x.h", "y.h")
    warm(compiler=compiler)
    os.utime("y.h", (1e9, 1e9))
    warm(compiler=compiler)
    os.remove("y.h")
    os.link("x.h", "y.h")
    warm(compiler=compiler)


@pytest.mark.parametrize("variable", ["LEVEL", "TERM"])
def test_a_variable_that_a_specs_file_reads(variable):
    write({"a.c": "int x = X;\n", "tools/specs": run("gcc", "-dumpspecs").stdout})
    with open("tools/specs", "a") as specs:
        specs.write(f"*cpp:\n+ -DX=%:getenv({variable} 0)\n\n")
    for level in (1, 2):
        warm("-Btools/", env={variable: level})


def test_a_file_that_an_unknown_option_names_after_the_object():
    write({"a.c": "int x;\n", "tools/specs": run("gcc", "-dumpspecs").stdout})
    with open("tools/specs", "a") as specs:
        specs.write("*cc1:\n+ -fstack-usage\n\n")
    for _ in range(2):
        cubake("gcc", "-Btools/", "-c", "a.c")
        os.remove("a.su")


def test_a_precompiled_header_appears():
    write({"a.c": USES_HEADER, "x.h": "#define X 1\n", "other.h": "#define X 2\n"})
    warm("-I.")
    run("gcc", "-x", "c-header", "other.h", "-o", "x.h.gch")
    assert not is_hit(build("-I."))


def test_a_source_that_includes_standard_input():
    write({"a.c": 'int x = 1\n#include "/dev/stdin"\n;\n'})
    for text in ("+ 1\n", "+ 2\n"):
        build(input=text)


def test_a_side_output_is_always_written():
    write({"a.c": "int x;\n"})
    for _ in range(2):
        cubake("gcc", "-Wa,-a=listing", "-c", "a.c")
        os.remove("listing")


@pytest.mark.parametrize("debug", [False, True])
def test_the_current_folder_counts_only_when_it_is_recorded(here, monkeypatch, debug):
    for name in ("one", "two"):
        write({"a.c": "int x;\n"}, here / name)
        monkeypatch.chdir(here / name)
        result = build(*["-g"] * debug)
    assert is_hit(result) != debug


def test_warnings_and_the_depfile_come_back_under_another_name(compiler):
    write({"a.c": '#include "x.h"\n#warning look\n', "x.h": ""})
    warm("-MMD", "-MP", compiler=compiler)
    command = [compiler, "-MMD", "-MP", "-c", "a.c", "-o", "b.o"]
    assert is_hit(cubake(*command))
    restored = Path("b.d").read_text()
    run(*command)
    assert restored == Path("b.d").read_text()


def test_a_closing_comment_in_cpp_runs_nothing():
    write({"a.c": "int f();\nint x = f();\n"})
    flags = ["-xc++", "-g3", "-Wall", "-Wextra"]
    warm(*flags)
    write({"a.c": "int f();\nint x = f();\n\n// One.\n/* Two. */\n"})
    assert is_hit(build(*flags))


@pytest.mark.parametrize(
    ("flag", "code", "ending"),
    [
        ("-std=c89", "int x;\n", "// Not in C89.\n"),
        ("-Wall", "int x;\n", "/* /* Nested. */\n"),
        ("-Wall", "int x;\n", "/* a */ int y; /* b */\n"),
        ("-Wall", "int x; /*\n", "/* Closes it. */\n"),
        ("-Wall", 'char* x = R"(\n', '// )"; int y;\n'),
        ("-Wall", 'asm(".incbin \\"a.c\\"");\n', "// Data.\n"),
    ],
)
def test_a_closing_comment_that_matters(flag, code, ending):
    command = ["gcc", flag, "-c", "a.c", "-o", "a.o"]
    for text in (code, code + ending, code):
        write({"a.c": text})
        seen = []
        for runner in (cubake, run):
            Path("a.o").write_bytes(b"")
            result = runner(*command, check=False)
            seen.append(result.returncode or (result.stderr, Path("a.o").read_bytes()))
        assert seen[0] == seen[1]


def test_a_value_of_a_variable_is_not_stored():
    write({"a.c": "int x;\n"})
    warm(env={"NVCC_TOKEN": "hunter2-hunter2"})
    need("zstd")
    for path in entries():
        frame = path.read_bytes()[48:]
        assert b"hunter2" not in subprocess.check_output(["zstd", "-d"], input=frame)


def test_shifted_times_cause_no_compile():
    write({"a.c": USES_HEADER, "x.h": "#define X 1\n"})
    warm("-I.")
    for shift in (-60, 60):
        for name in ("a.c", "x.h", "a.o"):
            os.utime(name, (time.time() + shift,) * 2)
        assert is_hit(build("-I."))
