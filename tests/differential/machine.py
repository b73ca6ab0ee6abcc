"""Runs programs, and prepares what all cases share."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from generator import TORCH

LONGEST_BUILD_S = 500

FILES = {
    # Sources print from constructors, so one main program serves all. It stands in for the CUDA
    # runtime too, which no case needs more of than this.
    "main.c": 'int puts(const char*);\nint main(void) { puts("main"); return 0; }\n'
    + "void* cudaLaunchKernel(void) { return 0; }\n"
    + "".join(
        f"void* __cuda{name}(void) {{ return 0; }}\n"
        for name in (
            *("RegisterFatBinary", "RegisterFatBinaryEnd", "UnregisterFatBinary", "InitModule"),
            *("RegisterFunction", "RegisterVar", "PushCallConfiguration", "PopCallConfiguration"),
            *("GetKernel", "LaunchKernel", "LaunchKernel_helper"),
        )
    ),
    "wrap.c": """\
#include <stdlib.h>
#include <unistd.h>
int main(int count, char** words) {
  char** all = calloc(count + 2, sizeof *all);
  all[0] = getenv("WRAPPED");
  all[1] = getenv("WRAPPER_FLAG");
  for (int i = 1; i < count; ++i) all[i + 1] = words[i];
  return execv(all[0], all);
}
""",
    # Nine tenths of a small CUDA compile go to the runtime's header, so most cases shadow it.
    "slim/cuda_runtime.h": """\
#include <builtin_types.h>
#include <device_launch_parameters.h>
extern "C" {
void exit(int) throw();
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, struct CUstream_st* = 0);
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
cudaError_t __cudaLaunchKernel_helper(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
}
""",
    "slim/crt/host_runtime.h": "#pragma GCC system_header\n#define __COMMON_FUNCTIONS_H__\n"
    "#include_next <crt/host_runtime.h>\n",
    **{f"torch/{name}": text for name, text in TORCH.items()},
    "first.cu": "#include <c10/macros/Macros.h>\n__global__ void kernel(int* p) { *p = 1; }\n",
}


class Outcome(NamedTuple):
    status: object
    output: bytes


def run(argv, cwd, env):
    with subprocess.Popen(
        [str(word) for word in argv],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=LONGEST_BUILD_S)[0]
            return Outcome(process.returncode, output)
        except subprocess.TimeoutExpired:
            return Outcome("a hang", b"")
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


class Machine:
    """`cubake` is None when plain builds are compared with each other."""

    def __init__(self, folder, cubake, with_nvcc):
        self.folder, self.shared, self.cubake = folder, folder / "shared", cubake
        self.has_clang = bool(shutil.which("clang") and shutil.which("clang++"))
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name in ("PATH", "TMPDIR", "LD_LIBRARY_PATH") or name.endswith("SAN_OPTIONS")
        }
        self.env["HOME"] = str(self.shared)
        for name, text in FILES.items():
            Path(self.shared, name).parent.mkdir(parents=True, exist_ok=True)
            Path(self.shared, name).write_text(text)
        (self.shared / "cache").mkdir(mode=0o700)
        # Each case begins with a copy of the cache that these leave. It has the digests of the
        # compilers, and the verdict of dropping's self-test.
        launch = [cubake, "--cache-dir", "cache"] if cubake else []
        commands = ["gcc -fPIC -c main.c", "g++ -xc++ -c main.c -o x.o", "gcc -c wrap.c"]
        commands += ["gcc wrap.o -o wrap", *["clang -c wrap.c -o x.o"] * self.has_clang]
        commands += ["nvcc -Islim -Itorch -c first.cu"] * with_nvcc
        for command in commands:
            outcome = run([*launch, *command.split()], self.shared, self.env)
            if outcome.status != 0:
                raise SystemExit(f"`{command}` failed:\n{outcome.output.decode(errors='replace')}")
