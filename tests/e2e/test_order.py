"""What starts when, and the replay of a build on a larger machine."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from confinement import FAKES, write_build
from helpers import CUBAKE, cubake, need_module, run, write

pytestmark = pytest.mark.usefixtures("here")

COMPILERS = {"CC": FAKES / "gcc", "CXX": FAKES / "g++"}
SETUP = """
from setuptools import Extension, setup
setup(name="order", ext_modules=[Extension("order", [f"{n}.cpp" for n in range(10, 35)])])
"""


@pytest.mark.parametrize("tool", ["ninja", "setuptools"])
def test_a_slow_file_that_is_listed_last_starts_first_once_it_is_known(tool):
    starts = Path("starts").resolve()
    # Only the second start lets the first end, so a serial build would fail.
    quick = f"log {starts} quick\nawait {starts} 2\nsleep 0.2"
    scripts = [quick] * 24 + [f"log {starts} slow\nsleep 3"]
    if tool == "ninja":
        write_build(scripts)
        command = ["ninja"]
    else:
        need_module("setuptools")
        names = [f"{n}.cpp" for n in range(10, 35)]
        write({"setup.py": SETUP, **dict(zip(names, scripts))})
        command = [sys.executable, "setup.py", "build_ext"]

    def order_of_a_build():
        cubake("--no-cache", "-j2", *command, env=COMPILERS)
        order = starts.read_text().split()
        for product in (starts, *Path().glob("*.o")):
            product.unlink()
        shutil.rmtree("build", ignore_errors=True)
        return order

    order_of_a_build()
    # A loaded machine may take longer to list the files than the engine waits for them.
    assert order_of_a_build().index("slow") < 10


def test_a_replay_gives_the_ratios_to_the_plain_order_and_the_lower_bound():
    need_module("setuptools")
    extensions = '[Extension(f"e{n}", [f"{n}.cpp"]) for n in range(4)]'
    write({"setup.py": re.sub(r"\[Ext.*\]", extensions, SETUP)})
    write({f"{n}.cpp": f"sleep 1\n// {n}" for n in range(4)})
    cubake("-j1", sys.executable, "setup.py", "build_ext", env=COMPILERS)

    def ratios(cores):
        text = run(CUBAKE, "report", "--cores", cores).stdout
        found = dict(re.findall(r"^ *(lower bound|the plain).* ([\d.]+)x$", text, re.M))
        return float(found["the plain"]), float(found["lower bound"])

    plain, bound = ratios(48)
    assert 1.5 < plain <= 4
    assert 0.9 < bound <= 1
    assert ratios(1)[0] < plain
