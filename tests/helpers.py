"""What tests of the real program share."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUBAKE_BUILD", ROOT / "build")).resolve()
CUBAKE = str(BUILD / "bin" / "cubake")


def missing(what):
    """Skips the test, or fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)


def need_module(name):
    if not importlib.util.find_spec(name):
        missing(f"the Python module {name}")


def toolkit_root():
    """Asks nvcc, since the one on PATH may be a script that lies elsewhere."""
    need("nvcc")
    return Path(re.search(r"TOP=(.*)", run("nvcc", "--dryrun", "x.cu").stderr)[1]).resolve()


def write(files, folder="."):
    """Writes {name: text}; a text that starts with `#!` becomes a program."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)


def write_compiler(path, script):
    """Makes a program that runs `script`, and that cubake takes for a real compiler."""
    write({f"{path}.script": script})
    shutil.copy(BUILD / "fakes/gcc", path)


def run(*argv, env=None, check=True, **options):
    """Runs a command with `env` added to the environment, and collects its output as text."""
    result = subprocess.run(
        [str(word) for word in argv],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def cubake(*arguments, **options):
    """Like `run`, under cubake. The result also has the `--summary`, as `summary`."""
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, "summary.json")
        result = run(CUBAKE, "--summary", summary, *arguments, **options)
        result.summary = json.loads(summary.read_text()) if summary.exists() else None
    return result


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
