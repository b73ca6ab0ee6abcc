"""DDP and FSDP2 with two processes, which run this file as a script."""

import copy
import os
import subprocess
import sys
import warnings
from datetime import timedelta

import torch
from torch import distributed, nn

from cubake import rotor
from cubake.rotor.choosing import least_budget

WIDTH = 8


def test_two_processes(native, tmp_path):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, __file__, str(tmp_path / "store")]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=500)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("equal") == 2  # The two processes' lines may interleave.


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x, side=1):
        return x + self.down(nn.functional.dropout(self.up(x * side).sin().tanh()))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(WIDTH))
        self.layers = nn.ModuleList(Block() for _ in range(3))

    def forward(self, x):
        side = x * self.gain
        for layer in self.layers:
            x = layer(x, side)
        return x


class Centred(nn.Linear):
    def forward(self, x):
        mean = x.detach().mean(0)
        distributed.all_reduce(mean)
        return super().forward(x - mean)


def communicating():
    model = Net()
    for block in model.layers:
        block.up = Centred(WIDTH, 4 * WIDTH)
    return model


def sequential():
    return nn.Sequential(*(Block() for _ in range(4)))


def train(model, rank):
    """In the second step, only one process gets a batch that is larger than the sample."""
    torch.manual_seed(rank)
    optimiser, outputs = torch.optim.SGD(model.parameters(), 0.1), []
    for rows in 64, 60 + 8 * rank, 32:
        optimiser.zero_grad()
        outputs.append(model(torch.randn(rows, WIDTH)))
        outputs[-1].square().mean().backward()
        optimiser.step()
    tensors = [t for weight in model.parameters() for t in (weight, weight.grad)]
    return outputs, [t.full_tensor() if hasattr(t, "full_tensor") else t for t in tensors]


def plan(model):
    sample = torch.randn(64, WIDTH)
    profile = rotor.measure(model, sample)
    budget = least_budget(profile) if profile.blocks else "80%"
    planned = rotor.checkpointed(model, sample, budget, profile=profile)
    assert planned.plan == rotor.solve(profile, budget)
    assert planned.plan.choices or "Fck" in str(planned.plan.operations)
    return planned


def compare(rank):
    def shard(model, parts=(Block,), **options):
        for module in [*(m for m in model.modules() if isinstance(m, parts)), model]:
            fully_shard(module, **options)
        return model

    def shard_inside(model):
        for block in model.layers:
            fully_shard(block.up)
        return shard(model)

    def shard_in_halves(model):
        return shard(model, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))

    ddp = nn.parallel.DistributedDataParallel
    for make, spread, is_planned_first in [
        (Net, ddp, True),
        (sequential, ddp, True),
        (communicating, ddp, True),
        (Net, shard, True),
        (Net, shard_in_halves, False),
        (Net, shard_inside, False),
        (sequential, shard, False),
    ]:
        torch.manual_seed(0)
        model = make()
        expected = train(spread(copy.deepcopy(model)), rank)
        planned = spread(plan(model)) if is_planned_first else plan(spread(model))
        if spread is not ddp:
            planned.set_requires_gradient_sync(True)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.testing.assert_close(train(planned, rank), expected, rtol=0, atol=0)
        warned = any("larger than the sample" in str(warning.message) for warning in caught)
        assert warned == (rank == 1 and (spread is not ddp or make is communicating))

    try:
        shard(plan(sequential()))(torch.randn(64, WIDTH))
    except RuntimeError as error:
        assert "call fully_shard first" in str(error)
    else:
        raise AssertionError("a Sequential that was sharded after it was planned has run")


if __name__ == "__main__":
    import gc

    import torch._dynamo
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    gc.freeze()
    child = os.fork()  # After the imports, which take longer than the test.
    rank, timeout = int(not child), timedelta(seconds=200)
    distributed.init_process_group("gloo", f"file://{sys.argv[1]}", timeout, 2, rank)
    compare(rank)
    distributed.barrier()
    print("equal", flush=True)
    os._exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
