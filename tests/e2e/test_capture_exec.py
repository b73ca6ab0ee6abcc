"""Compiles are noticed however they are started, and other programs are left as they are."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from capture_helpers import PYTHON, Compilers, c_sources, compiles, launch
from helpers import BUILD, CUBAKE, need, run, wait_until, write, write_compiler

HELPERS = BUILD / "libexec" / "cubake"

CALLER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define WAY(name, call) if (!strcmp(argv[1], #name)) return call
#define ARGS "cc", "-c", "a.c", (char*)0
static int end(int error) { int status; return error || wait(&status) < 0 || status; }
int main(int argc, char** argv) {
  char *cc = argv[2], *args[] = {ARGS}, *env[] = {"PATH=/missing:/usr/bin:/bin", 0};
  pid_t pid;
  environ = env;
  WAY(execve, execve(cc, args, env));
  WAY(execv, execv(cc, args));
  WAY(execvp, execvp("cc", args));
  WAY(execvpe, execvpe("cc", args, env));
  WAY(execl, execl(cc, ARGS));
  WAY(execlp, execlp("cc", ARGS));
  WAY(execle, execle(cc, ARGS, env));
  WAY(fexecve, fexecve(open(cc, O_RDONLY), args, env));
  WAY(posix_spawn, end(posix_spawn(&pid, cc, 0, 0, args, env)));
  WAY(posix_spawnp, end(posix_spawnp(&pid, "cc", 0, 0, args, env)));
  WAY(system, system("cc -c 'a.c'") != 0);
  WAY(popen, pclose(popen("cc -c \"a.c\"", "r")) != 0);
  if (strcmp(argv[1], "vfork")) return 1;
  if (vfork() == 0) _exit(execv(cc, args));
  return end(0);
}
"""


@pytest.fixture(autouse=True)
def source(here):
    write(c_sources("a.c"))


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    path = tmp_path_factory.mktemp("caller") / "caller"
    run("cc", "-x", "c", "-", "-o", path, input=CALLER)
    return path


@pytest.mark.parametrize("way", [*re.findall(r"  WAY\((\w+)", CALLER), "vfork"])
def test_every_way_to_start_a_compiler_with_a_scrubbed_environment(caller, way):
    assert compiles(launch(caller, way, shutil.which("cc"))) == 1
    assert Path("a.o").exists()


def test_python_searches_path_past_misses_and_folders(here):
    (here / "decoy" / "cc").mkdir(parents=True)
    code = "import subprocess; subprocess.run(['cc', '-c', 'a.c'], check=True)"
    path = f"/missing:{here}/decoy:{os.environ['PATH']}"
    assert compiles(launch(PYTHON, "-c", code, env={"PATH": path})) == 1


def test_a_missing_compiler_fails_as_it_would_have():
    result = launch(
        PYTHON, "-c", "import os; os.execv('/missing/gcc', ['gcc', 'a.c'])", check=False
    )
    assert "FileNotFoundError" in result.stderr


def test_probes_run_as_they_are():
    line = "cc --version && cc -dumpversion && cc -E a.c && cc -MM a.c && cc -print-search-dirs"
    result = launch("sh", "-c", line)
    assert (result.stdout, compiles(result)) == (run("sh", "-c", line).stdout, 0)


@pytest.mark.parametrize("arguments", ["--version", "-c a.c", "-c -x c - -o a.o </dev/null"])
def test_a_compiler_gets_the_users_environment(here, arguments):
    write_compiler("gcc", f'#!/bin/sh\nenv > {here}/seen\nexec cc "$@"\n')
    own = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verbosity=0", "PYTHONPATH": "/a"}
    launch(PYTHON, "-c", f"import os; os.system('./gcc {arguments}')", env=own)
    seen = dict(line.partition("=")[::2] for line in Path("seen").read_text().splitlines())
    for library in ("pages", "watch"):
        seen["LD_PRELOAD"] = seen["LD_PRELOAD"].removeprefix(f"{HELPERS}/libcubake-{library}.so:")
    assert {name: seen[name] for name in own} == own
    assert not [name for name in seen if name.startswith("_CUBAKE")]


def test_the_users_own_preload_stays_loaded():
    run("cc", "-shared", "-fPIC", "a.c", "-o", "own.so")
    result = launch("sh", "-c", "cat /proc/self/maps", env={"LD_PRELOAD": "./own.so"})
    assert "own.so" in result.stdout


def test_a_program_built_with_address_sanitizer_runs():
    run("gcc", "-fsanitize=address", "-x", "c", "-", "-o", "asan", input="int main() { return 7; }")
    result = launch("env", "-i", "ASAN_OPTIONS=detect_leaks=0", "./asan", check=False)
    assert result.returncode == 7, result.stderr


def test_diagnostics_status_and_standard_input_are_the_compilers():
    write({"bad.c": "int broken = ;\n"})
    line = "cc -c bad.c 2>&1; echo $?; cc -c -x c - -o in.o < a.c; nm in.o"
    assert launch("sh", "-c", line).stdout == run("sh", "-c", line).stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_compiler_that_the_client_runs_ends_with_it(number):
    write(
        {"gcc": '#!/bin/sh\n[ "$1" = -c ] || exec cc "$@"\necho $$ >p; mv p pid; exec sleep 99\n'}
    )
    line = "./gcc -c -x c - & echo $! >c; mv c client; wait $!; echo $?; read line"
    with subprocess.Popen(
        [CUBAKE, "sh", "-c", line], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as build:
        wait_until(lambda: Path("pid").exists() and Path("client").exists())
        os.kill(int(Path("client").read_text()), number)
        assert int(build.stdout.readline()) == 128 + number
        program = Path("/proc", Path("pid").read_text().strip(), "exe")
        wait_until(lambda: not program.exists())


@pytest.mark.parametrize("line", ["ccache cc", "sccache cc", "ccache a=b cc", "cc", "links/cc"])
def test_a_compiler_cache_is_left_out(here, line):
    tools = Compilers(here / "tools")
    write(dict.fromkeys(["ccache", "sccache"], "#!/bin/sh\nexit 9\n"), "caches")
    (here / "links").mkdir()
    (here / "links" / "cc").symlink_to("../caches/ccache")
    path = f"{here}/links:{here}/caches:{tools.folder}:{os.environ['PATH']}"
    assert compiles(launch("sh", "-c", f"{line} -c a.c", env={"PATH": path})) == 1
    assert tools.take_log() == ["a.c"]


def test_a_nested_launch_joins_its_parent():
    assert compiles(launch("sh", "-c", "cubake cc -c a.c && cubake sh -c 'cc -c a.c'")) == 2


def test_a_launch_leaves_nothing_behind(here):
    folders = {name: here / name for name in ("HOME", "TMPDIR", "XDG_RUNTIME_DIR")}
    for folder in folders.values():
        folder.mkdir()
    launch(PYTHON, "-c", "import os; os.system('cc -c a.c')", env=folders)
    assert {path.name for path in here.rglob("*")} == {*folders, "a.c", "a.o"}


@pytest.mark.parametrize("temporary", ["tmp", "t m:p"])
def test_an_installation_under_a_path_with_a_space_and_a_colon(here, temporary):
    prefix = here / "my tools:1"
    shutil.copytree(HELPERS, prefix / "libexec" / "cubake")
    (prefix / "bin").mkdir()
    shutil.copy(CUBAKE, prefix / "bin")
    (here / temporary).mkdir()
    code = "import cubake_hook, os; os.system('cc -c a.c')"
    env = dict.fromkeys(["TMPDIR", "XDG_RUNTIME_DIR"], here / temporary)
    result = run(prefix / "bin" / "cubake", "--summary", "s.json", PYTHON, "-c", code, env=env)
    assert re.search(r'"total": ?1\b', Path("s.json").read_text())
    assert "preloaded" not in result.stderr


def test_the_library_needs_only_an_old_glibc():
    need("objdump")
    text = run("objdump", "-p", HELPERS / "libcubake-capture.so").stdout
    assert set(re.findall(r"NEEDED\s+(\S+)", text)) <= {"libc.so.6", "libdl.so.2"} | set(
        re.findall(r"ld-linux\S+", text)
    )
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", text)) <= 17


@pytest.mark.parametrize("own", [False, True])
def test_python_sees_its_own_paths_and_sitecustomize(here, own):
    write({"site/sitecustomize.py": "print('own')\n"})
    code = "import os, sys; print(sys.path, os.environ.get('PYTHONPATH'))"
    command = ["env", "-i", *([f"PYTHONPATH={here}/site"] if own else []), PYTHON, "-c"]
    assert launch(*command, code).stdout == run(*command, code).stdout
    launch(*command, "import cubake_hook")


def test_the_hook_imports_next_to_nothing():
    code = "import sys; print(*sys.modules)"
    added = set(launch(PYTHON, "-c", code).stdout.split()) - set(
        run(PYTHON, "-c", code).stdout.split()
    )
    assert "cubake_hook" in added
    assert added <= {"sitecustomize", "__future__", "cubake_hook", "cubake_hook.failures"}


def test_ldd_lists_what_it_lists_without_cubake():
    assert "cubake" not in launch("sh", "-c", "ldd /bin/sh").stdout
