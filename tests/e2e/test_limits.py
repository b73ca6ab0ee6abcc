"""Limits on cores, processes and scratch space, each in the ways that the machine allows."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from confinement import (
    FAKES,
    cgroup,
    meeting,
    most_at_once,
    own_cgroup,
    private_mounts,
    write_build,
)
from helpers import BUILD, CUBAKE, cubake, need, run

pytestmark = pytest.mark.usefixtures("here")
MOUNTS = private_mounts()


def test_the_users_max_jobs_is_obeyed_with_a_note():
    write_build(["sleep 0.3"] * 4)
    result = cubake("ninja", "-j8", env={"MAX_JOBS": 1})
    assert most_at_once() == 1
    assert ("MAX_JOBS=1" in result.stderr) == (len(os.sched_getaffinity(0)) > 1)


def test_the_users_max_jobs_may_be_more_than_the_cores():
    write_build(["", *[meeting(5) + "\nsleep 0.1"] * 8])
    cubake("sh", "-c", "ninja 0.o && ninja", env={"MAX_JOBS": 5})
    assert most_at_once() == 5


def test_a_packages_own_max_jobs_is_no_limit():
    write_build([meeting(2)] * 4)
    cubake("-j2", "sh", "-c", "export MAX_JOBS=1; ninja")
    assert most_at_once() == 2


@pytest.mark.parametrize(
    "means", ["affinity", "Slurm", *(name for name in ("cpu", "cpuset") if own_cgroup(name))]
)
def test_one_usable_cpu_means_one_compiler(means):
    write_build(["sleep 0.1"] * 4)
    cpu = min(os.sched_getaffinity(0))
    if means == "affinity":
        cubake("ninja", "-j4", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    elif means == "Slurm":
        cubake("ninja", "-j4", env={"SLURM_JOB_ID": 1, "SLURM_CPUS_PER_TASK": 1})
    else:
        with cgroup(means) as group:
            if means == "cpu":
                group.set(("cpu.cfs_quota_us", 100000), ("cpu.max", "100000 100000"))
            elif group.is_v2:
                group.set(("cpuset.cpus", cpu))
            else:
                for level in ("", "inner/"):
                    group.set((f"{level}cpuset.cpus", cpu))
                    group.set((f"{level}cpuset.mems", 0))
            run(*group.prefix, CUBAKE, "ninja", "-j4")
    assert most_at_once() == 1


def threads_of(user):
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            count += len(os.listdir(process / "task")) * (process.stat().st_uid == user)
        except OSError:
            continue
    return count


def test_sixteen_files_under_a_low_rlimit_on_processes():
    """The limit does not bind root, who therefore builds as a user that has no other process."""
    need("prlimit", "setpriv", "ninja")
    user = os.getuid() or 100000 + os.getpid()
    become = (
        [] if os.getuid() else ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for part in (BUILD / "libexec", FAKES):
            shutil.copytree(part, folder / part.name)
        (folder / "bin").mkdir()
        for program in (CUBAKE, shutil.which("ninja")):
            shutil.copy(program, folder / "bin")
        write_build(["sleep 0.1"] * 16, folder=folder, fakes=folder / "fakes")
        limit = ["prlimit", f"--nproc={threads_of(user) + 30}"]
        command = [folder / "bin/cubake", "-j16", folder / "bin/ninja", "-j16"]
        env = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "TMPDIR"), folder)
        run(*become, *limit, *command, cwd=folder, env=env)
        assert len(list(folder.glob("*.o"))) == 16
        assert most_at_once(folder) < 16


if own_cgroup("pids"):

    @pytest.mark.parametrize("most", [16, 40])
    def test_sixteen_files_under_a_cgroups_limit_on_processes(most):
        write_build(["sleep 0.05"] * 16, "nvcc")
        with cgroup("pids") as group:
            group.set(("pids.max", most))
            run(*group.prefix, CUBAKE, "-j16", "ninja", "-j16")
        assert len(list(Path().glob("*.o"))) == 16
        assert most_at_once() < 16


def test_a_tmpdir_that_is_missing_is_passed_over():
    write_build([""], "nvcc")
    assert cubake("ninja", env={"TMPDIR": "/no/such"}).summary["commands"]["passed_through"] == 0


if MOUNTS:

    def with_small_tmpdir(script, **options):
        small = Path("small").resolve()
        small.mkdir()
        script = f'mount -t tmpfs -o size=20m none "$TMPDIR" && {script}'
        return run(*MOUNTS, "sh", "-c", script, CUBAKE, env={"TMPDIR": small}, **options)

    def test_a_small_tmpdir_is_passed_over():
        write_build(["#" * 6_000_000], "nvcc")  # Each of its steps writes a copy.
        with_small_tmpdir('"$0" --no-cache ninja')
        assert Path("0.o").stat().st_size > 6_000_000

    def test_with_no_room_anywhere_the_full_folder_is_named():
        read_only = (
            "for f in /tmp /var/tmp; do mount --rbind $f $f; mount -o remount,bind,ro $f; done"
        )
        result = with_small_tmpdir(f'{read_only}; "$0" --cache-dir "$TMPDIR/c" true', check=False)
        assert f"{Path('small').resolve()} is full" in result.stderr
