"""cubake's own arguments, variables and configuration file."""

import os
import signal
from pathlib import Path

import pytest

from helpers import CUBAKE, run, write

pytestmark = pytest.mark.usefixtures("here")


def configure(content):
    path = Path(os.environ["XDG_CONFIG_HOME"], "cubake", "cubake.toml")
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


def assert_refused(result, *words):
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words), line
    assert not Path("ran").exists()


def test_status_and_streams_are_the_commands():
    result = run(CUBAKE, "sh", "-c", "cat; exit 7", input="in\n", check=False)
    assert (result.returncode, result.stdout) == (7, "in\n")
    assert run(CUBAKE, "sh", "-c", "kill -TERM $$", check=False).returncode == -signal.SIGTERM


def test_a_command_that_cannot_run_has_the_shells_status():
    write({"text": "not a program"})
    for command, status in (("no-such-command", 127), ("./text", 126)):
        result = run(CUBAKE, command, check=False)
        assert result.returncode == status
        assert command in result.stderr


def test_two_dashes_run_a_command_with_a_reserved_name(here):
    write({"report": "#!/bin/sh\necho mine $1\n"})
    result = run(CUBAKE, "--", "report", "--json", env={"PATH": f"{here}:{os.environ['PATH']}"})
    assert result.stdout == "mine --json\n"


@pytest.mark.parametrize(
    "options", [["--nonsense"], ["-j", "0"], ["-j", "many"], ["--memory", "5Q"], ["--memory", ""]]
)
def test_a_bad_option_gets_one_line_that_names_it(options):
    assert_refused(run(CUBAKE, *options, "touch", "ran", check=False), *options)


def test_a_bad_variable_gets_one_line_that_names_it():
    result = run(CUBAKE, "touch", "ran", env={"CUBAKE_MEMORY": "lots\n\x1b[2J"}, check=False)
    assert_refused(result, "CUBAKE_MEMORY", "lots")
    assert "\x1b" not in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"jbos = 2", "jbos"),
        (b"memory = 'x'", "memory"),
        (b"\njobs = = 2", "2"),
        (b"arch = '8.66x'", "arch is '8.66x', but should be a list of GPUs"),
        (b"[=]", ":1: not TOML"),
        (b"jobs = [}", ":1: not TOML"),
        (b"a." * 400_000 + b"a = 1", "more than 1000 dots"),
        (b"\n[" + b"a." * 400_000 + b"a]", ":2: more than 1000 dots"),
        (b"arch = " + b"{a=" * 100_000, "depth of 8"),
        (b"a" * 900_000 + b" = 1", "longer than 64 bytes"),
        (b"arch = '" + b"a" * 900_000 + b"'", "longer than 4096 bytes"),
        (b"#" * 2_000_000, "at most 1 MB"),
        ("jobs = 2".encode("utf-16"), "UTF-8"),
        ("jobs = 2".encode("utf-16-le"), "UTF-8"),
        ("# f\xfcr mich".encode("latin-1"), "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_a_bad_configuration_gets_one_line_that_names_it(content, cause):
    configure(content)
    assert_refused(run(CUBAKE, "touch", "ran", check=False), "cubake.toml", cause)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_configuration_reads_as_people_save_it(encoding, here):
    configure(f"# mine\r\n  Cache_Dir = '{here}/kept'  \r\n".encode(encoding))
    assert run(CUBAKE, "printenv", "CUBAKE_CACHE_DIR").stdout == f"{here}/kept\n"


@pytest.mark.parametrize("start", ["#!/bin/sh\n", ""])
def test_a_script_knows_itself_by_the_path_that_was_typed(here, start):
    (here / "build.sh").write_text(start + 'echo "$0"\n')
    (here / "build.sh").chmod(0o755)
    assert run(CUBAKE, "./build.sh").stdout == "./build.sh\n"
