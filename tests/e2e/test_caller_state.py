"""A compiler gets what its caller would have handed down, and leaves what it would have left."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import CUBAKE, cubake, need, run, wait_until, write, write_compiler


@pytest.fixture(autouse=True)
def source(here):
    write({"a.c": "int a;"})


PROBE = """#!/bin/sh
case "$*" in *-c*)
  { ulimit -a; umask; nice; taskset -cp $$ | cut -d: -f2; } >&2 2>/dev/null
esac
exec cc "$@"
"""


@pytest.mark.parametrize(
    "prefix",
    ["umask 077;", "ulimit -s 16384;", "ulimit -Sn 900;", "nice", "taskset 1"],
)
def test_a_compiler_sees_its_callers_state(prefix):
    need("taskset")
    write_compiler("gcc", PROBE)
    line = f"./gcc -c a.c 2>/dev/null; {prefix} ./gcc -c a.c"
    # With this many jobs, the engine raises its own limit on open files.
    low = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))}
    got = cubake("-q", "-j40", "--no-cache", "sh", "-c", line, **low)
    assert got.stderr == run("sh", "-c", line, **low).stderr != ""


def test_steps_do_not_get_the_engines_limit_on_open_files():
    write_compiler("gcc", '#!/bin/sh\nulimit -Sn >&2\nexec cc "$@"\n')
    result = run("sh", "-c", f"ulimit -Sn 256; {CUBAKE} -j40 ./gcc -c a.c")
    assert result.stderr == "256\n"


def test_raised_soft_limits_keep_the_cache():
    line = "ulimit -Sn $(ulimit -Hn); ulimit -Ss 16384; cc -c a.c"
    cubake("cc", "-c", "a.c")
    assert cubake("sh", "-c", line).summary["commands"]["cached"] == 1


@pytest.mark.parametrize("line", ["cubake sh -c '{}; cc -c a.c'", "{}; cubake cc -c a.c"])
def test_the_cache_does_not_hide_a_limit(line):
    cubake("cc", "-c", "a.c")
    assert run("sh", "-c", line.format("ulimit -v 20000"), check=False).returncode != 0


def test_a_compile_that_needs_its_callers_larger_stack_gets_it():
    write_compiler("gcc", '#!/bin/sh\n[ $(ulimit -Ss) = 20000 ] && exec cc "$@"\n')
    cubake("sh", "-c", "ulimit -Ss 20000; ./gcc -c a.c")
    assert Path("a.o").exists()
    assert cubake("./gcc", "-c", "a.c", check=False).returncode != 0


def test_a_link_keeps_the_jobserver():
    need("make", "gcc")
    write({f"{name}.c": f"int {name}(int x) {{ return x; }}" for name in "abc"})
    write({"Makefile": "l.so:\n\t+gcc -shared -flto -flto-partition=max a.o b.o c.o -o l.so\n"})
    run("gcc", "-flto", "-fPIC", "-c", "a.c", "b.c", "c.c")
    assert cubake("-q", "make", "-s", "-j2").stderr == ""


SOURCES = {
    "good": "int a;",
    "syntax": "int a = ;",
    "include": '#include "missing.h"',
    "assembly": 'asm("nonsense");',
}


@pytest.mark.parametrize(
    ("compiler", "kind"),
    [(compiler, kind) for compiler in ("gcc", "clang") for kind in SOURCES]
    + [("nvcc", "syntax"), ("nvcc", "include")],
)
def test_old_outputs_have_their_plain_fate(compiler, kind):
    need(compiler)
    source = "a.cu" if compiler == "nvcc" else "a.c"
    write({source: SOURCES[kind]})

    def fate(*prefix):
        for name, text in (("a.o", "" if kind == "good" else "old"), ("a.d", "old")):
            for path in (Path(name), Path(name + ".link")):
                path.unlink(missing_ok=True)
            write({name: text})
            os.chmod(name, 0o600)
            os.link(name, name + ".link")
        status = run(*prefix, compiler, "-MD", "-c", source, "-o", "a.o", check=False).returncode
        files = sorted(Path().glob("a.[od]*"))
        return status, [(path, path.stat().st_mode, path.read_bytes()) for path in files]

    assert fate(CUBAKE) == fate()


def test_an_object_takes_on_the_group_of_its_folder():
    group = 12345 if os.getuid() == 0 else os.getgroups()[-1]
    os.chown(".", -1, group)
    os.chmod(".", 0o2755)
    cubake("cc", "-c", "a.c")
    assert os.stat("a.o").st_gid == group


@pytest.mark.parametrize("victim", ["group", "engine"])
def test_a_compiler_that_is_stopped_removes_its_temporary_files(here, victim):
    # Like a wrapper, the script ends at once, and gcc below it has to clean up.
    write({"tools/as": "#!/bin/sh\n[ -e started ] && exit; : > started; exec sleep 900\n"})
    write_compiler("gcc", f'#!/bin/sh\n{shutil.which("gcc")} -Btools "$@"\n')
    (here / "tmp").mkdir()
    with subprocess.Popen(
        [CUBAKE, "--no-shortcuts", "./gcc", "-c", "a.c"],
        env={**os.environ, "TMPDIR": str(here / "tmp")},
        start_new_session=True,
    ) as build:
        wait_until(Path("started").exists)
        assert list(here.glob("tmp/*.s"))
        if victim == "group":
            os.killpg(build.pid, signal.SIGTERM)
        else:
            engine = Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text().split()[0]
            os.kill(int(engine), signal.SIGKILL)
    assert os.listdir("tmp") == []


def test_a_compile_that_ignores_a_signal_outlives_it():
    wait = 'case "$*" in *-c*) : > started; until [ -e go ]; do sleep 0.05; done; esac'
    write_compiler("gcc", f'#!/bin/sh\n{wait}\nexec cc "$@"\n')
    code = (
        "import signal, os; signal.signal(signal.SIGHUP, signal.SIG_IGN);"
        "os.execv('gcc', ['./gcc', '-c', 'a.c'])"
    )
    with subprocess.Popen([CUBAKE, "-q", sys.executable, "-c", code]) as build:
        wait_until(Path("started").exists)
        build.send_signal(signal.SIGHUP)
        write({"go": ""})
    assert build.returncode == 0 and Path("a.o").exists()
