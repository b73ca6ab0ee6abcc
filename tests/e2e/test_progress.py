"""Live progress: on a real terminal emulator (tmux), and in a log."""

import re
import subprocess
from pathlib import Path

import pytest

from helpers import BUILD, CUBAKE, cubake, need, run, wait_until, write

GCC = BUILD / "fakes" / "gcc"
STATUS = "0/1 steps, 1 running, memory"


class Terminal:
    """An interactive shell of 80 columns and 12 rows."""

    def __init__(self):
        self.tmux("new-session", "-d", "-x80", "-y12", "PS1='$ ' HISTFILE= exec bash --norc")
        self.wait_for("$")  # What is typed before the prompt is echoed twice.

    def tmux(self, *arguments):
        return run("tmux", "-f", "/dev/null", "-S", "tmux.socket", *arguments).stdout

    def type(self, line):
        self.tmux("send-keys", line, "Enter")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, text):
        wait_until(lambda: text in self.screen("-J"))

    def reserved_rows(self):
        height, last = self.tmux("display", "-p", "#{pane_height} #{scroll_region_lower}").split()
        return int(height) - 1 - int(last)


@pytest.fixture
def held(here):
    """`sh build.sh` compiles until the returned function is called."""
    write({"slow.c": f"log {here}/started x\nawait {here}/go 1\n"})
    write({"build.sh": f"{GCC} -c slow.c -o slow.o\n"})

    def release():
        write({here / "go": "\n"})

    yield release
    release()


@pytest.fixture
def terminal(held):
    need("tmux")
    terminal = Terminal()
    yield terminal
    terminal.tmux("kill-server")


def test_the_commands_output_scrolls_above_the_progress_and_none_is_lost(terminal, held):
    # Like pip: an unfinished line whose last character is rewritten.
    script = """seq 30; printf 'spinner a'; sh build.sh &
        until [ -e more ]; do sleep 0.05; done; printf '\\bb\\n'; seq 31 60; wait"""
    write({"noisy.sh": script})
    terminal.type("cubake sh noisy.sh")
    terminal.wait_for(STATUS)
    write({"more": ""})
    terminal.wait_for("60")
    rows = terminal.screen().splitlines()
    assert STATUS in rows[-2] and "slow.c" in rows[-1]

    held()
    terminal.wait_for("1 compile in")
    lines = terminal.screen("-S-").strip().splitlines()
    numbers = [str(number) for number in range(1, 61)]
    assert lines[1:62] == [*numbers[:30], "spinner b", *numbers[30:]]
    assert lines[62].startswith("cubake: 1 compile in")
    assert STATUS not in "".join(lines) and terminal.reserved_rows() == 0


def test_resizing(terminal):
    terminal.type("cubake sh build.sh")
    terminal.wait_for(STATUS)
    for columns, height, text in [(120, 20, "cubake [..."), (30, 8, "0/1, ")]:
        terminal.tmux("resize-window", f"-x{columns}", f"-y{height}")
        wait_until(lambda text=text: text in terminal.screen().splitlines()[-2])
        assert terminal.screen().count("0/1") == 1
        assert terminal.reserved_rows() == 2


def test_the_shell_gets_the_whole_screen_while_the_build_is_stopped(terminal):
    terminal.type("cubake sh build.sh")
    terminal.wait_for(STATUS)
    terminal.tmux("send-keys", "C-z")
    wait_until(lambda: terminal.reserved_rows() == 0 and STATUS not in terminal.screen())
    terminal.type("fg")
    terminal.wait_for(STATUS)
    terminal.tmux("send-keys", "C-c")
    wait_until(lambda: terminal.reserved_rows() == 0 and STATUS not in terminal.screen())


@pytest.mark.parametrize(
    "line, absent",
    [
        ("NO_COLOR=1 cubake sh timed.sh", [b"\x1b[1m", b"\x1b[2m", b"\x1b[32m"]),
        ("TERM=dumb cubake sh timed.sh", [b"\x1b7", b"\x1b[1m"]),
        ("cubake sh timed.sh & wait", [b"\x1b7"]),
        ("cubake sleep 1", [b"\x1b7", b"cubake:"]),
    ],
)
def test_what_is_not_drawn(terminal, here, line, absent):
    write({"timed.c": "sleep 1\n", "timed.sh": f"{GCC} -c timed.c -o timed.o\n", "raw": ""})
    terminal.tmux("pipe-pane", f"cat > {here}/raw")
    terminal.type(line + "; echo status=$?")
    wait_until(lambda: b"status=0" in Path("raw").read_bytes())
    assert [text for text in absent if text in Path("raw").read_bytes()] == []


def test_a_log_gets_plain_lines(held):
    with subprocess.Popen([CUBAKE, "sh", "build.sh"], stderr=subprocess.PIPE, text=True) as launch:
        line = launch.stderr.readline()
        held()
        assert "1 compile in" in launch.stderr.read()
    assert STATUS in line and "slow.c" in line
    assert "left" not in line  # Nothing has ended, so any figure would be a guess.
    assert "\x1b" not in line and "\r" not in line


@pytest.mark.parametrize("ending", ["", "fail"])
def test_a_bare_compiler_prints_only_its_own_words(here, ending):
    write({"a.c": f"say a.c:1: warning: w\n{ending}\n"})
    plain = run(GCC, "-c", "a.c", "-o", "a.o", check=False)
    assert cubake(GCC, "-c", "a.c", "-o", "a.o", check=False).stderr == plain.stderr != ""


def test_the_time_left_grows_while_a_step_outlasts_its_estimate(here, held):
    targets = " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in (80, 86, 89, 90))
    command = ["-j1", "sh", "-c", f"{GCC.with_name('nvcc')} {targets} -c k.cu"]
    write({"k.cu": "sleep 0\n"})
    cubake(*command)
    write({"k.cu": f"await {here}/go 1\n"})
    with open("log", "w") as log, subprocess.Popen([CUBAKE, *command], stderr=log):
        try:
            wait_until(lambda: Path("log").read_text().count("running") > 1)
        finally:
            held()
    # The second line comes after 12 s, and three targets have yet to take as long.
    assert re.search(r" (\d\ds|\d+m\d+s) to \w+ left", Path("log").read_text())
