"""Who can read the cache, what it holds of a command, and what clearing it leaves."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from cache_support import cache_folder, report
from helpers import BUILD, CUBAKE, ROOT, missing, need, run, toolkit_root, write

OWNER, OTHER, TEAM = 61001, 61002, 61003
COMPILE = ["gcc", "-c", "a.c", "-o", "a.o"]


@pytest.fixture(scope="module")
def installed():
    """A copy of the programs that any user can run."""
    need("setpriv")
    if os.geteuid() != 0:
        missing("root, to act as two other users,")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        (Path(folder) / "bin").mkdir()
        shutil.copy(CUBAKE, Path(folder, "bin"))
        shutil.copytree(BUILD / "libexec", Path(folder, "libexec"))
        yield Path(folder)


@pytest.fixture
def public(installed, monkeypatch):
    """A current folder that every user may write to."""
    folder = Path(tempfile.mkdtemp(dir=installed))
    folder.chmod(0o777)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "xdg"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    monkeypatch.setenv("PATH", f"{installed / 'bin'}:{os.defpath}")
    write({"a.c": "int a;\n"})
    return folder


def as_user(user, *argv, umask=0o022, **options):
    identity = [f"--reuid={user}", f"--regid={user}", f"--groups={TEAM}"]
    return run("setpriv", *identity, *argv, umask=umask, **options)


def readable_by_other(folder):
    return as_user(OTHER, "find", folder, "-type", "f", "-readable", check=False).stdout.split()


@pytest.mark.parametrize("user", [0, OWNER])
@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("is_old", [False, True])
def test_another_user_reads_nothing(public, user, is_named, is_old):
    folder = public / "named" if is_named else cache_folder()
    if is_old:
        others = shutil.ignore_patterns("cubake.toml", "library.record", "profile.json")
        shutil.copytree(ROOT / "tests/stored/1", folder, ignore=others)
        run("chmod", "-R", "a+rX", folder)
        run("chown", "-R", f"{user}:{user}", folder)
        assert readable_by_other(folder)
    as_user(user, "cubake", *(["--cache-dir", folder] if is_named else []), *COMPILE, umask=0)
    assert list(folder.glob("compiles-v*/??/*")) and not readable_by_other(folder)
    assert is_named or folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("mode", [0o2770, 0o770, 0o775, 0o3770, 0o1770, 0o2777], ids=oct)
@pytest.mark.parametrize("option", ["--cache-dir", "--remote-cache"])
def test_a_team_shares_a_folder_whatever_the_umask(public, mode, option):
    folder = public / "team"
    folder.mkdir()
    os.chown(folder, 0, TEAM)
    folder.chmod(mode)
    for user, cached in (OWNER, 0), (OTHER, 1):
        summary = f"summary-{user}.json"
        options = [option, folder, "--summary", summary]
        own = {"XDG_CACHE_HOME": public / str(user)}
        result = as_user(user, "cubake", *options, *COMPILE, umask=0o077, env=own)
        assert "warning" not in result.stderr
        assert json.loads(Path(summary).read_text())["commands"]["cached"] == cached
        Path("a.o").unlink()
    if option == "--cache-dir":
        for user in OWNER, OTHER:
            record = json.loads(as_user(user, "cubake", option, folder, "report", "--json").stdout)
            assert record["commands"][0]["outcome"] == ("built" if user == OWNER else "cached")
        assert not [path for path in folder.rglob("*") if path.stat().st_mode & 0o007]
        if mode & stat.S_ISVTX:
            write({"second.c": "int second;"})
            as_user(OTHER, "cubake", option, folder, "gcc", "-c", "second.c")
            assert "second.c" in (folder / "history").read_text()


@pytest.mark.parametrize("umask", [0o000, 0o002, 0o007], ids=oct)
def test_no_umask_shares_a_folder(public, umask):
    as_user(OWNER, "mkdir", "made", umask=umask)
    for folder in public / "made", public / "new/below":
        as_user(OWNER, "cubake", "--cache-dir", folder, *COMPILE, umask=umask)
        assert list(folder.glob("compiles-v*/??/*"))
        assert not [path for path in folder.rglob("*") if path.stat().st_mode & 0o077]
    assert not (public / "new").stat().st_mode & 0o022


@pytest.mark.parametrize("mode", [0o770, 0o2777], ids=oct)
def test_somebody_outside_the_team_shares_nothing(public, mode):
    folder = public / "team"
    folder.mkdir()
    os.chown(folder, OWNER, TEAM + 1)
    folder.chmod(mode)
    as_user(OWNER, "cubake", "--cache-dir", folder, *COMPILE, umask=0)
    assert list(folder.glob("compiles-v*/??/*"))
    assert not [path for path in folder.rglob("*") if path.stat().st_mode & 0o077]


def test_what_a_stranger_put_into_an_open_folder_is_not_used(public):
    folder = public / "like-tmp"
    folder.mkdir()
    folder.chmod(0o1777)
    options = ["cubake", "--cache-dir", folder]
    as_user(OTHER, *options, *COMPILE)
    as_user(OTHER, "chmod", "-R", "a+rwX,g+s", folder / "compiles-v1")
    Path("a.o").unlink()
    before = set(folder.rglob("*"))
    result = as_user(OWNER, *options, *COMPILE, env={"TMPDIR": public})
    assert "compiles-v1 is another user's" in result.stderr and set(folder.rglob("*")) == before
    record = as_user(OWNER, *options, "report", "--json", env={"TMPDIR": public}).stdout
    assert json.loads(record)["commands"][0]["outcome"] == "built"


def test_a_team_mate_gets_no_hit_from_a_file_that_is_closed_to_them(public):
    folder = public / "team"
    run("install", "-d", "-m2770", f"-g{TEAM}", folder)
    write({"a.c": '#include "own.h"\n', "own.h": "int own;\n"})
    os.chown("own.h", OWNER, OWNER)
    os.chmod("own.h", 0o600)
    time.sleep(2.1)  # The digest of a younger file is not remembered.
    command = ["cubake", "--cache-dir", folder, *COMPILE]
    as_user(OWNER, *command)
    Path("a.o").unlink()
    assert "Permission denied" in as_user(OTHER, *command, check=False).stderr


SEPARABLE = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.18)
project(p CUDA)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_library(f STATIC f.cu)
add_executable(p p.cu)
target_link_libraries(p f)
""",
    "f.cu": "__device__ int f() { return 1; }\n",
    "p.cu": "__device__ int f();\n__global__ void k(int* p) { *p = f(); }\nint main() {}\n",
}


@pytest.fixture(scope="module")
def tools(installed):
    """A search path that has nvcc too."""
    return f"{installed}/bin:{toolkit_root()}/bin:{os.defpath}"


def test_a_second_user_builds_a_cmake_project_from_an_archive(public, tools):
    need("cmake", "make")
    for user, locale in (OWNER, "C"), (OTHER, "C.UTF-8"):
        home = public / f"home-{user}"
        write(SEPARABLE, home / "checkout")
        run("chown", "-R", f"{user}:{user}", home)
        env = {"HOME": home, "XDG_CACHE_HOME": home / "cache", "LC_ALL": locale, "PATH": tools}
        place = {"cwd": home / "checkout", "env": env}
        options = ["-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_CUDA_COMPILER_WORKS=1"]
        if user == OTHER:
            as_user(user, "cubake", "cache", "import", public / "archive", **place)
            # To examine the compiler again would take CMake longer than the build.
            [facts] = public.glob("*/checkout/out/CMakeFiles/[0-9]*")
            as_user(user, "mkdir", "-p", "out/CMakeFiles", **place)
            as_user(user, "cp", "-r", facts, "out/CMakeFiles", **place)
            options.append("-DCMAKE_PLATFORM_INFO_INITIALIZED=1")
            options += [f"-DCMAKE_{tool.upper()}={shutil.which(tool)}" for tool in ("ar", "ranlib")]
        as_user(user, "cmake", "-Bout", *options, **place)
        as_user(user, "cubake", "--base-dir=.", "cmake", "--build", "out", **place)
        if user == OWNER:
            as_user(user, "cubake", "cache", "export", "--last-build", public / "archive", **place)
            (public / "archive").chmod(0o644)

    record = json.loads(as_user(OTHER, "cubake", "report", "--json", **place).stdout)
    assert [one["outcome"] for one in record["commands"] if one["compile"]] == ["cached"] * 2
    [link] = [
        step
        for step in record["steps"]
        if record["commands"][step["command"]]["source"].endswith("cmake_device_link.o")
    ]
    assert link["outcome"] == "cached", link["note"]
    run(home / "checkout/out/p")


def test_a_cache_that_cannot_be_written_is_named(public):
    folder = public / "named"
    as_user(OWNER, "mkdir", folder, umask=0o002)
    options = ["cubake", "--cache-dir", folder]
    as_user(OWNER, *options, *COMPILE)
    assert not readable_by_other(folder)
    folder.chmod(0o777)
    result = as_user(OTHER, *options, *COMPILE[:-1], "other.o")
    assert "the cache did not keep this build's results" in result.stderr
    said = as_user(OTHER, *options, "doctor", check=False).stdout
    assert "cannot be written" in said
    repair = said.split("sudo ")[1].splitlines()[0]
    assert repair.replace(str(folder), "/srv/cubake") in (ROOT / "docs/teams.md").read_text()
    run("sh", "-c", repair.replace("GROUP", str(TEAM)))
    assert "1 from the cache" in as_user(OTHER, *options, "env", *COMPILE[:-1], "other.o").stderr
    assert str(folder / "last-build.json") not in readable_by_other(folder)


def all_that_is_stored():
    need("zstd")
    stored = b""
    for path in filter(Path.is_file, cache_folder().rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"cubake\n"):
            content = subprocess.check_output(["zstd", "-dcq"], input=content[48:])
        stored += content
    return stored


def test_no_value_of_a_flag_or_a_variable_is_stored():
    write({"a.c": "int a;\n", "bad.c": "int b = BY;\n"})
    for value in "sesame1", "sesame2":
        flags = [
            f"-DBY={value}",
            "-D",
            f"FOR={value}",
            f"-Wp,-DTO={value}",
            f"-frandom-seed={value}",
        ]
        run(CUBAKE, *COMPILE, *flags, env={"GCC_NOTE": value})
        assert b"-DBY=" in all_that_is_stored() and b"sesame" not in all_that_is_stored()
    assert "the value of -DBY changed" in report()

    failed = run(CUBAKE, "sh", "-c", "gcc -DBY=sesame3 -c bad.c", check=False)
    assert "to rerun it: " in failed.stderr and "gcc -DBY=sesame3 -c bad.c" in failed.stderr
    assert "undeclared" in report() and b"sesame" not in all_that_is_stored()


@pytest.mark.parametrize("is_readable", [False, True])
def test_clearing_what_another_user_stored_fails(public, is_readable):
    folder = public / "cache"
    run(CUBAKE, "--cache-dir", folder, *COMPILE)
    write({f"libraries/v1/m-{'0' * 24}/m.so": "old"}, folder)
    run("chmod", "-R", "go=rX" if is_readable else "go=", folder)
    result = as_user(OTHER, "cubake", "--cache-dir", folder, "cache", "clear", check=False)
    assert result.returncode == 1 and "removed    0 " in result.stdout
    for part in ["/compiles-v1", "/libraries/v1", "/last-build.json"] if is_readable else [""]:
        assert f"could not clear {folder}{part};" in result.stderr


def test_clearing_leaves_nothing(here, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(here))
    spare = here / f"cubake-spare-{os.geteuid()}"
    spare.mkdir(0o700)
    old = [
        f"libraries/v1/m-{'0' * 24}/lock",
        "libraries/v1/m-sources/main.cpp",
        f"headers-v1/{'0' * 64}/notes",
        "self-tests/dropping-v1/nvcc-13.0.1-torch-2.1.0-gcc-12-cicc",
        "compiles-v0/00/.cubake-abcdef",
        ".cubake-abcdef",
    ]
    write({"a.c": "int a;\n"})
    for folder in cache_folder(), spare:
        write(dict.fromkeys(old, "old"), folder)
        run(CUBAKE, "--cache-dir", folder, *COMPILE)
    run(CUBAKE, "cache", "clear")
    assert list(cache_folder().iterdir()) == [] and not spare.exists()
