"""Errors, signals and a dying engine: builds stop promptly, leave nothing and never hang."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from helpers import BUILD, CUBAKE, cubake, need, run, wait_until, write, write_compiler

GCC = BUILD / "fakes" / "gcc"
NVCC = BUILD / "fakes" / "nvcc"
FOR_EVER = "log started %p\nsleep 900\n"


@pytest.fixture(autouse=True)
def scratch(here, monkeypatch):
    need("ninja")
    (here / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(here / "scratch"))


def write_build(sources):
    rule = f"rule cc\n  command = {GCC} -c $in -o $out\n"
    edges = "".join(f"build {name}.o: cc {name}\n" for name in sources)
    write({**sources, "build.ninja": rule + edges})


def started():
    path = Path("started")
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def launch(*arguments):
    return subprocess.Popen(
        [CUBAKE, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def test_one_files_targets_compile_at_once():
    write({"k.cu": "log started %p\nawait started 3\n"})
    targets = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 86, 90)]
    cubake("-j3", NVCC, *targets, "-c", "k.cu", "-o", "k.o")
    assert len(set(started())) == 3


def test_the_first_error_cancels_what_a_plain_ninja_would_not_have_begun():
    sources = {"0.c": "await failed 1\nsleep 0.3", "1.c": "log failed now\nsay error: broken\nfail"}
    sources |= {"2.c": "await failed 1\nsleep 0.2"}
    sources |= {f"slow{i}.c": FOR_EVER + f"# {i}" for i in range(8)}
    rule = f"cxx = {GCC}\nrule cc\n  command = $cxx -c $in -o $out\n"
    edges = "".join(f"build {name}.o: cc {name}\n" for name in sources)
    write({**sources, "build.ninja": "ninja_required_version = 1.3\n" + rule + edges})
    result = cubake("-j11", "--memory", "64G", "ninja", "-j3", check=False, timeout=120)
    assert result.returncode == 1
    assert "error: broken" in "".join(result.stderr.splitlines()[-10:])
    assert sorted(path.name for path in Path().glob("*.o")) == ["0.c.o", "2.c.o"]
    assert not any(map(is_running, started()))


def test_keep_going_builds_the_rest():
    rest = {f"{i}.c": f"await failing 1\nsleep 0.2\n# {i}" for i in range(3)}
    write_build({"bad.c": "log failing now\nfail\n", **rest})
    assert cubake("-j4", "ninja", "-k", "0", check=False).returncode == 1
    assert len(list(Path().glob("*.o"))) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_output_or_scratch(number):
    write_build({f"{i}.c": FOR_EVER + f"# {i}" for i in range(4)})
    build = launch("-j2", "sh", "-c", "ninja; true")
    wait_until(lambda: len(started()) == 2)
    family = [child.pid for child in psutil.Process(build.pid).children(recursive=True)]
    # Ctrl-C goes to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(build.pid, number)
    build.communicate(timeout=120)
    assert build.returncode != 0
    wait_until(lambda: not any(map(is_running, family + started())))
    wait_until(lambda: not os.listdir("scratch"))
    assert not list(Path().glob("*.o"))


def test_an_interrupted_link_leaves_no_half_written_output():
    write({"a.o": ""})
    write_compiler("g++", "#!/bin/sh\necho half > lib.so; echo $$ > started; exec sleep 900\n")
    build = launch("./g++", "-shared", "a.o", "-o", "lib.so")
    wait_until(started)
    build.terminate()
    build.communicate(timeout=120)
    assert not Path("lib.so").exists()


def engine_of(build):
    (engine,) = (c for c in psutil.Process(build.pid).children() if c.name() == "cubake")
    return engine


def test_the_build_goes_on_plainly_when_the_engine_dies():
    write_build({f"{i}.c": f"log started %p\nawait go 1\n# {i}" for i in range(4)})
    build = launch("-j2", "ninja")
    wait_until(lambda: len(started()) == 2)
    engine_of(build).kill()
    wait_until(lambda: not any(map(is_running, started()[:2])))
    write({"go": "\n"})
    output, _ = build.communicate(timeout=120)
    assert build.returncode == 0, output
    assert "the engine stopped" in output
    assert len(list(Path().glob("*.o"))) == 4


@pytest.mark.parametrize("victim", ["ninja", "its parent", "the engine"])
def test_after_a_kill_the_queue_does_not_start_all_at_once(victim):
    write_build({f"{i}.c": f"log started %p\nawait go 1\n# {i}" for i in range(8)})
    build = launch("-j2", "sh", "-c", "echo $$ > shell; ninja >/dev/null 2>&1; true")
    wait_until(lambda: len(started()) == 2)
    shell = psutil.Process(int(Path("shell").read_text()))
    (ninja,) = shell.children()
    {"ninja": ninja, "its parent": shell, "the engine": engine_of(build)}[victim].kill()
    wait_until(lambda: not any(map(is_running, started()[:2])))
    time.sleep(1)
    at_once = sum(map(is_running, started()))
    write({"go": "\n"})
    build.communicate(timeout=120)
    wait_until(lambda: not is_running(ninja.pid))
    assert at_once <= 2
    assert len(list(Path().glob("*.o"))) == (0 if victim == "ninja" else 8)


@pytest.fixture
def engine_socket():
    write({"a.c": "", "wait.c": "log started %p\nawait go 1\n"})
    build = launch("sh", "-c", f"{GCC} -c wait.c -o wait.o && {GCC} -c a.c -o a.o")
    wait_until(started)
    (path,) = (path for path in Path("scratch").rglob("*") if path.is_socket())
    yield path
    write({"go": "\n"})
    output, _ = build.communicate(timeout=120)
    assert build.returncode == 0, output
    assert "the engine stopped" not in output


def test_nonsense_on_the_socket_does_no_harm(engine_socket):
    for nonsense in (b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 64, b"\x08\0\0\0" + b"\xee" * 8):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(60)
            client.connect(str(engine_socket))
            client.sendall(nonsense)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""


def test_only_the_launching_user_can_enter_the_engines_folder(engine_socket):
    assert run("stat", "-c", "%a", engine_socket.parent).stdout == "700\n"


def test_no_step_starts_while_the_build_is_suspended():
    write_build({f"{i}.c": f"log started %p\nawait go 1\n# {i}" for i in range(3)})
    build = launch("-j1", "ninja")
    wait_until(started)
    os.killpg(build.pid, signal.SIGSTOP)
    time.sleep(2)
    write({"go": "\n"})
    wait_until(lambda: not is_running(started()[0]))
    time.sleep(0.5)
    while_suspended = len(started())
    os.killpg(build.pid, signal.SIGCONT)
    build.communicate(timeout=120)
    assert (while_suspended, len(started()), build.returncode) == (1, 3, 0)


def test_a_worker_that_is_stuck_does_not_outlast_a_signal():
    write({"k.cu": ""})
    write_compiler("nvcc", "#!/bin/sh\necho $$ > started; exec sleep 900\n")
    build = launch("./nvcc", "-c", "k.cu")  # Its dry run never ends.
    wait_until(started)
    build.terminate()
    build.communicate(timeout=60)
    wait_until(lambda: not is_running(started()[0]))
    assert not os.listdir("scratch")
