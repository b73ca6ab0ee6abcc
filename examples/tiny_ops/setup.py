"""A CUDA extension that needs no torch and builds in seconds. The manual's commands use it."""

import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NVCC = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
TOOLKIT = Path(NVCC).resolve().parent.parent
# Like many packages, this one fixes its own list of GPU targets.
TARGETS = [f"-gencode=arch=compute_{gpu},code=sm_{gpu}" for gpu in (80, 90)]


class BuildWithNvcc(build_ext):
    def build_extension(self, extension):
        kernel = f"{self.build_temp}/square.o"
        self.mkpath(self.build_temp)
        self.spawn([NVCC, "-c", "square.cu", "-o", kernel, "-Xcompiler=-fPIC", *TARGETS])
        extension.extra_objects = [kernel]
        super().build_extension(extension)


setup(
    name="tiny-ops",
    version="1.0",
    ext_modules=[
        Extension(
            "tiny_ops",
            ["module.cpp"],
            library_dirs=[f"{TOOLKIT}/lib64", f"{TOOLKIT}/lib"],
            libraries=["cudart_static"],
        )
    ],
    cmdclass={"build_ext": BuildWithNvcc},
    # setuptools would otherwise miss an edit to square.cu or square.h.
    options={"build_ext": {"force": True}},
)
