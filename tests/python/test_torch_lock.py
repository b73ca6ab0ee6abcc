"""torch's own lock, as `cubake python` patches it."""

import os
import runpy
import subprocess
import sys
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cubake._jit.interpreter import package_folder
from helpers import ROOT, cubake, need, need_module, write

HOOK = ROOT / "python/hook/cubake_hook/torch_lock.py"
# Importing torch takes seconds, and these two files need nothing of it.
HOLD = """
import os, runpy, sys, types
module = types.SimpleNamespace(**runpy.run_path(sys.argv[1]))
if sys.argv[3] == "patched":
    hook = runpy.run_path(sys.argv[2])
    hook["patch"](module)
baton = module.FileBaton("lock")
assert baton.try_acquire()
if sys.argv[3] == "patched" and os.fork() == 0:
    sys.stdin.read()  # A worker that outlives its parent.
    os._exit(0)
print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def torch_file(here):
    need_module("torch")
    return os.path.join(package_folder("torch"), "utils/file_baton.py")


@pytest.fixture
def hook():
    module = types.ModuleType("torch_lock")
    exec(HOOK.read_text(), vars(module))
    return module


@pytest.fixture
def baton(torch_file, hook):
    module = types.SimpleNamespace(**runpy.run_path(torch_file))
    hook.patch(module)
    return lambda: module.FileBaton("lock", wait_seconds=0.01)


def acquire_as_load_does(baton):
    return eval("baton.try_acquire()", {"__name__": "torch.utils.cpp_extension", "baton": baton})


@pytest.mark.parametrize("owner", ["plain", "patched"])
def test_waiters_take_over_in_turn_when_the_owner_dies(torch_file, baton, owner):
    inside = []

    def build(_):
        mine = baton()
        assert acquire_as_load_does(mine)
        inside.append(mine)
        time.sleep(0.05)
        assert inside == [mine]
        inside.clear()
        mine.release()
        return "built"

    argv = [sys.executable, "-c", HOLD, torch_file, HOOK, owner]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"held\n"
        assert not baton().try_acquire()
        with ThreadPoolExecutor(4) as pool:
            builds = [pool.submit(build, rank) for rank in range(4)]
            time.sleep(0.2)
            waiting = not inside and not any(future.done() for future in builds)
            process.kill()
            assert [future.result() for future in builds] == ["built"] * 4
    assert waiting
    assert not os.path.exists("lock")


def test_wait_ends_on_a_dead_lock(baton):
    write({"lock": ""})
    baton().wait()
    assert not os.path.exists("lock")


@pytest.mark.parametrize(("major", "is_local"), [(254, True), (0, False)])
def test_a_chroot_lists_no_mount_for_its_files(hook, monkeypatch, major, is_local):
    hook._read = lambda path: "proc /proc proc rw 0 0\n"
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path: types.SimpleNamespace(st_dev=os.makedev(major, 1)))
        answer = hook._is_local("/build/lock")
    assert answer == is_local


@pytest.mark.parametrize(("text", "alive", "dead"), [("", 600, 1000), ("cubake 1 node", 60, 200)])
def test_owner_on_another_machine_is_judged_by_its_silence(baton, hook, text, alive, dead):
    hook._is_local = lambda path: False
    write({"lock": text})
    for silence in (alive, dead):
        os.utime("lock", (time.time() - silence,) * 2)
        mine = baton()
        assert mine.try_acquire() == (silence == dead)
    mine.release()


def test_release_spares_a_successors_lock(baton):
    first, second = baton(), baton()
    assert first.try_acquire()
    os.remove("lock")
    assert second.try_acquire()
    first.release()
    assert os.path.exists("lock")
    second.release()


def test_torchs_load_under_cubake_with_a_plain_runs_lock(project):
    need("cubake", "ninja")
    need_module("torch")
    write({"m.cpp": project.module(6), "out/lock": ""})
    code = f"""
from torch.utils.cpp_extension import load
print(load("{project.name}", "m.cpp", build_directory="out").value())
"""
    result = cubake(sys.executable, "-c", code, timeout=300)
    assert result.stdout == "6\n"
    assert result.summary["commands"]["total"] == 1
    assert not Path("out/lock").exists()


def test_a_programs_own_ninja_is_cached_and_the_program_is_not_slowed(project):
    need("cubake", "ninja")
    manifest = "rule cc\n  command = gcc -c $in -o $out\nbuild a.o: cc a.c\n"
    write({"a.c": "int a;", "jit.ninja": manifest})
    code = """
import os, subprocess
subprocess.run(["ninja", "-v", "-C", ".", "-f", "jit.ninja"], check=True, capture_output=True)
os.remove("a.o")
print(os.nice(0), os.sched_getscheduler(0), os.sched_getaffinity(0))
"""
    for cached in (0, 1):
        result = cubake(sys.executable, "-c", code)
        assert result.summary["commands"]["cached"] == cached
        assert (
            result.stdout == f"{os.nice(0)} {os.sched_getscheduler(0)} {os.sched_getaffinity(0)}\n"
        )


def test_load_under_a_launch_joins_it(project):
    need("cubake", "ninja")
    write({"m.c": project.module(7)})
    code = f"import cubake; print(cubake.load('{project.name}', 'm.c').value())"
    result = cubake(sys.executable, "-c", code)
    assert (result.stdout, result.summary["commands"]["total"]) == ("7\n", 1)
