"""Install a tool that only the tests or a release need, by its name here, into a folder."""

import platform
import sys

from fetch_libraries import install_and_exit

# Only these parts, so that no host compiler comes with them.
CUDA_12 = {
    *("cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-nvvm-tools", "cuda-nvvm-impl", "cuda-crt-tools"),
    *(
        f"cuda-{part}_linux-64"
        for part in (
            "crt-dev",
            "nvcc-dev",
            "nvvm-dev",
            "cudart-dev",
            "cudart-static",
            "cudart",
            "cccl",
        )
    ),
}

if __name__ == "__main__":
    tool, folder = sys.argv[1:]
    if tool == "minio":  # The S3 server that the remote cache is tested against.
        install_and_exit(["minio-server"], folder)
    if tool == "cuda-12":  # Its stubs launch kernels in another way than those of CUDA 13.
        install_and_exit(["cuda-version=12.8", *CUDA_12], folder, CUDA_12)
    if tool == "clang-tools":  # Its clang-tidy takes half the time of Debian's.
        install_and_exit([f"{name}=22.1.0" for name in ("clang-tools", "clang-22")], folder)
    if tool == "old-glibc":
        system = "linux-64" if platform.machine() == "x86_64" else "linux-aarch64"
        install_and_exit([f"gxx_impl_{system}=13", f"sysroot_{system}=2.28"], folder)
    sys.exit(f"there is no tool {tool!r}")
