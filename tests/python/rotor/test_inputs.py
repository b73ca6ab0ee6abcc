import json
import math
import os
import pickle
import random
from dataclasses import asdict, replace

import pytest

from cubake import rotor
from cubake.rotor import host, table
from cubake.rotor.profile import StageLayout
from cubake.rotor.quantities import format_size, parse_budget
from helpers import write

GOOD = {"ftime": [1.5], "btime": [2, 3], "x": [1, 2], "xbar": [0, 3], "ftmp": [0], "btmp": [1, 2]}


@pytest.mark.parametrize("field", GOOD)
@pytest.mark.parametrize("value", [-1, math.nan, math.inf, "1", None, True, [1]])
def test_a_bad_value_names_its_field(field, value):
    with pytest.raises(ValueError, match=rf"^{field}\[0\] must be"):
        rotor.Chain(**{**GOOD, field: [value, *GOOD[field][1:]]})


@pytest.mark.parametrize("field", GOOD)
@pytest.mark.parametrize("value", [[], [5, 5, 5], 7, "12", None])
def test_a_bad_list_names_its_field(field, value):
    with pytest.raises(ValueError, match=rf"\b{field}\b"):
        rotor.Chain(**{**GOOD, field: value})


def test_sizes_are_whole_and_records_hold_their_activations():
    assert rotor.Chain(**{**GOOD, "x": iter([1.0, 2])}) == rotor.Chain(**GOOD)
    with pytest.raises(ValueError, match=r"x\[1\] must be a whole number"):
        rotor.Chain(**{**GOOD, "x": [1, 1.5]})
    with pytest.raises(ValueError, match=r"xbar\[1\] is 1, less than x\[1\]"):
        rotor.Chain(**{**GOOD, "xbar": [1, 1]})


@pytest.mark.parametrize(
    ("text", "size"),
    [("8GiB", 8 << 30), (" 1.5 gib\n", 3 << 29), ("8G", 8 << 30), ("8GB", 8 * 10**9), (2.5, 2)],
)
def test_budgets(text, size):
    assert parse_budget(text) == size


@pytest.mark.parametrize("budget", ["", "GiB", "-1G", "8 GiBs", "1e9", -1, math.nan, None, True])
def test_bad_budgets(budget):
    with pytest.raises(ValueError, match=r"^budget must be"):
        rotor.solve(rotor.Chain(**GOOD), budget)


def test_a_printed_size_is_enough_as_a_budget():
    generator = random.Random(0)
    for size in (generator.randrange(1024, 2 ** generator.randint(11, 50)) for _ in range(500)):
        assert size <= parse_budget(format_size(size).split("(")[1][:-1]) <= size * 1.01


@pytest.mark.parametrize("slots", [0, -1, 2.5, "500"])
def test_bad_slots(slots):
    with pytest.raises(ValueError, match=r"^slots must be"):
        rotor.solve(rotor.Chain(**GOOD), 100, slots)


def test_infeasible_crosses_processes():
    error = pickle.loads(pickle.dumps(rotor.Infeasible("too small", 7)))
    assert (str(error), error.smallest) == ("too small", 7)


@pytest.mark.parametrize(("stages", "slots"), [(50, 10**12), (30_000, 5000)])
def test_a_huge_table_is_refused_before_any_solver_runs(random_chain, monkeypatch, stages, slots):
    monkeypatch.setattr(table, "solver", None)
    with pytest.raises(MemoryError, match=f"{stages} stages and {slots} slots needs"):
        rotor.solve(random_chain(0, stages, size=10**12), 10**13, slots)


@pytest.mark.parametrize(
    ("groups", "left"),
    [("", 9 * 1024), ("0::/job/step\n", 2500), ("3:cpu:/job\n4:memory:/job\n", 700)],
)
def test_available_memory_heeds_every_ancestor_cgroup(tmp_path, groups, left):
    files = {
        "proc/meminfo": "MemTotal: 99 kB\nMemAvailable: 9 kB\n",
        "proc/self/cgroup": groups,
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/memory.max": "5000\n",
        "sys/fs/cgroup/job/memory.current": "3000\n",
        "sys/fs/cgroup/job/memory.stat": "anon 2500\ninactive_file 500\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000\n",
        "sys/fs/cgroup/memory/job/memory.usage_in_bytes": "300\n",
    }
    write(files, tmp_path)
    assert host.available_memory(tmp_path) == left


PROFILE = rotor.Profile(rotor.Chain(**GOOD), (StageLayout(("0",), (0,), ("0.a",)),), "cpu", ((2,),))


def test_a_profile_survives_its_file(tmp_path):
    path = tmp_path / "profile.json"
    PROFILE.save(path)
    assert rotor.Profile.load(path) == PROFILE
    path.write_bytes(b"\xef\xbb\xbf " + path.read_bytes().replace(b", ", b",\r\n"))
    assert rotor.Profile.load(path) == PROFILE


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: os.truncate(path, 1 << 36), "larger than 4 MiB"),
        (lambda path: path.write_text(path.read_text(), encoding="utf-16"), "UTF-8"),
        (lambda path: path.write_text(path.read_text(), encoding="utf-16-le"), "UTF-8"),
        (lambda path: path.write_text('["]",' * 500_000), "more than 16 deep"),
        (lambda path: path.write_text("1" * 4_000_000), "more than 400 digits"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
        (lambda path: (path.unlink(), path.symlink_to("/dev/zero")), "not a regular file"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, make, cause):
    PROFILE.save(tmp_path / "profile.json")
    make(tmp_path / "profile.json")
    with pytest.raises(ValueError, match=cause):
        rotor.Profile.load(tmp_path / "profile.json")


def test_a_profile_with_an_empty_stage_is_refused(tmp_path):
    replace(PROFILE, stages=(StageLayout(()),)).save(tmp_path / "profile.json")
    with pytest.raises(ValueError, match=r"stages\[0\] has no layers"):
        rotor.Profile.load(tmp_path / "profile.json")


@pytest.mark.parametrize("field", ["format", "version", *asdict(PROFILE)])
@pytest.mark.parametrize("value", [None, 2, [3]])
def test_a_bad_profile_names_its_field(tmp_path, field, value):
    path = tmp_path / "profile.json"
    PROFILE.save(path)
    path.write_text(json.dumps({**json.loads(path.read_text()), field: value}))
    with pytest.raises(ValueError, match=rf"profile\.json': .*{field}"):
        rotor.Profile.load(path)


def test_a_damaged_profile_raises_nothing_but_value_errors(tmp_path):
    path, generator, refused = tmp_path / "profile.json", random.Random(0), 0
    PROFILE.save(path)
    good = path.read_bytes()
    for _ in range(500):
        at = generator.randrange(len(good))
        junk = generator.choice([b"", b"-", b"[]", b"{}", b'"', b"\xff", b"1e999", b"[" * 9999])
        path.write_bytes(good[:at] + junk + good[at + generator.randrange(4) :])
        try:
            rotor.Profile.load(path)
        except ValueError as error:
            refused += "cannot read the profile" in str(error)
    assert refused > 300
