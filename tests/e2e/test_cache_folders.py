"""Hits across the random folders of installers, and across environments."""

import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from cache_support import is_hit, report
from helpers import cubake, need, need_module, run, write

SOURCE = """\
#include <library.h>
#warning look
const char* where = __FILE__;
#ifdef __CUDACC__
namespace { __global__ void kernel(const char** p) { int unused; *p = __FILE__; } }
void launch() { kernel<<<1, 1>>>(0); }
#endif
"""
LIBRARY = 'const char* library = __FILE__ " version 1";\n'
INCLUDE = "lib/python3.11/site-packages/torch/include"


class Install:
    """The folders of one run of pip."""

    def __init__(self, parent, number, source=SOURCE, library=LIBRARY):
        self.package = parent / f"pip-install-0000000{number}" / f"demo_{number:032}"
        self.venv = parent / f"venv{number}"
        write({"a.c": source, "a.cu": source}, self.package)
        write({"pyvenv.cfg": "", f"{INCLUDE}/library.h": library}, self.venv)

    def compile(self, *command):
        result = cubake(
            "--quiet",
            *command,
            *[f"-I{self.venv}/include", f"-I{self.venv}/{INCLUDE}", "-g", "-MD", "-MF", "a.d"],
            *["-c", "-o", self.package / "a.o"],
            cwd=self.package,
        )
        self.object = (self.package / "a.o").read_bytes()
        self.depfile = (self.package / "a.d").read_text()
        return result


@pytest.mark.parametrize("kind", ["file", "macro"])
def test_the_users_own_prefix_map_wins(here, kind):
    install = Install(here, 1)
    install.compile("gcc", f"-f{kind}-prefix-map={install.package}=mine", install.package / "a.c")
    assert b"mine/a.c" in install.object
    assert bytes(here) not in install.object


@pytest.mark.parametrize(
    "command",
    [
        ["gcc", "{}/a.c"],
        ["clang", "{}/a.c"],
        ["nvcc", "-lineinfo", "{}/a.cu"],
        ["nvcc", "-G", "a.cu"],
    ],
    ids=" ".join,
)
def test_another_install_hits_and_is_told_its_own_paths(here, command):
    need(command[0])
    first, second = Install(here, 1), Install(here, 2)
    (second.venv / "include/python3.11").mkdir(parents=True)
    cold = first.compile(*[word.format(first.package) for word in command])
    warm = second.compile(*[word.format(second.package) for word in command])

    assert is_hit(warm)
    assert b"/__cubake__/site-packages/torch/include" in second.object
    assert bytes(here) not in second.object
    assert f"{second.venv}/{INCLUDE}/library.h" in second.depfile
    assert "look" in cold.stderr
    for before, after in [(cold.stderr, warm.stderr), (first.depfile, second.depfile)]:
        assert "__cubake__" not in before
        moved = before.replace(str(first.package), str(second.package))
        assert after == moved.replace(str(first.venv), str(second.venv))


def test_pip_and_uv_give_the_same_names_to_an_isolated_build(here):
    by_pip = Install(here, 1)
    of_uv = here / "builds-v0/.tmpAbC123"
    write({"pyvenv.cfg": ""}, of_uv)
    for own, hits in (by_pip.venv, False), (of_uv, True):
        folders = [f"-I{by_pip.venv}/{INCLUDE}", f"-I{own}/include"]
        assert is_hit(cubake("gcc", *folders, "-c", "a.c", cwd=by_pip.package)) == hits


def test_a_file_in_a_temporary_folder_finds_itself(here):
    source = '#if __has_include(__FILE__)\nchar found[] = "it is there";\n#endif\n'
    install = Install(here, 1, source)
    install.compile("gcc", install.package / "a.c")
    assert b"it is there" in install.object


def test_another_version_of_a_library_is_compiled_against(here):
    Install(here, 1).compile("gcc", "a.c")
    second = Install(here, 2, library=LIBRARY.replace("1", "2"))
    second.compile("gcc", "a.c")
    assert b"version 2" in second.object
    assert f"{second.venv}/{INCLUDE}/library.h changed" in report()


def test_a_header_in_a_folder_that_was_empty_is_seen(here):
    Install(here, 1).compile("gcc", "a.c")
    second = Install(here, 2)
    write({"include/library.h": 'const char* library = "shadow";\n'}, second.venv)
    second.compile("gcc", "a.c")
    assert b"shadow" in second.object


@pytest.mark.parametrize("command", [["gcc", "a.c"], ["nvcc", "a.cu"]], ids=" ".join)
@pytest.mark.parametrize("folder", ["include", "lib/python3.11/site-packages/other"])
def test_other_headers_of_an_environment_keep_their_real_paths(here, command, folder):
    need(command[0])
    for number in (1, 2):
        install = Install(here, number, source=SOURCE + "#include <other.h>\n")
        write({f"{folder}/other.h": "const char* other = __FILE__;\n"}, install.venv)
        install.compile(*command, f"-I{install.venv}/{folder}")
        assert bytes(install.venv / folder / "other.h") in install.object
    assert "keep their real paths" in report()


def test_two_packages_with_the_same_paths_share_no_private_name(here):
    need("nvcc")
    names = set()
    for number in (1, 2):
        install = Install(here, number, source=SOURCE + f"int code = {number};\n")
        install.compile("nvcc", "a.cu")
        names.add(re.search(rb"_GLOBAL__N__[0-9a-f]{8}", install.object)[0])
    assert len(names) == 2


def test_the_host_compiler_quotes_its_source_line(here):
    need("nvcc")
    line = "int less(int a, unsigned b) { return a < b; }"
    install = Install(here, 1, line + "\n")
    messages = install.compile("nvcc", "-Xcompiler=-Wsign-compare", install.package / "a.cu").stderr
    assert f"{install.package}/a.cu:1:" in messages and f"1 | {line}" in messages


def test_exact_paths(here):
    for number in (1, 2):
        install = Install(here, number)
        install.compile("--exact-paths", "gcc", install.package / "a.c")
        assert bytes(install.package / "a.c") in install.object
        assert b"__cubake__" not in install.object


def test_a_path_in_a_macro_stays_real(here):
    for number in (1, 2):
        install = Install(here, number, source="const char* data = DATA;\n")
        install.compile("gcc", f'-DDATA="{install.venv}/data"', "a.c")
        assert bytes(install.venv / "data") in install.object


def test_a_source_that_names_one_environment_keeps_reading_it(here):
    source = f'#include "{here}/venv1/{INCLUDE}/library.h"\n'
    first, second = Install(here, 1, source), Install(here, 2, source)
    first.compile("gcc", "a.c")
    write({f"{INCLUDE}/library.h": LIBRARY.replace("1", "2")}, first.venv)
    second.compile("gcc", "a.c")
    assert b"version 2" in second.object


def test_a_source_that_includes_itself_builds(here):
    install = Install(
        here, 1, "#ifndef X\n#define X\n#include __FILE__\n#else\nint inner;\n#endif\n"
    )
    install.compile("gcc", install.package / "a.c")
    assert b"inner" in install.object


def test_one_sdist_is_compiled_once_for_pip_and_uv_in_three_environments(here):
    need("uv")
    need_module("pip")
    need_module("setuptools")
    write(
        {
            "PKG-INFO": "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
            "setup.py": "import os, sysconfig, setuptools\n"
            "include = os.path.join(sysconfig.get_path('purelib'), 'torch/include')\n"
            "demo = setuptools.Extension('demo', [os.path.abspath('a.c')], [include], "
            "extra_compile_args=['-g'])\n"
            "setuptools.setup(name='demo', version='1', ext_modules=[demo])\n",
            "a.c": SOURCE,
        },
        "demo-1",
    )
    with tarfile.open("demo-1.tar.gz", "w:gz") as sdist:
        sdist.add("demo-1")
    shutil.rmtree("demo-1")

    hits = []
    options = ["--no-build-isolation", "--no-index", "--no-cache-dir"]
    for number, (tool, what) in enumerate(
        [("pip", ["demo-1.tar.gz"]), ("uv", ["demo-1.tar.gz"]), ("pip", ["-f.", "demo"])]
    ):
        venv = here / f"venv{number}"
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        (packages,) = venv.glob("lib/*/site-packages")
        tools = "\n".join(path for path in sys.path if Path(path).name.endswith("-packages"))
        write({"torch/include/library.h": LIBRARY, "tools.pth": tools}, packages)
        python = venv / "bin/python"
        install = [python, "-m", "pip"] if tool == "pip" else ["uv", "pip"]
        env = {"VIRTUAL_ENV": venv, "PATH": f"{venv / 'bin'}:{os.environ['PATH']}"}
        hits.append(is_hit(cubake(*install, "install", *options, *what, env=env)))
        assert list(packages.glob("demo*.so"))
    assert hits == [False, True, True]
