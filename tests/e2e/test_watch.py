"""`cubake watch` runs its command again when a file that the compiles read is saved."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import CUBAKE, run, wait_until, write

SCRIPT = "gcc -Ifirst -I../headers -c a.c && gcc a.o -o a && ./a >> ../results"
MAIN = '#include <stdio.h>\n#include <n.h>\nint main(void) { printf("%d\\n", N); }\n'


class Watcher:
    def __init__(self, *command):
        self.log = Path("../log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen([CUBAKE, "watch", *command], stderr=log)
        self.runs = 0

    def await_run(self):
        """Returns the line that ends it."""
        self.runs += 1
        wait_until(lambda: len(self.endings()) >= self.runs)
        return self.endings()[self.runs - 1]

    def endings(self):
        return [line for line in self.log.read_text().splitlines() if "; watching" in line]


@pytest.fixture
def watch(here, monkeypatch):
    write({"project/a.c": MAIN, "project/first/other.h": "", "headers/n.h": "#define N 1\n"})
    monkeypatch.chdir("project")
    watchers = []

    def start(*command):
        watchers.append(Watcher(*command))
        return watchers[-1]

    yield start
    for watcher in watchers:
        watcher.process.kill()
        watcher.process.wait()


def results():
    return Path("../results").read_text().split()


def test_each_way_of_saving_runs_the_command_once(watch):
    watcher = watch("sh", "-c", SCRIPT)
    assert "done" in watcher.await_run()

    write({"notes.txt": "No compile reads this.", "../new.h": "#define N 2\n"})
    os.replace("../new.h", "../headers/n.h")
    watcher.await_run()
    write({"a.c": '#include "late.h"\n' + MAIN.replace(", N)", ", N + LATE)")})
    assert "failed with status 1" in watcher.await_run()
    write({"first/late.h": "#define LATE 1\n"})
    assert "done" in watcher.await_run()

    watcher.process.send_signal(signal.SIGTERM)
    assert watcher.process.wait() == -signal.SIGTERM
    assert results() == ["1", "2", "3"]


def test_a_cache_hit_is_watched_too(watch):
    run(CUBAKE, "sh", "-c", SCRIPT)
    watcher = watch("sh", "-c", SCRIPT)
    watcher.await_run()
    write({"../headers/n.h": "#define N 2\n"})
    watcher.await_run()
    assert results() == ["1", "1", "2"]


def test_a_tree_that_is_up_to_date_is_watched_too(watch):
    write({"Makefile": f"a: a.c\n\t{SCRIPT}\n"})
    run("make")
    watcher = watch("make")
    watcher.await_run()
    write({"a.c": MAIN.replace(", N)", ", 7)")})
    watcher.await_run()
    assert results() == ["1", "7"]


def test_a_command_that_does_not_exist_is_named():
    result = run(CUBAKE, "watch", "no-such-program", check=False)
    assert result.returncode == 127 and "no-such-program: command not found" in result.stderr
