"""Many builders, killed builders and vanishing folders."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cubake
from helpers import BUILD, need, run, wait_until, write

LOGGED = "import logging; logging.basicConfig(level='INFO', filename='log')\n"
TOGETHER = """
import time
open(f"ready{os.getpid()}", "w").close()
while sum(name.startswith("ready") for name in os.listdir()) < %d:
    time.sleep(0.05)
"""
NO_LOCKS = """#include <sys/syscall.h>
long syscall(long, ...);
enum { F_OFD_SETLK = 37 };
int fcntl(int fd, int what, long with) {
  return what == F_OFD_SETLK ? 0 : syscall(SYS_fcntl, fd, what, with);
}
"""


def test_sixteen_processes_build_once(project):
    write({"a.c": project.plain(16)})
    code = LOGGED + TOGETHER % 16 + "print(value('a.c'))"
    assert project.outputs([project.start(code) for _ in range(16)]) == ["16"] * 16
    assert Path("log").read_text().count("cubake: building ext") == 1


def test_threads_build_once(project):
    write({"m.c": project.module(8)})
    module = cubake.lazy(project.name, "m.c")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: module.value(), range(8))) == [8] * 8
    assert project.builds == 1


def test_sixteen_processes_whose_locks_exclude_nobody(project):
    """Half of them also write another text to the same inline source."""
    write({"no_locks.c": NO_LOCKS})
    run("gcc", "-shared", "-fPIC", "no_locks.c", "-o", "no_locks.so")
    no_locks = f"os.environ['LD_PRELOAD'] = '{project.folder}/no_locks.so'\n"
    processes = [
        project.start(
            no_locks
            + TOGETHER % 16
            + f"print(value(cpp_sources={project.plain(rank % 2)!r}, with_torch=False))"
        )
        for rank in range(16)
    ]
    assert project.outputs(processes) == ["0", "1"] * 8
    for value in (0, 1):
        code = f"print(value(cpp_sources={project.plain(value)!r}, with_torch=False))"
        assert project.python(code, env={"PATH": BUILD / "bin"}).stdout == f"{value}\n"


def test_killed_builder_holds_nobody_up_and_its_steps_are_reused(project, monkeypatch):
    need("cubake", "ninja")
    # The preprocessor waits for a writer on this pipe, so only the first source can finish.
    os.mkfifo("late.h")
    write({"a.c": "int a = 19;", "b.c": project.plain("a", '#include "late.h"\nextern int a;')})
    monkeypatch.setenv("CUBAKE_JOBS", "2")
    builder = project.start("value('a.c', 'b.c')")
    scratch = Path(os.environ["TMPDIR"])
    wait_until(lambda: list(scratch.glob("cubake-load-*/0.o")))
    builder.kill()
    builder.communicate()
    wait_until(lambda: not list(scratch.glob("cubake-load-*")))

    os.remove("late.h")
    write({"late.h": ""})
    monkeypatch.setenv("CUBAKE_SUMMARY", str(project.folder / "summary.json"))
    assert project.value("a.c", "b.c") == 19
    assert project.summary()["commands"]["cached"] == 1


def test_an_interrupted_load_stops_its_compilers_and_can_be_repeated(project):
    os.mkfifo("late.h")
    write({"a.c": project.plain(20, '#include "late.h"\n')})
    builder = project.start("value('a.c')")
    scratch = Path(os.environ["TMPDIR"])
    wait_until(lambda: list(scratch.glob("cubake-load-*/output")))
    builder.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in builder.communicate()[1]
    wait_until(lambda: not list(scratch.iterdir()))
    os.remove("late.h")
    write({"late.h": ""})
    assert project.value("a.c") == 20


def test_four_loads_that_each_clear_the_build_folder(project):
    code = f"""
import shutil
shutil.rmtree("out", ignore_errors=True)
print(value(cpp_sources={project.plain(22)!r}, with_torch=False, build_directory="out"))
"""
    assert project.outputs([project.start(TOGETHER % 4 + code) for _ in range(4)]) == ["22"] * 4


def test_four_modules_of_one_name_in_one_build_folder(project):
    write({f"m{value}.c": project.module(value) for value in range(4)})
    code = f'print(cubake.load("{project.name}", "m%d.c", build_directory="out").value())'
    for _ in range(2):
        loads = [project.start(code % value) for value in range(4)]
        assert project.outputs(loads) == ["0", "1", "2", "3"]


def test_cache_cleared_during_a_build(project, monkeypatch):
    hold = f"touch {project.folder}/held; until [ -e {project.folder}/go ]; do sleep 0.05; done"
    monkeypatch.setenv("CXX", project.compiler("cxx.sh", hold))
    builder = project.start(f"print(value(cpp_sources={project.plain(23)!r}, with_torch=False))")
    wait_until(Path("held").exists)
    shutil.rmtree(project.cache / "libraries")
    time.sleep(0.05)
    write({"go": ""})
    assert project.outputs([builder]) == ["23"]
