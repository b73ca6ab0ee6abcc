"""Installs a package with `--lazy`, cold, and compares that with the plain build.

The plain build's CPU time is estimated from a sample of its files. With `--use`, a script from
benchmarks/first_calls then runs twice on the GPU: with an empty cache of kernels, and again.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import installs
from harness.contenders import find_tool
from harness.measure import measure
from harness.results import hardware, markdown_table, work_folder

SCRIPTS = Path(__file__).parent / "first_calls"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("package", help="a source folder, a source archive or NAME==VERSION")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="for the build")
    add("--sample", type=int, default=6, help="CUDA files to compile plainly (default: 6)")
    add("--use", choices=[path.stem for path in SCRIPTS.glob("*.py")], help="the script to run")
    add("--keep", type=Path, metavar="DIR", help="a new folder for outputs, logs and the cache")
    return parser.parse_args()


def plain_cpu(build: Path, sample: int) -> float:
    """Of all compiles. The sample has the n-th file of the n-th part of the sorted CUDA files.

    A fixed stride would always meet the same variant, such as the causal one.
    """
    commands = []
    for manifest in build.rglob("build.ninja"):
        listing = ["ninja", "-C", str(manifest.parent), "-t", "compdb", "compile", "cuda_compile"]
        commands += json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)
    cuda = sorted((c for c in commands if c["file"].endswith(".cu")), key=lambda c: c["file"])
    if not cuda:
        raise SystemExit("the sample needs CUDA files that torch's builder compiles with ninja")
    sample = min(sample, len(cuda))
    ends = [i * len(cuda) // sample for i in range(sample + 1)]
    chosen = [cuda[ends[n] + n % (ends[n + 1] - ends[n])] for n in range(sample)]

    def cpu_of(entry: dict[str, str]) -> float:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            ["nice", "sh", "-c", entry["command"]],
            cwd=entry["directory"],
            stdout=quiet,
            stderr=quiet,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"the plain compile of {entry['file']} failed")
        print(
            f"plain {Path(entry['file']).name}: {usage.ru_utime + usage.ru_stime:.0f} CPU s",
            flush=True,
        )
        return usage.ru_utime + usage.ru_stime

    others = [entry for entry in commands if entry not in cuda]
    with ThreadPoolExecutor(len(chosen) + len(others)) as pool:
        of_sample, of_others = pool.map(cpu_of, chosen), pool.map(cpu_of, others)
        return sum(of_sample) * len(cuda) / sample + sum(of_others)


def main() -> int:
    options = parse_arguments()
    os.environ.update(item.split("=", 1) for item in options.env)
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)  # For this venv's ninja.
    with work_folder(options.keep) as work:
        (work / "tmp").mkdir()
        site = work / "cold"
        os.environ.update(CUBAKE_CACHE_DIR=str(work / "cache"), TMPDIR=str(work / "tmp"))
        archive = installs.source_archive(options.package, work)
        argv = [
            find_tool("cubake"),
            "--lazy",
            *installs.install_command("pip", sys.executable, archive, site),
        ]
        lazy = measure(argv, os.environ, work / "install.log", cwd=work)
        if lazy.status != 0:
            raise SystemExit((work / "install.log").read_text(errors="replace")[-3000:])
        size = sum(path.stat().st_size for path in site.rglob("*.so"))
        rows = [
            ["Install, wall", f"{lazy.wall_s:.1f} s"],
            ["Install, CPU", f"{lazy.cpu_s:.0f} s"],
            ["Its libraries", f"{size / 1e6:.0f} MB"],
        ]
        for run in ("cold", "cached") if options.use else ():
            script = [sys.executable, str(SCRIPTS / f"{options.use}.py")]
            env = {**os.environ, "PYTHONPATH": str(site)}
            output = subprocess.run(
                script, env=env, check=True, stdout=subprocess.PIPE, text=True
            ).stdout
            rows += [[f"{name}, {run}", value] for name, value in json.loads(output).items()]
        print(*rows, flush=True)  # The plain compiles take long.
        if options.sample:
            plain = plain_cpu(work / "tmp", options.sample)
            rows.append(
                [
                    "Plain build, CPU (estimated)",
                    f"{plain:.0f} s, or {plain / lazy.cpu_s:.0f} times as much",
                ]
            )
    print(f"{hardware()}\n\n{markdown_table(['Figure', 'Value'], rows)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
