"""For atheris: PYTHONPATH=python python tests/fuzz/depfile_fuzz.py"""

import os
import sys

import atheris

from cubake._jit.dependencies import parse_depfile


@atheris.instrument_func
def check(data):
    """Any text can be read, and its paths survive being written as gcc writes them."""
    paths = parse_depfile(os.fsdecode(data))
    assert all(path and "\n" not in path for path in paths)
    plain = [path + "h" for path in paths if "\\" not in path]
    words = [path.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#") for path in plain]
    assert parse_depfile("a.o: " + " \\\n ".join(w.replace("\t", "\\\t") for w in words)) == plain


atheris.instrument_func(parse_depfile)
atheris.Setup(sys.argv, check)
atheris.Fuzz()
