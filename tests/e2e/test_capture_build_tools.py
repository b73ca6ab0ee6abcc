"""ninja, make and CMake under a launch."""

import os
import shutil
from pathlib import Path

import pytest

from capture_helpers import Compilers, c_sources, compiles, launch
from helpers import BUILD, need, run, write

SOURCES = ["meet0.c", "meet1.c", "meet2.c"]
ALONE = "#!/bin/sh\nmkdir busy || exit 1\nsleep 0.1\nrmdir busy\n"


@pytest.fixture(autouse=True)
def project(here):
    need("ninja", "make", "cmake")
    write(c_sources(*SOURCES))


def manifest(*commands):
    edges = "".join(f"build out{i}: run\n  line = {line}\n" for i, line in enumerate(commands))
    return "rule run\n  command = $line\n" + edges


def ninjas_arguments(start, line):
    climb = "until [ $(cat /proc/$p/comm) = ninja ]; do p=$(cut -d' ' -f4 /proc/$p/stat); done"
    write({"look": f"#!/bin/sh\np=$$; {climb}; cat /proc/$p/cmdline > seen\n"})
    write({"build.ninja": manifest("./look")})
    start(*line.split())
    return Path("seen").read_text().split("\0")[:-1]


@pytest.mark.parametrize("edge", ["{} -c {}", "true && {} -c {}"])
def test_ninja_is_wide_unless_it_was_told_otherwise(here, edge):
    names = [f"meet{i}.c" for i in range(os.cpu_count() + 3)][:8]
    tools = Compilers(here / "tools", together=len(names))
    write(c_sources(*names))
    write({"build.ninja": manifest(*(edge.format(tools.env["CC"], name) for name in names))})
    assert compiles(launch("ninja", jobs=8)) == len(names)


@pytest.mark.parametrize("line", ["ninja -j1", "ninja -vj 1", "ninja -l0.0001", "bin/ninja"])
def test_a_limit_of_ninjas_own_is_kept(line):
    write({"bin/ninja": f'#!/bin/sh\nexec {shutil.which("ninja")} -j1 "$@"\n'})
    assert ninjas_arguments(launch, line) == ninjas_arguments(run, line)


def test_ninja_stays_in_makes_jobserver():
    write({"Makefile": "all:\n\t+ninja\n"})
    assert ninjas_arguments(launch, "make -j2") == ["ninja"]


def test_a_file_like_torchs_is_wide_under_any_jobs(here):
    tools = Compilers(here / "tools", together=3)
    rules = f"cxx = {tools.env['CC']}\nrule compile\n  command = $cxx -c $in -o $out\n"
    edges = "".join(f"build {name}.o: compile {name}\n" for name in SOURCES)
    write({"build.ninja": "ninja_required_version = 1.3\n" + rules + edges})
    assert compiles(launch("ninja", "-j1")) == 3


def test_other_edges_wait_for_a_slot():
    write({"alone": ALONE, "build.ninja": manifest(*["./alone"] * 4)})
    launch("ninja", "-j4", jobs=1)


def test_no_shell_waits_beside_a_compile():
    write({"gcc": '#!/bin/sh\n[ $1 = -c ] && cat /proc/$PPID/stat >client\nexec cc "$@"\n'})
    write({"build.ninja": manifest("./gcc -c -x c - -o a.o")})
    ninja = launch("sh", "-c", "echo $$; exec ninja").stdout.split()[0]
    assert Path("client").read_text().split()[3] == ninja


def test_ninjas_tools_and_dry_run_are_untouched():
    write({"build.ninja": manifest("cc -c meet0.c")})
    line = "ninja -t commands && ninja -n && ninja --version"
    result = launch("sh", "-c", line)
    assert (result.stdout, compiles(result)) == (run("sh", "-c", line).stdout, 0)


def test_keep_going_is_honoured():
    write(
        {"bad.c": "broken", "build.ninja": manifest(*(f"cc -c {n}" for n in ["bad.c", *SOURCES]))}
    )
    assert launch("ninja", "-k0", jobs=1, check=False).returncode != 0
    assert len(list(Path().glob("meet*.o"))) == 3


def test_a_failed_trial_compile_inside_an_edge_stops_nothing():
    edges = ["cc -c bad.c || cc -c meet0.c", "cc -c meet1.c", "cc -c meet2.c"]
    write({"bad.c": "broken", "build.ninja": manifest(*edges)})
    assert compiles(launch("ninja", jobs=1)) == 4


def test_nor_does_it_under_a_ninja_of_another_name(here):
    shutil.copy(shutil.which("ninja"), "tool.real")
    Path("ninja").symlink_to("tool.real")
    write({"bad.c": "broken", "build.ninja": manifest("cc -c bad.c || cc -c meet0.c")})
    assert compiles(launch("./ninja")) == 2
    write({"build.ninja": manifest(*(f"cc -c bad.c -o {i}.o" for i in range(os.cpu_count() + 20)))})
    assert "skipped, because bad.c failed" in launch("./ninja", jobs=1, check=False).stdout


def test_edges_that_wait_for_each_other_finish():
    edges = [f"flock lock cc -c meet0.c -o {i}.o" for i in range(4)]
    edges.append("(sleep .2; cc -S meet1.c -o -) | cc -x assembler -c - -o piped.o")
    for name in ("a", "b"):
        write({f"{name}/build.ninja": manifest("sleep .2", f"touch ../{name}.o")})
        edges.append(f"flock lock ninja -C {name}")
    write({"build.ninja": manifest(*edges)})
    launch("ninja", jobs=1, timeout=60)
    assert len(list(Path().glob("*.o"))) == 7


def test_sub_builds_finish_with_one_job():
    write(
        {
            "build.ninja": manifest("ninja -f inner.ninja", "make -s meet2.o"),
            "inner.ninja": manifest("true; cc -c meet0.c", "cubake cc -c meet1.c"),
        }
    )
    assert compiles(launch("ninja", jobs=1)) == 3


def test_recursive_make_keeps_the_users_jobs(here):
    tools = Compilers(here / "tools", together=3)
    write({"Makefile": "all:\n\t$(MAKE) -f inner.mk\n", "inner.mk": "all: meet0.o meet1.o meet2.o"})
    assert compiles(launch("make", "-j3", env=tools.env)) == 3


def test_a_hand_written_makefile_stays_serial():
    write({"alone": ALONE, "Makefile": "all: a b c\na b c:\n\t./alone\n"})
    launch("make")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_builds_in_parallel_and_records_nothing_of_cubake(here, generator):
    tools = Compilers(here / "tools", together=3)
    lists = f"""
cmake_minimum_required(VERSION 3.16)
project(sample C)
set(SEEN "$ENV{{PYTHONPATH}}" CACHE STRING "")
add_library(sample SHARED {" ".join(SOURCES)})
"""
    write({"CMakeLists.txt": lists})
    launch("cmake", "-B", "out", "-G", generator, env=tools.env)
    assert compiles(launch("cmake", "--build", "out")) >= 3
    assert Path("out/libsample.so").exists()
    for path in filter(Path.is_file, Path("out").rglob("*")):
        text = path.read_bytes().replace(
            os.fsencode(BUILD / "bin"), b""
        )  # It is on the tests' PATH.
        assert b"_CUBAKE" not in text and b"libexec/cubake" not in text, path

    tools.take_log()
    assert compiles(launch("cmake", "--build", "out")) == 0
    assert tools.take_log() == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_cmake_project_that_relies_on_its_order_keeps_it(generator):
    lists = """
cmake_minimum_required(VERSION 3.16)
project(sample NONE)
add_custom_target(a ALL ${CMAKE_SOURCE_DIR}/alone)
add_custom_target(b ALL ${CMAKE_SOURCE_DIR}/alone)
"""
    write({"CMakeLists.txt": lists, "alone": ALONE})
    run("cmake", "-B", "out", "-G", generator)
    launch("cmake", "--build", "out", *(["-j1"] if generator == "Ninja" else []))
