"""A build that has lost its engine goes on with the plain commands."""

import json
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from capture_helpers import c_sources, launch, meeting
from helpers import need, write


@pytest.fixture
def orphan(here):
    """Runs a shell line in the environment of a two-job launch that has ended."""
    need("ninja")
    entries = launch("env", "-0", jobs=2).stdout.rstrip("\0").split("\0")
    env = dict(entry.split("=", 1) for entry in entries)
    folder = here / "launch"
    folder.mkdir()
    env["_CUBAKE_FOLDER"] = str(folder)

    def run_line(line):
        result = subprocess.run(["sh", "-c", line], env=env, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return result.stdout

    write(c_sources("a.c"))
    return run_line


def test_ninja_runs_just_as_many_compilers_as_there_are_jobs(here, orphan):
    compiler = f"""#!/bin/sh
if mkdir one; then own=one; else mkdir two || exit 1; own=two; fi 2>/dev/null
{meeting(here / "met", 2)}
sleep 0.05; rmdir $own
"""
    edges = "".join(f"build {i}.o: cc\n" for i in range(8))
    write({"gcc": compiler, "build.ninja": "rule cc\n  command = ./gcc -c a.c\n" + edges})
    orphan("ninja -j8")
    assert len(list((here / "met").iterdir())) == 8


def test_sub_builds_do_not_wait_for_their_own_parents(here, orphan):
    write({"edge": f"#!/bin/sh{meeting(here / 'met', 2)}cc -c a.c -o $1\n"})
    write({"build.ninja": "rule e\n  command = ./edge $out\nbuild x.o: e\nbuild y.o: e\n"})
    orphan("ninja")
    assert Path("x.o").exists() and Path("y.o").exists()


@pytest.mark.parametrize("last_words", [b"", b"\x40\0\0\0half", b"\x02\0\0\0??"])
def test_the_engine_dies_before_it_has_replied(orphan, last_words):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("launch/engine.socket")
        listener.listen()
        listener.settimeout(60)
        requests = []

        def die():
            with listener.accept()[0] as connection:
                requests.append(connection.recv(1 << 20))
                connection.sendall(last_words)

        engine = threading.Thread(target=die)
        engine.start()
        orphan("cc -c a.c")
        engine.join()
    assert b"a.c" in requests[0]
    assert Path("a.o").exists()


def test_a_process_that_outlives_the_launch_hands_nothing_down(orphan):
    shutil.rmtree("launch")
    output = orphan("cc -c a.c && env")
    assert "_CUBAKE" not in output and "libcubake" not in output
    assert Path("a.o").exists()


def test_a_launch_under_one_that_has_no_engine_starts_its_own(orphan):
    orphan("cubake -q --summary summary.json sh -c 'cc -c a.c'")
    assert json.loads(Path("summary.json").read_text())["commands"]["total"] == 1
