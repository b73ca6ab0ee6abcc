"""Time against peak memory of a training step on a GPU: rotor and `checkpoint_sequential`.

Rotor's budgets are the peaks that `checkpoint_sequential` reaches, and then some of its own.
A plan leaves room for the allocator's worst case, so it stays a little under its budget; `matched`
is rotor with that room added to the budget, as far as its measured peak stays within the peer's.
Writes results.json, for rotor_plot.py. Fails if a peak is over its budget.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint_sequential

from cubake import rotor

Forward = Callable[[Tensor], Tensor]
SEGMENTS = (2, 3, 4, 6, 8)
SHARES_OF_RANGE = (0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1)


def resnet() -> tuple[nn.Sequential, Tensor, Tensor]:
    """ResNet-101, 256 images of 224 x 224."""
    from torchvision.models import resnet101

    net = resnet101().to(memory_format=torch.channels_last)
    model = nn.Sequential(
        nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool),
        *[*net.layer1, *net.layer2, *net.layer3, *net.layer4],
        nn.Sequential(net.avgpool, nn.Flatten(), net.fc),
    )
    images = torch.randn(256, 3, 224, 224).to(memory_format=torch.channels_last)
    return model, images, torch.randint(1000, (256,))


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Any:
        query, key, value = self.project(x).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.merge(mixed.transpose(1, 2).flatten(2))


class Residual(nn.Module):
    def __init__(self, width: int, *layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.LayerNorm(width), *layers, nn.Dropout(0.1))

    def forward(self, x: Tensor) -> Any:
        return x + self.branch(x)


def transformer() -> tuple[nn.Sequential, Tensor, Tensor]:
    """A decoder of 24 blocks, 1024 wide, on 16 sequences of 1024 tokens."""
    width, words = 1024, 8192
    model = nn.Sequential(nn.Embedding(words, width))
    for _ in range(24):
        model.append(Residual(width, Attention(width)))
        wide = [nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)]
        model.append(Residual(width, *wide))
    model.append(nn.Sequential(nn.LayerNorm(width), nn.Linear(width, words)))
    return model, torch.randint(words, (16, 1024)), torch.randint(words, (16, 1024))


class Training:
    def __init__(self, model: nn.Sequential, sample: Tensor, labels: Tensor, runs: int) -> None:
        self.model, self.sample, self.labels = model.cuda(), sample.cuda(), labels.cuda()
        self.runs = runs
        # Without the cache, which would cost checkpoint_sequential a copy of all weights.
        self.autocast = partial(torch.autocast, "cuda", torch.bfloat16, cache_enabled=False)

    def loss(self, output: Tensor) -> Tensor:
        return functional.cross_entropy(output.flatten(0, -2), self.labels.flatten())

    def step(self, forward: Forward) -> tuple[float, int]:
        """Seconds, and the peak above the weights and their gradients."""
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        before, start = torch.cuda.memory_allocated() - self.sample.nbytes, time.perf_counter()
        with self.autocast():
            output = forward(self.sample)
            loss = self.loss(output)
        torch.autograd.backward(loss)
        torch.cuda.synchronize()
        return time.perf_counter() - start, torch.cuda.max_memory_allocated() - before

    def compare(self, **forwards: Forward) -> dict[str, Any]:
        """The median time and the highest peak of each, taking turns after one round to warm up."""
        results: dict[str, list[tuple[float, int]]] = {name: [] for name in forwards}
        order = deque(forwards)
        for _ in range(self.runs + 1):
            order.rotate()  # A GPU's clock depends on what ran just before.
            for name in order:
                results[name].append(self.step(forwards[name]))
        timed = {name: steps[1:] for name, steps in results.items()}
        return {
            name: {"time": statistics.median(t for t, _ in steps), "peak": max(p for _, p in steps)}
            for name, steps in timed.items()
        }

    def cases(self) -> Iterator[dict[str, Any]]:
        self.step(self.model)  # Makes the weights' gradients.
        start = time.perf_counter()
        with self.autocast():
            profile = rotor.measure(self.model, self.sample, self.loss)
        seconds = time.perf_counter() - start
        points = rotor.curve(profile.chain, slots=5000)
        yield {"measuring": seconds, "curve": points, "chain": vars(profile.chain)}

        planned = partial(rotor.checkpointed, self.model, self.sample, profile=profile)

        def matched(peak: int) -> Forward:
            within = planned(peak)
            room = within.plan.peak - self.step(within)[1]
            larger = (planned(peak + int(room * share)) for share in (1.2, 1.1, 1, 0.8, 0.5))
            best: Forward = next((m for m in larger if self.step(m)[1] <= peak), within)
            return best

        for segments in SEGMENTS:
            peer = partial(checkpoint_sequential, self.model, segments, use_reentrant=False)
            peak = self.step(peer)[1]
            results = self.compare(sequential=peer, rotor=planned(peak), matched=matched(peak))
            yield {"segments": segments, "budget": peak, **results}
        least, most = rotor.smallest_budget(profile.chain), points[-1].budget
        for share in SHARES_OF_RANGE:
            budget = least + int(share * (most - least))
            others = {"plain": self.model} if share == 1 else {}
            yield {"budget": budget, **self.compare(rotor=planned(budget), **others)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    models: dict[str, list[dict[str, Any]]] = {}
    machine = f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    results, failed = {"version": 1, "machine": machine, "models": models}, False
    for name, make in {"ResNet-101": resnet, "Transformer": transformer}.items():
        for case in Training(*make(), options.runs).cases():
            models.setdefault(name, []).append(case)
            (options.folder / "results.json").write_text(json.dumps(results))
            print(name, {k: v for k, v in case.items() if k not in ("curve", "chain")}, flush=True)
            failed |= "rotor" in case and case["rotor"]["peak"] > case["budget"]
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
