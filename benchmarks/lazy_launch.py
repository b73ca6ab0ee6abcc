"""What a lazy kernel costs once it is compiled: at each launch, and in each new process."""

from __future__ import annotations

import os
import statistics
import subprocess
from pathlib import Path

from harness.contenders import find_tool
from harness.results import hardware, markdown_table, work_folder

RUNS = 9
PROGRAM = r"""
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

template <int> __global__ void empty() {}
template <int... N>
void launch_each(std::integer_sequence<int, N...>) { (empty<N><<<1, 1>>>(), ...); }

template <typename Work> double seconds_of(Work work) {
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
  cudaFree(nullptr);
  const double first = seconds_of([] { launch_each(std::make_integer_sequence<int, 8>()); }) / 8;
  // A batch fits the GPU's queue, so this is the host's time alone.
  double later = 1;
  for (int batch = 0; batch < 300; ++batch) {
    const auto launch_batch = [] { for (int i = 0; i < 500; ++i) empty<0><<<1, 1>>>(); };
    later = std::min(later, seconds_of(launch_batch) / 500);
  }
  std::printf("%g %g", first, later);
  return cudaGetLastError();
}
"""


def times_of(program: Path) -> list[float]:
    output = subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in output.split()]


def main() -> None:
    with work_folder(None) as work:
        os.environ["CUBAKE_CACHE_DIR"] = str(work / "cache")
        (work / "empty.cu").write_text(PROGRAM)
        nvcc = [find_tool("nvcc"), "-O2", "-arch=all-major", "-cudart=shared", "empty.cu", "-o"]
        subprocess.run([*nvcc, "plain"], cwd=work, check=True)
        subprocess.run([find_tool("cubake"), "--lazy", *nvcc, "lazy"], cwd=work, check=True)
        times_of(work / "lazy")
        runs = [times_of(work / "plain") + times_of(work / "lazy") for _ in range(RUNS)]
    plain_first, plain_later, first, later = map(statistics.median, zip(*runs))
    rows = [
        [
            "The first launch of a cached kernel",
            f"{plain_first * 1e3:.2f} ms",
            f"{first * 1e3:.2f} ms",
        ],
        ["A later launch", f"{plain_later * 1e9:.0f} ns", f"{later * 1e9:.0f} ns"],
    ]
    print(f"{hardware()}\n\n{markdown_table(['Median of 9 processes', 'Plain', 'Lazy'], rows)}")


if __name__ == "__main__":
    main()
