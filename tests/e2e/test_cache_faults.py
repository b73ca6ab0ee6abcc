"""A cache that is damaged, full, shared or interrupted costs time and nothing else.

CACHE_KILLS and CACHE_BUILDS set how many kills, and how many builds at once.
"""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cache_support import build, cache_folder, entries, is_hit, report, warm
from helpers import BUILD, CUBAKE, cubake, run, write

KILLS = int(os.environ.get("CACHE_KILLS", "20"))
BUILDS = int(os.environ.get("CACHE_BUILDS", "4"))


@pytest.fixture(autouse=True)
def source(here):
    write({"a.c": 'int x = X;\nasm(".incbin \\"data\\"");\n'})
    Path("data").write_bytes(random.Random(1).randbytes(200_000))


def cache_command(action, *options, **keywords):
    result = run(CUBAKE, *options, "cache", action, **keywords)
    return {line.split()[0]: line.split()[1] for line in result.stdout.splitlines()}


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    "damage", [flip_a_bit, lambda data: data[:-1], lambda data: b"", lambda data: bytes(len(data))]
)
def test_damage_is_a_miss_and_is_mended(damage):
    warm("-DX=1")
    for path in [*entries(), *cache_folder().glob("compiles-v1/[sd]i*")]:
        path.write_bytes(damage(path.read_bytes()))
    warm("-DX=1")


def test_verify_removes_what_is_damaged():
    warm("-DX=1")
    assert cache_command("verify")["damaged"] == "0"
    largest = max(entries(), key=lambda path: path.stat().st_size)
    largest.write_bytes(flip_a_bit(largest.read_bytes()))
    assert run(CUBAKE, "cache", "verify", check=False).returncode == 1
    assert not largest.exists()
    build("-DX=1")
    assert "evicted or damaged" in report()


def test_a_cache_that_takes_no_writes_still_serves():
    warm("-DX=1")
    # Unlike permissions, these also stop root.
    for name in ("size", "claims", "digests"):
        (cache_folder() / "compiles-v1" / name).unlink()
        (cache_folder() / "compiles-v1" / name).mkdir()
    for shard in (cache_folder() / "compiles-v1" / f"{number:02x}" for number in range(256)):
        shard.chmod(0o555) if shard.exists() else shard.touch()
    build("-DX=2")
    assert is_hit(build("-DX=1"))


def test_a_cache_folder_that_cannot_be_made():
    result = cubake("--cache-dir", "a.c/cache", "gcc", "-DX=1", "-c", "a.c")
    assert result.summary["steps"]["run"] == 1


def test_a_full_disk(here):
    (here / "small").mkdir()
    in_namespace = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=64k none small"
    if not shutil.which("unshare") or run(*in_namespace, mount, check=False).returncode != 0:
        script = "ln -s /dev/full small/compiles-v1"  # The nearest thing without a mount.
    else:
        script = mount
    compile_twice = f"for o in 1.o 2.o; do {CUBAKE} --cache-dir small gcc -DX=1 -c a.c -o $o; done"
    run(*(in_namespace if script == mount else ["sh", "-ec"]), f"{script}; {compile_twice}")
    run("gcc", "-DX=1", "-c", "a.c")
    assert Path("1.o").read_bytes() == Path("2.o").read_bytes() == Path("a.o").read_bytes()


def test_commands_touch_only_what_cubake_wrote(here):
    mine = ["ab/" + "c" * 62, "size", "libraries/notes", "libraries/v1/mine/a.so", "compiles-v1/x"]
    mine += ["headers-v1/mine.h", "self-tests/mine", "self-tests/dropping-v1/mine", "history.txt"]
    write(dict.fromkeys(mine, "mine"))
    options = ["--cache-dir", here]
    Path("data").write_bytes(random.Random(1).randbytes(2_000_000))
    warm("-DX=1", options=options)
    write({f"libraries/v1/demo-{'0' * 24}/a.so": "built"})
    write({f"headers-v1/{'0' * 64}/start.gch": "built"})
    stats = cache_command("stats", *options)
    assert int(stats["entries"]) > 0 and stats["libraries"] == stats["headers"] == "1"

    cache_command("verify", *options)
    assert cache_command("trim", *options)["removed"] == "0"
    assert cache_command("trim", *options, env={"CUBAKE_CACHE_SIZE": "1M"})["removed"] != "0"
    cleared = cache_command("clear", *options)
    assert cleared["entries"] == cleared["libraries"] == cleared["headers"] == "0"
    assert [Path(name).read_text() for name in mine] == ["mine"] * len(mine)
    assert run(CUBAKE, "cache", "purge", check=False).returncode == 2


def test_two_builds_do_a_shared_step_once():
    write({"a.c": "sleep 1\n"})
    slow = BUILD / "fakes/gcc"
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda o: cubake(slow, "-c", "a.c", "-o", o), "12")
        assert sum(result.summary["steps"]["run"] for result in results) == 1
    assert Path("1").read_bytes() == Path("2").read_bytes()


def plain_objects(count):
    for value in range(count):
        run("gcc", f"-DX={value}", "-c", "a.c", "-o", "plain.o")
        yield Path("plain.o").read_bytes()


def test_builds_at_once_under_eviction():
    expected = list(plain_objects(12))
    limit = 1_500_000

    def work(number):
        hits = 0
        for value in random.Random(number).choices(range(len(expected)), k=3 * BUILDS):
            command = ["gcc", f"-DX={value}", "-c", "a.c", "-o", f"{number}.o"]
            hits += is_hit(cubake(*command, env={"CUBAKE_CACHE_SIZE": limit}))
            assert Path(f"{number}.o").read_bytes() == expected[value]
        return hits

    with ThreadPoolExecutor(BUILDS) as pool:
        assert sum(pool.map(work, range(BUILDS))) > 0
    assert sum(path.stat().st_size for path in entries()) <= limit
    assert cache_command("verify")["damaged"] == "0"


def kill_with_engine(process):
    """The engine, which writes the cache, is a child."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    for pid in [*map(int, children), process.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def test_kills_at_random_moments(here):
    Path("data").write_bytes(random.Random(1).randbytes(4_000_000))
    env = {"CUBAKE_CACHE_SIZE": "30M", "TMPDIR": str(here)}
    build("-DX=-1", env=env)
    began = time.monotonic()
    cubake("gcc", "-DX=-2", "-c", "a.c", env=env)
    duration = time.monotonic() - began

    moments = random.Random(2)
    for value in range(KILLS):
        command = [CUBAKE, "--quiet", "gcc", f"-DX={value}", "-c", "a.c", "-o", "killed.o"]
        process = subprocess.Popen(command, env={**os.environ, **env}, stderr=subprocess.DEVNULL)
        time.sleep(moments.uniform(0, duration))
        kill_with_engine(process)
        build(f"-DX={value}", env=env)
    assert cache_command("verify")["damaged"] == "0"


@pytest.mark.parametrize("name", ["history", "last-build.json"])
def test_a_named_pipe_in_the_cache_folder_blocks_nothing(here, name):
    write({"a.c": "int a;\n"})
    cubake("--cache-dir", "c", "gcc", "-c", "a.c")
    (path,) = (path for path in here.glob(f"c/{name}*") if path.suffix != ".lock")
    path.unlink()
    os.mkfifo(path)
    report = run(CUBAKE, "--cache-dir", "c", "report", check=False, timeout=60)
    assert ("not a regular file" in report.stderr) == (name == "last-build.json")
    cubake("--cache-dir", "c", "gcc", "-c", "a.c", "-O2", timeout=60)
