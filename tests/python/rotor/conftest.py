import gc
import json
import random
from pathlib import Path

import pytest

import cubake
from cubake import rotor
from cubake.rotor import reference, table
from helpers import need

FIELDS = ("ftime", "btime", "x", "xbar", "ftmp", "btmp")
CASES = json.loads(Path(__file__).with_name("cases.json").read_text())["cases"]


@pytest.fixture(scope="session")
def native_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("native")


@pytest.fixture
def native(native_cache, monkeypatch):
    """The C++ solver, built once, and never the fallback in its place."""
    need("c++")
    monkeypatch.setenv("XDG_CACHE_HOME", str(native_cache))
    assert not cubake.is_fallback(table.solver)
    return table.solver


@pytest.fixture
def quiet_torch(native):
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    gc.freeze()  # Measuring collects garbage, which is slow with all of torch to look through.
    yield
    gc.unfreeze()


@pytest.fixture
def fixed_times(monkeypatch):
    """Matrix products cost most, so that a block's choices do not depend on the machine's load."""

    def times(work, _):
        return [1.0 if "mm." in str(operation.operator) else 0.01 for operation in work()]

    monkeypatch.setattr("cubake.rotor.training.blocks.studying.times_between", times)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(params=["c++", "python"])
def solver(request, monkeypatch):
    """Runs a test with each solver."""
    if request.param == "c++":
        request.getfixturevalue("native")
    else:
        monkeypatch.setattr(table, "solver", reference)


@pytest.fixture(params=CASES, ids=lambda case: case["name"])
def case(request):
    return {**request.param, "chain": rotor.Chain(**{f: request.param[f] for f in FIELDS})}


@pytest.fixture
def random_chain():
    def make(seed, stages, size=6, whole_times=False):
        generator = random.Random(seed)

        def sizes(count):
            return [generator.randint(0, size) for _ in range(count)]

        def times(count):
            if whole_times:
                return [generator.randint(0, 9) for _ in range(count)]
            return [generator.random() * 10 ** generator.randint(-3, 1) for _ in range(count)]

        x = sizes(stages + 1)
        return rotor.Chain(
            ftime=times(stages),
            btime=times(stages + 1),
            x=x,
            xbar=[a + 2 * b for a, b in zip(x, sizes(stages + 1))],
            ftmp=sizes(stages),
            btmp=[a + b for a, b in zip(x, sizes(stages + 1))],
        )

    return make
