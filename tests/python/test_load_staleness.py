"""A cached library is used while it is right, and no longer."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path

import pytest

import cubake
from helpers import BUILD, CUBAKE, ROOT, need, run, write

NOBODY = 65534


def test_header_is_known_by_content(project):
    write({"a.c": project.plain("V", '#include "v.h"\n'), "v.h": "#define V 1"})
    assert project.value("a.c") == 1
    for name in ("a.c", "v.h"):
        os.utime(name, (1, 1))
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


def test_a_relative_base_folder_starts_where_the_caller_is(project, monkeypatch):
    monkeypatch.setenv("CUBAKE_BASE_DIR", ".")
    write({"a.c": project.plain("sizeof __FILE__")})
    assert [project.value("a.c"), project.value("a.c")] == [len("./a.c") + 1] * 2
    assert project.builds == 1


def test_changes_behind_a_stamp(project):
    """Files that have rested are vouched for by their identity."""
    names = ("written", "shadowed", "relinked", "embedded", "archived")
    many = "".join(f"#if __has_include(<{i}.h>)\n#endif\n" for i in range(10))
    for name in names:
        write({f"{name}/one/v.h": "#define V 1", f"{name}/two/v.h": "#define V 2"})
        write({f"{name}/a.c": project.plain("V", many + "#include <v.h>\n")})
        os.symlink("one", f"{name}/link")
        os.mkdir(f"{name}/first")
    embed = f'__asm__("blob: .inc" "bin \\"{project.folder}/blob\\"");\nextern char blob;\n'
    hidden = "#pragma GCC visibility push(hidden)\n%s#pragma GCC visibility pop\n"
    write({"embedded/a.c": project.plain("blob", hidden % embed), "blob": "\1"})
    write({"archived/a.c": project.plain("dep()", "int dep(void);")})

    def archive(value):
        write({"dep.c": f"int dep(void) {{ return {value}; }}"})
        run("sh", "-c", "gcc -fPIC -c dep.c && ar rcs archived/libdep.a dep.o")

    def values():
        return [
            project.value(
                f"{name}/a.c",
                extra_cflags=[f"-isystem {project.folder}/{name}/{f}" for f in ("first", "link")],
                extra_ldflags=f"{project.folder}/archived/libdep.a" * (name == "archived"),
            )
            for name in names
        ]

    archive(1)
    time.sleep(2.1)
    assert (values(), values(), project.builds) == ([1] * 5, [1] * 5, 5)
    write({"written/one/v.h": "#define V 2", "shadowed/first/v.h": "#define V 2", "blob": "\2"})
    os.remove("relinked/link")
    os.symlink("two", "relinked/link")
    archive(2)
    assert values() == [2] * 5


def test_a_variable_that_a_specs_file_reads(project, monkeypatch):
    write({"a.c": project.plain("dep()", "int dep(void);")})
    write({"options": "*link:\n+ %:getenv(TMP /dep.o)\n"})
    for value in (1, 2):
        write({f"{value}/dep.c": f"int dep(void) {{ return {value}; }}"})
        run("gcc", "-fPIC", "-c", "dep.c", cwd=str(value))
    time.sleep(2.1)  # Then a stamp vouches for the files.
    for value, builds in ((1, 1), (1, 1), (2, 2)):
        monkeypatch.setenv("TMP", f"{project.folder}/{value}")
        flags = f"-specs={project.folder}/options"
        assert (project.value("a.c", extra_ldflags=flags), project.builds) == (value, builds)


def test_the_clock_is_never_served_unless_a_variable_fixes_it(project, monkeypatch):
    write({"a.c": project.plain("__DATE__[5] - '0'")})
    project.value("a.c")
    project.value("a.c")
    assert project.builds == 2
    for day, builds in ((1, 3), (1, 3), (2, 4)):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str((day - 1) * 86400))
        assert (project.value("a.c"), project.builds) == (day, builds)


@pytest.mark.parametrize("name", ["cc.sh", "bin/gcc"])
def test_what_a_wrapper_reads_is_not_missed(project, monkeypatch, name):
    monkeypatch.setenv("CC", project.compiler(name, f'set -- $(cat {project.folder}/flags) "$@"'))
    write({"a.c": project.plain("V")})
    for value in (1, 2):
        write({"flags": f"-DV={value}"})
        assert project.value("a.c") == value


@pytest.mark.parametrize("variable", ["CUBAKE_NO_CACHE", "CUBAKE_VERIFY"])
def test_settings_that_build_every_time(project, monkeypatch, variable):
    write({"a.c": project.plain(1)})
    project.value("a.c")
    monkeypatch.setenv(variable, "1")
    assert [project.value("a.c"), project.value("a.c"), project.builds] == [1, 1, 3]


def test_the_settings_of_a_launch_hold_inside_it(project):
    write({"a.c": project.plain(1)})
    code = """import cubake, logging; logging.basicConfig(level="INFO")
cubake.load("ext", "a.c", is_python_module=False)"""

    def builds(*options):
        return run(CUBAKE, *options, sys.executable, "-c", code).stderr.count("cubake: building")

    assert [builds(), builds(), builds("--no-cache")] == [1, 0, 1]
    for option in ("--exact-paths", "--no-shortcuts"):
        assert [builds(option), builds(option)] == [1, 0]


def test_the_cache_holds_no_value_of_a_flag_or_variable(project, monkeypatch):
    need("zstd")
    monkeypatch.setenv("GCC_LICENCE", "of-the-variable")
    write({"a.c": project.plain(1)})
    project.value("a.c", extra_cflags="-DX=of-the-flag")
    [record] = (project.cache / "libraries").rglob("*.record")
    body = subprocess.check_output(["zstd", "-d"], input=record.read_bytes()[48:])
    assert b"a.c" in body and b"of-the-" not in body


def test_header_that_never_rests_is_built_but_not_kept(project, monkeypatch):
    monkeypatch.setenv("CC", project.compiler("cc.sh", f"echo >> {project.folder}/v.h"))
    write({"a.c": project.plain("V", '#include "v.h"\n'), "v.h": "#define V 1"})
    assert project.value("a.c") == 1
    assert not list((project.cache / "libraries").rglob("*.record"))


def test_another_compiler(project, monkeypatch):
    write({"a.c": project.plain("V", "#ifndef V\n#define V 0\n#endif\n")})
    assert project.value("a.c") == 0
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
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


def test_another_processor_matters_only_under_native(project):
    need("unshare")
    write({"a.c": project.plain(1), "cpuinfo": "model : another\n"})
    elsewhere = ["unshare", "-rm", "sh", "-c", 'mount --bind cpuinfo /proc/cpuinfo && "$@"', "-"]
    if run(*elsewhere, "true", check=False).returncode:
        pytest.skip("no mount namespaces")
    for flags, is_served in (("-O1", True), ("-mtune=native", False)):
        project.value("a.c", extra_cflags=flags)
        code = f"""import cubake, os; os.environ["CC"] = "absent"
cubake.load("{project.name}", "a.c", extra_cflags="{flags}", is_python_module=False)"""
        result = run(*elsewhere, sys.executable, "-c", code, check=False)
        assert (result.returncode == 0) == is_served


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
    monkeypatch.setenv("PATH", str(BUILD / "bin"))
    assert (cubake.load(project.name, "m.c").value(), project.builds) == (8, 0)
    write({"v.h": "#define V 9"})
    with pytest.raises(cubake.BuildError, match="no C compiler"):
        cubake.load(project.name, "m.c")


def test_a_cache_that_root_filled_serves_another_user(monkeypatch):
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    need("gcc", "g++", "ninja")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        for part in (BUILD / "libexec", ROOT / "python/cubake"):
            shutil.copytree(part, part.name)
        write({"bin/.keep": "", "tmp/.keep": "", "a.c": "int a;", "b.c": "int b;"})
        shutil.copy(CUBAKE, "bin")
        os.chmod("tmp", 0o1777)
        monkeypatch.setenv("CUBAKE_CACHE_DIR", f"{folder}/cache")
        monkeypatch.setenv("TMPDIR", f"{folder}/tmp")

        def load(source, user=0, **env):
            code = f"""import cubake, ctypes, logging, os, sys; from cubake._jit import log
logging.basicConfig(level="INFO"); os.setgid({user}); os.setuid({user})
sys.base_prefix = "{folder}"  # The real one may be root's alone.
cubake.load("m", "{source}", cpp_sources="int f; // unpublished", with_torch=False,
            is_python_module=False)"""
            return run(sys.executable, "-c", code, env=env, check=False).stderr

        assert "building m" in load("a.c")
        files = {path: path.read_bytes() for path in Path("cache").rglob("*") if path.is_file()}
        open_to_all = [text for path, text in files.items() if path.stat().st_mode & 0o004]
        assert not any(b"unpublished" in text for text in open_to_all)
        assert load("a.c", NOBODY, PATH="/nowhere", TMPDIR="/nowhere") == ""
        assert load("a.c", NOBODY) == ""
        assert "Error" not in load("b.c", NOBODY)
        assert load("b.c", NOBODY) == ""
        assert {path for path in Path("cache").rglob("*") if path.is_file()} == set(files)

        os.chmod(f"tmp/cubake-spare-{NOBODY}", 0o777)
        assert "set CUBAKE_CACHE_DIR" in load("b.c", NOBODY)


def test_size_is_bounded_and_a_library_in_use_survives(project, monkeypatch):
    monkeypatch.setenv("CUBAKE_CACHE_SIZE", "4M")
    modules = []
    for value in range(3):
        write({"m.c": project.module("big[0]", f"char big[600000] = {{{value}, 1}};\n")})
        modules.append(cubake.load(project.name, "m.c"))
    assert [os.path.exists(module.__file__) for module in modules] == [False, False, True]
    assert [module.value() for module in modules] == [0, 1, 2]


def test_relative_settings_start_where_python_runs(project, monkeypatch):
    for name, value in (("CACHE_DIR", "cache"), ("SUMMARY", "summary.json"), ("ARCH", "native")):
        monkeypatch.setenv(f"CUBAKE_{name}", value)
    write({"a.c": project.plain(1)})
    assert [project.value("a.c"), project.value("a.c"), project.builds] == [1, 1, 1]
    assert project.summary()["commands"]["total"] == 1
    assert list(Path("cache").rglob("compiles-*")) == list(Path("cache").glob("compiles-*"))


def test_the_configuration_is_read_as_cubake_reads_it(project):
    configuration = Path(os.environ["XDG_CONFIG_HOME"], "cubake/cubake.toml")
    write({configuration: f"cache-dir = '''{project.folder}/chosen'''", "a.c": project.plain(1)})
    assert project.value("a.c") == 1
    assert len(list(Path("chosen").rglob("*.so"))) == 1
    write({configuration: "jobs = 'many'"})
    with pytest.raises(cubake.BuildError, match=r"cubake\.toml: jobs"):
        project.value("a.c")
