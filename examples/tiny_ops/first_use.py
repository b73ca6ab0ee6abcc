"""Builds the same extension when it is first needed, with no setup.py."""

from pathlib import Path

import cubake

HERE = Path(__file__).parent
ops = cubake.load("tiny_ops", [HERE / "module.cpp", HERE / "square.cu"], extra_cflags=["-O2"])
print(ops.square.__doc__)
