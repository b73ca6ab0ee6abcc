"""A user's own compiler cache neither hides compiles nor gets in the way."""

import os
import shutil
from pathlib import Path

import pytest

from cache_support import is_hit
from helpers import cubake, need, run, write

# sccache would start a server that outlives the test, and it must not be run at all.
SCCACHE = "#!/bin/sh\necho 'sccache was run' >&2\nexit 1\n"


@pytest.mark.parametrize("compiler", ["ccache gcc", "sccache gcc", "gcc", "ccache nvcc", "nvcc"])
def test_compiles_are_seen_and_a_shadowing_header_is_too(here, compiler):
    need("ccache", compiler.split()[-1])
    write({"bin/sccache": SCCACHE, "a.c": "#include <x.h>\nchar x[] = X;\n"})
    write({"second/x.h": '#define X "value-1"\n'})
    Path("bin/gcc").symlink_to(shutil.which("ccache"))
    env = {"PATH": f"{here / 'bin'}:{os.environ['PATH']}", "CCACHE_DIR": here / "ccache"}

    def build():
        return cubake("sh", "-c", f"{compiler} -Ifirst -Isecond -c a.c", env=env)

    assert not is_hit(build())
    assert is_hit(build())
    write({"first/x.h": '#define X "value-2"\n'})
    build()
    assert b"value-2" in Path("a.o").read_bytes()
    assert not list(here.glob("ccache/?/?/*R"))


@pytest.mark.parametrize("where", ["variable", "file"])
def test_a_ccache_that_shortens_paths_is_not_left_out(here, where):
    need("ccache")
    write({"a.c": "const char* name = __FILE__;\n"})
    env = {"CCACHE_DIR": here / "ccache"}
    if where == "file":
        write({"ccache/ccache.conf": f"base_dir = {here}\n"})
    else:
        env["CCACHE_BASEDIR"] = here
    command = ["ccache", "gcc", "-c", here / "a.c", "-o"]
    cubake(*command, "a.o", env=env)
    run(*command, "plain.o", env=env)
    assert bytes(here) not in Path("a.o").read_bytes()
    assert Path("a.o").read_bytes() == Path("plain.o").read_bytes()
