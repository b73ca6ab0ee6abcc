"""Tests run against the build tree: `CUBAKE_BUILD`, or else `build/`."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from helpers import BUILD

# A shell ignores SIGINT in what it starts with `&`, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's cache, configuration or settings, or runs in the checkout."""
    home = tmp_path_factory.mktemp("xdg")
    for name in list(os.environ):
        if name.startswith(("CUBAKE_", "NVCC_")) or name in ("MAX_JOBS", "TORCH_CUDA_ARCH_LIST"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("CUBAKE_TOOLKIT", "installed")  # No test may download one.
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}")
    yield
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def here(tmp_path, monkeypatch) -> Path:
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
