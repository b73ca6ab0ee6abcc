"""A stand-in for the GPU driver, and an nvcc whose objects say what they were asked for."""

import re
from pathlib import Path

from helpers import cubake, run, write, write_compiler

TARGETS = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
FLAGS = " ".join(TARGETS)

# It lists no steps, so each call runs whole.
NVCC = r"""#!/bin/sh
case "$*" in *dryrun*) exit 1;; esac
codes=$(echo "$* $NVCC_APPEND_FLAGS" | grep -o 'sm_[0-9]*' | tr '\n' ' ')
for word; do
  case $last in -o) object=$word;; -MF) depfile=$word;; esac
  case $word in *.cu) source=$word;; esac
  last=$word
done
[ -z "$depfile" ] || echo "$object: $source" > "$depfile"
echo "const char k[] = \"built for $codes\"; $(cat "$source")" | cc -fPIC -c -x c - -o "$object"
"""

# GPUS lists the machine's; CUDA_VISIBLE_DEVICES picks among them.
DRIVER = r"""
#include <stdlib.h>
#include <string.h>
static int gpu(long index) { return atoi(getenv("GPUS") + 3 * index); }
static int all(void) { return (strlen(getenv("GPUS")) + 1) / 3; }
static const char* visible(void) { return getenv("CUDA_VISIBLE_DEVICES"); }
int cuDeviceGetCount(int* n) { *n = visible() ? (strlen(visible()) + 1) / 2 : all(); return 0; }
int cuInit(int flags) { int n; cuDeviceGetCount(&n); return getenv("STUB") ? 34 : n ? 0 : 100; }
int cuDeviceGet(int* device, int i) { *device = visible() ? atoi(visible() + 2 * i) : i; return 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == 75 ? gpu(device) / 10 : gpu(device) % 10;
  return 0;
}
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned* n) { *n = all(); return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, long* device) { *device = i; return 0; }
int nvmlDeviceGetCudaComputeCapability(long device, int* major, int* minor) {
  *major = gpu(device) / 10, *minor = gpu(device) % 10;
  return 0;
}
"""


def machine_with(gpus):
    """The variables of a machine with GPUs such as "86,90"."""
    folder = Path("driver").resolve()
    if not folder.exists():
        folder.mkdir()
        run("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "libcuda.so.1", input=DRIVER)
        (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    return {"LD_LIBRARY_PATH": folder, "GPUS": gpus}


def stand_in_nvcc():
    write({"k.cu": ""})
    write_compiler("tools/nvcc", NVCC)
    return Path("tools/nvcc").resolve()


def built_for(path):
    """The targets of the stand-in's code in an object or a library."""
    return re.search(rb"built for ([\w ]*)", Path(path).read_bytes())[1].decode().split()


def narrow(*command, arch="9.0", **options):
    return cubake("--arch", arch, "--no-shortcuts", *command, **options)
