"""A cached library is used while it is right, and no longer."""

import os
import random
import shutil
import sys
import time
import types
from pathlib import Path

import pytest

import cubake
from cubake._jit import files, record, settings
from cubake._jit.dependencies import parse_depfile
from helpers import CUBAKE, ROOT, run, write


def test_header_is_known_by_content(project, monkeypatch):
    monkeypatch.setattr(files, "_SETTLING_NS", 50_000_000)
    write({"a.c": project.plain("V", '#include "v.h"\n'), "v.h": "#define V 1"})
    time.sleep(0.1)
    assert project.value("a.c") == 1
    for name in ("a.c", "v.h"):
        os.utime(name, (1, 1))
    time.sleep(0.1)
    assert (project.value("a.c"), project.builds) == (1, 1)
    write({"v.h": "#define V 2"})  # The same inode, size and modification time.
    os.utime("v.h", (1, 1))
    assert project.value("a.c") == 2
    write({"v.h": "#define V 1"})
    assert (project.value("a.c"), project.builds) == (1, 2)


@pytest.mark.parametrize(
    ("include", "new"),
    [
        ("#include <sub/v.h>", "first/sub/v.h"),
        ('#include "sub/v.h"', "src/sub/v.h"),
        ("#define H <sub/v.h>\n#include H", "first/sub/v.h"),
        ("#include <stdint.h>\n#ifndef V\n#define V 1\n#endif", "second/features.h"),
        ("#if __has_include(<x.h>)\n#define V 2\n#else\n#define V 1\n#endif", "second/x.h"),
    ],
)
def test_new_header_that_shadows(project, include, new):
    write({"src/a.c": project.plain("V", include + "\n"), "second/sub/v.h": "#define V 1"})
    options = {"extra_include_paths": "first", "extra_cflags": f"-I {project.folder}/second"}
    assert project.value("src/a.c", **options) == 1
    write({"second/unrelated.h": "", "src/notes.txt": ""})
    assert (project.value("src/a.c", **options), project.builds) == (1, 1)
    write({new: "#include_next <features.h>\n#define V 2"})
    assert project.value("src/a.c", **options) == 2
    os.remove(new)
    assert project.value("src/a.c", **options) == 1


def test_header_edited_during_the_build(project, monkeypatch):
    edit = f'{shutil.which("gcc")} "$@"; cd {project.folder}; cmp -s new v.h || cp new v.h; exit'
    monkeypatch.setenv("CC", project.compiler("cc.sh", edit))
    source = project.plain("V", '#define H "v.h"\n#include H\n')
    write({"a.c": source, "v.h": "#define V 1", "new": "#define V 2"})
    assert project.value("a.c") == 2


def test_header_that_never_rests_is_built_but_not_kept(project, monkeypatch):
    monkeypatch.setenv("CC", project.compiler("cc.sh", f"echo >> {project.folder}/v.h"))
    write({"a.c": project.plain("V", '#include "v.h"\n'), "v.h": "#define V 1"})
    assert project.value("a.c") == 1
    assert not list((project.cache / "libraries").rglob("*.record"))


def test_another_compiler(project, monkeypatch):
    write({"a.c": project.plain("V", "#ifndef V\n#define V 0\n#endif\n")})
    assert project.value("a.c") == 0
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CUBAKE_NO_CACHE", "1")
    for value in (1, 2):
        project.compiler("bin/cc", f'set -- -DV={value} "$@"')
        assert project.value("a.c") == value


@pytest.fixture
def install_torch(project, monkeypatch):
    torch = types.ModuleType("torch")
    torch.ops = types.SimpleNamespace(load_library=lambda path: None)
    monkeypatch.setitem(sys.modules, "torch", torch)

    def install(folder, package):
        libraries = ("c10", "torch", "torch_cpu", "torch_python")
        write({f"lib/lib{name}.a": "!<arch>\n" for name in libraries}, f"{folder}/torch")
        write({"utils/cpp_extension.py": "", **package}, f"{folder}/torch")
        torch.__file__ = f"{project.folder}/{folder}/torch/__init__.py"

    return install


def test_another_torch(project, install_torch):
    write({"a.c": project.plain("V", "#include <c10/v.h>\n")})
    for folder, version, value in (("one", 1, 1), ("two", 1, 2), ("two", 2, 2), ("two", 2, 3)):
        install_torch(folder, {"version.py": str(version), "include/c10/v.h": f"#define V {value}"})
        assert project.value("a.c") == value
    assert project.builds == 4


def test_torchs_generated_headers_are_known_by_their_folder(project, install_torch, monkeypatch):
    monkeypatch.setattr(files, "_SETTLING_NS", 50_000_000)
    install_torch("site", {"version.py": "1", "include/ATen/ops/v.h": "#define V 1"})
    write({"a.c": project.plain("V", "#include <ATen/ops/v.h>\n")})
    assert project.value("a.c") == 1
    header, stat, asked = "site/torch/include/ATen/ops/v.h", os.stat, []
    monkeypatch.setattr(os, "stat", lambda p, **options: asked.append(p) or stat(p, **options))
    for value in (1, 2):
        os.remove(header)
        write({header: f"#define V {value}"})
        time.sleep(0.1)
        assert (project.value("a.c"), project.builds) == (value, value)
        asked.clear()
        assert project.value("a.c") == value
        assert b"a.c" in asked and b"v.h" not in asked


def test_another_cpu_matters_only_under_native(project, monkeypatch):
    write({"a.c": project.plain(1)})
    for builds in (2, 2, 3):
        if builds == 3:
            monkeypatch.setattr(record, "cpu_identity", lambda: "another")
        project.value("a.c")
        project.value("a.c", extra_cflags=["-mtune=native"])
        assert project.builds == builds


@pytest.mark.parametrize("pattern", ["*.so", "*.record"])
def test_damage_is_a_miss(project, pattern):
    write({"a.c": project.plain(1)})
    project.python("value('a.c')")
    [path] = (project.cache / "libraries").rglob(pattern)
    path.write_bytes(path.read_bytes()[:-9] + bytes(9 * [255]))
    assert (project.value("a.c"), project.builds) == (1, 1)


def test_image_without_compilers_uses_a_copied_cache(project, monkeypatch):
    write({"m.c": project.module("V", '#include "v.h"\n'), "v.h": "#define V 8"})
    project.python(f"cubake.load('{project.name}', 'm.c')")
    shutil.copytree(project.cache / "libraries", "copy/libraries")
    monkeypatch.setenv("CUBAKE_CACHE_DIR", str(project.folder / "copy"))
    monkeypatch.setenv("PATH", "/nowhere")
    assert (cubake.load(project.name, "m.c").value(), project.builds) == (8, 0)
    write({"v.h": "#define V 9"})
    with pytest.raises(cubake.BuildError, match="no C compiler"):
        cubake.load(project.name, "m.c")


def test_read_only_cache_serves_and_spills(project, monkeypatch):
    write({"a.c": project.plain(1), "b.c": project.plain(2)})
    project.python("value('a.c')")
    libraries = project.cache / "libraries"
    before = {path: path.read_bytes() for path in libraries.rglob("*.*")}
    access = os.access  # Permissions do not bind root.
    monkeypatch.setattr(os, "access", lambda p, m: access(p, m) and str(libraries) not in str(p))
    monkeypatch.setattr(files, "_SETTLING_NS", 0)
    for _ in range(2):
        assert (project.value("a.c"), project.value("b.c"), project.builds) == (1, 2, 1)
    assert {path: path.read_bytes() for path in libraries.rglob("*.*")} == before

    [spare] = Path(os.environ["TMPDIR"]).glob("cubake-spare-*")
    spare.chmod(0o777)
    with pytest.raises(cubake.BuildError, match="CUBAKE_CACHE_DIR"):
        project.value("b.c")


def test_size_is_bounded_and_a_library_in_use_survives(project, monkeypatch):
    monkeypatch.setenv("CUBAKE_CACHE_SIZE", "4M")
    modules = []
    for value in range(3):
        write({"m.c": project.module("big[0]", f"char big[600000] = {{{value}, 1}};\n")})
        modules.append(cubake.load(project.name, "m.c"))
    assert [os.path.exists(module.__file__) for module in modules] == [False, False, True]
    assert [module.value() for module in modules] == [0, 1, 2]


@pytest.mark.parametrize(
    "line",
    [
        'cache-dir = "/a b" # c',
        'Cache-Dir = "/a b"',
        "\ufeffcache_dir='/a b'\r",
        '  cache_dir = "/a\\u0020b"',
    ],
)
def test_cache_folder_from_the_configuration(line, monkeypatch):
    write({"cubake/cubake.toml": f"{line}\njobs = 2\n"}, os.environ["XDG_CONFIG_HOME"])
    assert settings.cache_folder() == "/a b"
    monkeypatch.setenv("CUBAKE_CACHE_DIR", "/c")
    assert settings.cache_folder() == "/c"


def test_a_configuration_in_utf_16():
    path = Path(os.environ["XDG_CONFIG_HOME"], "cubake/cubake.toml")
    path.parent.mkdir(parents=True)
    path.write_text('cache-dir = "/a b"\r\n', encoding="utf-16")
    assert settings.cache_folder() == "/a b"


def test_the_cache_size_of_the_launch_holds_inside_it():
    ask = "from cubake._jit import settings; print(settings.cache_size() >> 30)"
    command = [CUBAKE, "--cache-size", "200G", sys.executable, "-c", ask]
    assert run(*command, env={"PYTHONPATH": ROOT / "python"}).stdout == "200\n"


@pytest.mark.parametrize("value", ['["8.0", "9.0"]', "[ # both\r\n  8.0,\r\n  '9.0',\r\n]"])
def test_a_list_in_the_configuration(value):
    write({"cubake/cubake.toml": f"arch = {value}\njobs = 2\n"}, os.environ["XDG_CONFIG_HOME"])
    assert settings.setting("arch") == "8.0 9.0"


def test_depfiles_round_trip():
    generator = random.Random(1)
    for _ in range(500):
        paths = [
            "/" + "".join(generator.choices("ab #$é./", k=generator.randint(0, 8)))
            for _ in range(generator.randint(0, 5))
        ]
        words = [p.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#") + "h" for p in paths]
        text = generator.choice(["x.o:", "x.o :"]) + "".join(
            generator.choice([" ", " \\\n  ", " \\\r\n\t"]) + word for word in words
        )
        assert parse_depfile(text + "\n\nphony.h:\n") == [path + "h" for path in paths]
