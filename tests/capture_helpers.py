"""Compilers that log their calls and wait for each other, and small projects for them."""

import ctypes
import shutil
import sys
from pathlib import Path

from helpers import cubake, write, write_compiler

PYTHON = sys.executable


def meeting(folder, count):
    """Shell lines that end only once `count` processes have reached them, or fail after a while."""
    Path(folder).mkdir(exist_ok=True)
    # Unwatched, or the folder would be an input that changes under the compile.
    return f"""
: > '{folder}'/$$
tries=600
until [ $(LD_PRELOAD= ls '{folder}' | wc -l) -ge {count} ]; do
  [ $((tries -= 1)) -gt 0 ] || {{ echo 'nobody else came' >&2; exit 1; }}
  sleep 0.05
done
"""


class Compilers:
    """gcc's four names in `folder`. Compiles of `meet*` sources need `together` of them at once."""

    def __init__(self, folder, together=1, each_compile=""):
        self.folder = Path(folder)
        self.folder.mkdir()
        for name in ("cc", "gcc", "c++", "g++"):
            script = f"""#!/bin/sh
case " $* " in *" -c "*)
  for word; do case $word in *.c|*.cpp) source=${{word##*/}};; esac; done
  echo "$source" >> '{self.folder}/log'
  case $source in meet*) {meeting(self.folder / "met", together)} ;; slow*) sleep 1 ;; esac
  {each_compile}
esac
exec {shutil.which(name)} "$@"
"""
            write_compiler(self.folder / name, script)
        self.env = {"CC": self.folder / "gcc", "CXX": self.folder / "g++"}

    def take_log(self):
        """The sources compiled since the last call, in the order that they started."""
        log = self.folder / "log"
        names = log.read_text().split() if log.exists() else []
        log.write_text("")
        return names


def launch(*command, jobs=3, **options):
    """cubake with memory to spare, and nothing that would hide a compile or add one."""
    settings = ["-j", jobs, "--memory", "64G", "--no-cache", "--no-shortcuts"]
    return cubake(*settings, "--", *command, **options)


def compiles(result):
    return result.summary["commands"]["total"]


def value_in(extension):
    return ctypes.CDLL(str(next(Path.cwd().glob(f"{extension}.*.so")))).value()


def c_sources(*names):
    return {name: f"int {Path(name).stem}(void) {{ return 0; }}\n" for name in names}


def setup_py(extensions, prelude="", command="build_ext"):
    """`extensions` and `command` are Python expressions."""
    return f"""
import os
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
{prelude}
setup(name="sample", version="1", py_modules=[], ext_modules={extensions},
      cmdclass={{"build_ext": {command}}})
"""


def one_file_extensions(count, suffix=".c", **options):
    """A project whose compiles all meet."""
    names = [f"meet{i}{suffix}" for i in range(count)]
    extensions = f"[Extension(name.split('.')[0], [name]) for name in {names}]"
    write({**c_sources(*names), "setup.py": setup_py(extensions, **options)})
    return names
