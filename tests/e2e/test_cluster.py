"""`--cluster ray` on a real Ray cluster, whose workers see no toolkit, source or cubake."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from confinement import FAKES, private_mounts
from helpers import (
    BUILD,
    CUBAKE,
    ROOT,
    cubake,
    missing,
    need,
    need_module,
    run,
    toolkit_root,
    wait_until,
    write,
)
from ray_cluster import GB, RayCluster

KERNEL = """
#include <cassert>
#include "../kernel.h"
namespace { __device__ float bias; }
__global__ void kernel(float* p) { int unused; assert(p); *p = wave<%d>(*p) + bias; }
"""
HEADER = """
template <int N> __device__ __noinline__ float wave(float x) { return sinf(x) * wave<N - 1>(x); }
template <> __device__ float wave<0>(float x) { return x; }
"""


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    return tmp_path_factory.mktemp("hidden")


@pytest.fixture(scope="module")
def cluster(hidden):
    need("nvcc", "ninja", "ip", "nsenter")
    need_module("ray")
    if not private_mounts():
        missing("a namespace of the test's own")
    toolkit = toolkit_root()
    started = RayCluster([hidden, FAKES, BUILD / "libexec", toolkit / "nvvm", toolkit / "bin"])
    yield started
    started.close()


@pytest.fixture(autouse=True)
def out_of_sight(hidden, monkeypatch, request):
    folder = hidden / request.node.name.replace("[", "-").rstrip("]")[:60]
    (folder / "tmp").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))


class Build:
    """One compile, with other work waiting for the only local slot so that the cluster pays."""

    def __init__(self, cluster, command, *options, env=None, gate='grep -q "cubake: " log'):
        rules = "rule run\n  command = $line\n" + f"build k.o: run\n  line = {command} -o k.o\n"
        chore = "test -e k.o || sleep 0.5"
        write(
            {
                "build.ninja": rules
                + "".join(f"build {n}: run\n  line = {chore}\n" for n in range(80))
            }
        )
        script = f"until {gate}; do sleep 0.05; done; exec ninja --quiet"
        with open("log", "w") as log:
            self.process = subprocess.Popen(
                [*cluster.prefix, CUBAKE, "--cluster=ray", "-j1", *options, "sh", "-c", script],
                env={**os.environ, **cluster.env, **(env or {})},
                stdout=log,
                stderr=log,
            )

    def finish(self, fails=False):
        assert (self.process.wait(120) != 0) == fails, Path("log").read_text()
        self.log = Path("log").read_text()
        report = json.loads(run(CUBAKE, "report", "--json").stdout)
        self.warnings = [note for note in report["notes"] if "cluster" in note]
        self.steps = {step["tool"]: step for step in report["steps"]}
        return self


def fake_build(cluster, script, **options):
    write({"k.cu": script + "\n"})
    return Build(cluster, f"{FAKES}/nvcc -c k.cu", **options)


def remote_cicc(cluster):
    """Waits until one runs."""
    found = []

    def look():
        for process in psutil.Process(cluster.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.name() == "cicc":
                    found.append(process)
        return found

    wait_until(look)
    return found[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for_idle(cluster):
    wait_until(lambda: [cluster.ask("free").get(k) for k in ("CPU", "memory")] == [3, 24 * GB])


@pytest.mark.parametrize(("flags", "away"), [("-O3", {"cicc", "ptxas"}), ("-lineinfo", {"cicc"})])
def test_remote_steps_give_the_local_object_and_messages(cluster, flags, away):
    write({"src/k.cu": KERNEL % 1, "kernel.h": HEADER})
    command = f"nvcc {flags} -arch=sm_80 -c src/k.cu"
    local = cubake("--cache-dir=local", *command.split(), "-o", "local.o")
    build = Build(cluster, command, "--summary=summary.json").finish()
    assert Path("k.o").read_bytes() == Path("local.o").read_bytes()
    assert "unused" in local.stderr and local.stderr in build.log
    nodes = {tool: step["node"] for tool, step in build.steps.items() if step["node"]}
    assert set(nodes) == away
    assert not any(cluster.head.startswith(node.split("/")[1]) for node in nodes.values())
    assert json.loads(Path("summary.json").read_text())["steps"]["remote"] == len(away)
    assert nodes["cicc"] in run(CUBAKE, "report").stdout
    assert "the cluster lends 2 cores" in build.log and not build.warnings


def test_a_worker_that_is_killed_in_mid_step_costs_only_time(cluster):
    write({"src/k.cu": KERNEL % 8, "kernel.h": HEADER})
    command = "nvcc -arch=sm_80 -c src/k.cu"
    build = Build(cluster, command)
    cicc = remote_cicc(cluster)
    cicc.suspend()
    cicc.parent().kill()
    build.finish()
    assert has_ended(cicc)
    cubake("--cache-dir=local", *command.split(), "-o", "local.o")
    assert Path("k.o").read_bytes() == Path("local.o").read_bytes()
    assert build.steps["cicc"]["node"]
    assert len(build.warnings) == 1 and "its worker was lost" in build.warnings[0]


def test_a_step_that_is_stuck_on_its_worker_runs_here(cluster):
    go = cluster.folder / "unstuck"
    build = fake_build(cluster, f"await {go} 1", env={"CUBAKE_RAY_TIMEOUT": "3"})
    cicc = remote_cicc(cluster)
    wait_until(lambda: has_ended(cicc))
    go.write_text("\n")
    build.finish()
    assert build.steps["cicc"]["node"] is None
    assert len(build.warnings) == 1 and "did not end" in build.warnings[0]


def test_a_compile_error_comes_back_once_and_no_secret_goes_out(cluster):
    runs, go = cluster.folder / "errors", cluster.folder / "go"
    script = f"log {runs} ran\nawait {go} 1\nsay k.cu(1): error: no such thing\nfail 2"
    build = fake_build(cluster, script, env={"MY_TOKEN": "hunter22"})
    assert "MY_TOKEN" not in remote_cicc(cluster).environ()
    go.write_text("\n")
    build.finish(fails=True)
    assert "k.cu(1): error: no such thing" in build.log
    assert "(exit status 2)" in build.log
    assert runs.read_text() == "ran\n"
    assert build.steps["cicc"]["node"] and not build.warnings


def test_a_step_that_is_killed_gets_twice_the_memory_and_then_runs_here(cluster):
    wait_for_idle(cluster)
    first, second, go = (cluster.folder / name for name in ("first", "second", "go-on"))
    build = fake_build(cluster, f"killed-once {first}\nawait {go} 1\nkilled-once {second}")
    wait_until(first.exists)
    wait_until(lambda: cluster.ask("free")["memory"] == 16 * GB)
    go.write_text("\n")
    build.finish()
    assert second.exists() and build.steps["cicc"]["node"] is None
    assert len(build.warnings) == 1 and "it was killed" in build.warnings[0]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_build_ends_its_remote_steps(cluster, how):
    build = fake_build(cluster, "sleep 300")
    cicc = remote_cicc(cluster)
    build.process.send_signal(how)
    assert build.process.wait(60) != 0
    wait_until(lambda: has_ended(cicc))
    assert not Path("k.o").exists()


def test_a_node_keeps_its_tools_and_replaces_a_damaged_one(cluster):
    def tools():
        return {path: path.stat().st_ino for path in cluster.folder.glob("?/*/tools-*/bin/cicc")}

    fake_build(cluster, "// first").finish()
    kept = tools()
    Path("k.o").unlink()
    assert fake_build(cluster, "// second", env={"CUBAKE_CACHE_DIR": "other"}).process.wait() == 0
    assert kept and kept.items() <= tools().items()
    for path in tools():
        path.write_bytes(bytes(path.stat().st_size))
    Path("k.o").unlink()
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    build = fake_build(cluster, "// third").finish()
    assert build.steps["cicc"]["node"] and not build.warnings


@pytest.mark.parametrize(
    ("taken", "warning"),
    [({"CPU": 1}, "no free core"), ({"memory": 4.5 * GB}, "no worker took it within 1 s")],
    ids=["cores", "memory"],
)
def test_a_full_cluster_leaves_the_step_here(cluster, taken, warning):
    wait_for_idle(cluster)
    cluster.ask("reserve", taken)
    try:
        if "CPU" in taken:
            wait_until(lambda: "CPU" not in cluster.ask("free"))
        build = fake_build(cluster, "", env={"CUBAKE_RAY_PATIENCE": "1"}).finish()
    finally:
        cluster.ask("release")
    assert build.steps["cicc"]["node"] is None
    assert len(build.warnings) == 1
    assert all(warning in line for line in build.warnings)


@pytest.mark.parametrize(
    ("env", "warning"),
    [
        ({"CUBAKE_RAY_PYTHON": "/no/such"}, "CUBAKE_RAY_PYTHON names no program"),
        ({"CUBAKE_RAY_PYTHON": "false"}, "its helper process ended"),
        ({"CUBAKE_RAY_PATIENCE": "long"}, "takes a number of seconds, not 'long'"),
        ({"PYTHONPATH": "broken"}, "cannot import Ray"),
        ({"RAY_ADDRESS": "127.0.0.1:9"}, "had not answered"),
    ],
    ids=["python", "helper", "patience", "ray", "address"],
)
def test_a_cluster_that_cannot_be_used_gets_one_warning(cluster, env, warning):
    write({"broken/ray.py": "raise ImportError('none here')"})
    gate = {"gate": "true"} if "RAY_ADDRESS" in env else {}
    build = fake_build(cluster, "", env=env, **gate).finish()
    assert len(build.warnings) == 1 and warning in build.warnings[0]


def test_with_no_address_the_cluster_is_the_one_that_the_user_started(cluster):
    def address(prepare):
        code = f"import os; from cubake_ray.address import *; {prepare}; print(cluster_address())"
        env = {"PYTHONPATH": ROOT / "python/cluster", "RAY_ADDRESS": "auto"}
        return run(*cluster.prefix, sys.executable, "-c", code, env=env, check=False)

    assert address("pass").stdout.strip() == cluster.env["RAY_ADDRESS"]
    # Root can see every user's nodes, so this process only claims to be another user.
    assert "no Ray node" in address("os.getuid = os.geteuid = lambda: 61001").stderr


def test_another_kind_of_cluster_is_refused():
    result = run(CUBAKE, "--cluster", "dask", "true", check=False)
    assert result.returncode != 0 and "ray or none" in result.stderr


# Last, since the node does not come back.
def test_a_step_whose_node_is_lost_goes_to_the_other(cluster):
    wait_for_idle(cluster)
    go = cluster.folder / "go-again"
    build = fake_build(cluster, f"await {go} 1")
    cicc = remote_cicc(cluster)
    cluster.ask("remove_node", Path(cicc.exe()).relative_to(cluster.folder).parts[0])
    wait_until(lambda: has_ended(cicc))
    go.write_text("\n")
    build.finish()
    assert build.steps["cicc"]["node"]
    assert len(build.warnings) == 1 and "its worker was lost" in build.warnings[0]
