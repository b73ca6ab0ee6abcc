"""Builds after an edit, with the real nvcc and a large header that poses as torch's."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from cache_support import cache_folder, report, tools_run
from confinement import private_mounts
from helpers import CUBAKE, cubake, missing, need, run, wait_until, write

SOURCE = """\
#include <ATen/all.h>
__global__ void kernel(int* out) { *out = [&] { return out[1] * 2; }(); }
int launch(int* out) { kernel<<<1, 32>>>(out); return at::special<at::Half>(); }
"""
COMMAND = ["nvcc", "-std=c++17", "-Iinclude", "-arch=sm_90", "-c", "k.cu", "-o", "k.o"]


@pytest.fixture(autouse=True)
def sources(here, monkeypatch):
    need("nvcc")
    monkeypatch.delenv("CI", raising=False)  # It turns the work in the background off.
    shutil.copytree(Path(__file__).parent / "hostile/include", "include")
    weight = "".join(f"inline int idle{n}_{'x' * 2000}() {{ return {n}; }}\n" for n in range(1700))
    header = f"#pragma once\n#include <ATen/implicit.h>\n{weight}"
    write({"include/ATen/all.h": header, "k.cu": SOURCE})
    yield
    run(CUBAKE, "background", "stop")


def build(old="", new="", **options):
    write({"k.cu": SOURCE.replace(old, new)})
    return cubake("--quiet", "-j2", *COMMAND, **options)


def steps():
    return json.loads(report())["steps"]


def taken():
    return {name for step in steps() for name in step["shortcuts"]}


def helpers():
    checks = run(CUBAKE, "doctor", check=False).stdout
    return [int(pid) for pid in re.findall(r"process (\d+) with", checks)]


def has_kept_header():
    return any(cache_folder().glob("headers-v1/*/notes"))


def test_each_kind_of_edit_repeats_only_its_own_work():
    build()
    wait_until(has_kept_header, seconds=500)  # Every other process comes first.

    build("* 2", "* 3")
    assert {"cicc", "ptxas"} <= tools_run() and "host" not in tools_run()
    assert {"kept-includes", "kept-parse", "early-cicc", "late-fatbin"} <= taken()

    build("32", "64")
    assert "host" in tools_run() and "ptxas" not in tools_run()
    assert {"kept-parse", "precompiled-header"} <= taken()

    typo = build("out[1]", "oops[1]", check=False)
    assert "kept-parse" in taken()
    assert [step["tool"] for step in steps()].count("cudafe++") == 1
    assert "whole" not in tools_run()
    plain = run(*COMMAND, check=False)
    assert (typo.returncode, typo.stderr) == (plain.returncode, plain.stderr)
    assert "oops" in typo.stderr


def test_a_user_can_say_that_no_edit_will_come():
    build(env={"CUBAKE_EXPECT_EDITS": 0})
    assert not taken() & {"kept-includes", "kept-parse"}
    assert not list(cache_folder().glob("headers-v1/*"))


def test_the_background_is_shown_and_ending_it_costs_only_time(here):
    cache_folder().mkdir(parents=True)
    os.mkdir("tmp")
    os.mkfifo("endless.h")
    write({"k.cu": '#include "endless.h"\n'})

    def start():
        # This returns only because the process holds none of the pipes.
        words = ["background", "precompile", shutil.which("nvcc"), *COMMAND]
        run(CUBAKE, *words, env={"TMPDIR": here / "tmp"}, timeout=60)
        [pid] = helpers()
        return pid

    pid = start()
    wait_until(lambda: os.listdir("tmp"))
    [left] = Path("tmp").iterdir()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not helpers())

    start()
    wait_until(lambda: not left.exists())
    assert "stopped 1 run" in run(CUBAKE, "background", "stop").stdout
    assert not helpers() and not os.listdir("tmp")

    start()
    wait_until(lambda: os.listdir("tmp"))
    cache_folder().rename("moved")
    cache_folder().mkdir(mode=0o700, exist_ok=True)
    wait_until(lambda: not helpers())
    os.close(os.open("endless.h", os.O_RDWR))  # The killed one's preprocessor may still wait.

    write({"k.cu": SOURCE})
    cubake("--verify", *COMMAND)


def test_an_install_on_idle_cores_leaves_headers_for_another_package(here):
    def install(name, *options):
        package = here / f"pip-req-build-{name}1234"
        includes = '#include "api.h"\n#include <ATen/all.h>\n'
        flags = f"-std=c++17 -I{here}/include -I{package} -DNAME={name} -c $in -o $out"
        files = {
            "api.h": f"#pragma once\n#define {name}_API\n",
            "a.cpp": f"{includes}{name}_API int {name}() {{ return 1; }}\n",
            "k.cu": includes + SOURCE.split("\n", 1)[1].replace("launch", name + "_launch"),
            "build.ninja": f"rule c\n  command = $cc {flags}\n"
            f"build a.o: c {package}/a.cpp\n  cc = g++\nbuild k.o: c {package}/k.cu\n  cc = nvcc\n",
        }
        write({package / file: text for file, text in files.items()})
        said = cubake(*options, "ninja", "-C", package).stderr
        assert ("for the next package" in said) == (name == "aaaa")
        shutil.rmtree(package)
        return {step["tool"] for step in steps() if "precompiled-header" in step["shortcuts"]}

    need("ninja")
    header = Path("include/ATen/all.h")
    implicit = "#include <ATen/implicit.h>\n"
    header.write_text(
        header.read_text().replace(implicit, f"#ifdef __CUDACC__\n{implicit}#endif\n")
    )
    assert not install("aaaa", "-j8")
    wait_until(lambda: len(list(cache_folder().glob("headers-v1/*/notes"))) == 2, seconds=500)
    assert install("bbbb", "-j8", "--verify") == {"compile", "host"}
    assert report().count("an earlier build left its precompiled header") == 2
    trimmed = run(CUBAKE, "--cache-size", "1M", "cache", "trim").stdout
    assert int(re.search(r"removed +(\d+)", trimmed)[1]) >= 2
    assert not has_kept_header()


def test_an_install_starts_no_work_for_other_packages_in_a_step_of_a_dockerfile(here):
    def starts_work(name, first_process):
        package = here / f"pip-req-build-{name}1234"
        build = f"g++ -I{here}/include -D{name} -c {package}/a.cpp"
        write({package / "a.cpp": "#include <weight.h>\n", package / "build.sh": build})
        write({package / "first": "\0".join(["/bin/sh", "-c", first_process, ""])})
        container = [*namespace, "sh", "-c", 'mount --bind first /proc/1/cmdline && "$@"', "-"]
        said = run(*container, CUBAKE, "-j8", "sh", "build.sh", cwd=package).stderr
        return "for the next package" in said

    namespace = private_mounts() or missing("a namespace of the test's own")
    header = Path("include/ATen/all.h").read_text()
    write({"include/weight.h": header.replace("#include <ATen/implicit.h>", "")})
    assert not starts_work("aaaa", "cubake pip install a")
    assert starts_work("bbbb", "sleep infinity")


def compare_with_plain(text):
    write({"k.cu": text})
    warm = cubake("--quiet", "--verify", *COMMAND, check=False)
    plain = run(*COMMAND, check=False)
    assert (warm.returncode, warm.stderr) == (plain.returncode, plain.stderr), text


def test_what_an_earlier_text_did_to_the_headers_is_not_kept(monkeypatch):
    with open("include/ATen/all.h", "a") as header:
        header.write(
            "int plain(int);\nnamespace at {\ninline int twice(int x) { return x; }\n"
            "inline int twice(Half, int) { return 2; }\ninline int defined() { return 1; }\n}\n"
        )
    top, code = SOURCE.split("\n", 1)
    first = "template <class T> __global__ void early(T) {}\n"
    first += 'void f() { extern int plain(int) asm("other"); }\n'
    first += "namespace at { __device__ int defined(); }\n"
    monkeypatch.setenv("CI", "1")
    for text in (f"{top}\n{first}{code}", SOURCE):
        write({"k.cu": text})
        cubake(*COMMAND)
    assert "kept-parse" not in taken()
    compare_with_plain(SOURCE + "int g() { return plain(at::defined()); }\n")
    assert "kept-parse" in taken()
    compare_with_plain(SOURCE + "int g() { oops; return at::twice(); }\n")
