"""Time against peak memory of a Llama's training step: rotor, whole blocks and torch.compile.

The peer checkpoints the first blocks with torch's `checkpoint`, which is the best choice of whole
blocks when all are alike. rotor gets the peer's measured peak as its budget. `matched` is rotor
with its unused room added to the budget, as far as its measured peak stays within the peer's.
Writes results.json, for rotor_plot.py. Fails if a peak is over its budget, or if rotor is not 5%
faster at two of the three budgets, or is more than 2% slower at one.
"""

from __future__ import annotations

import argparse
import itertools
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
import torch._functorch.config
import transformers

from cubake import rotor

Forward = Callable[..., Any]
SHARES_CHECKPOINTED = (0.75, 0.5, 0.25)
COMPILER_BUDGETS = (0.25, 0.5, 0.75, 1.0)
FIELDS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
# The configuration, and the sequences and tokens of a batch. The first has 1.1 billion weights.
SIZES = {
    "1B": ((32000, 2048, 5632, 22, 32, 4), (12, 2048)),
    "tiny": ((64, 64, 176, 8, 4, 2), (4, 64)),
}


class Training:
    def __init__(self, size: str, device: str, runs: int) -> None:
        numbers, shape = SIZES[size]
        settings: dict[str, Any] = dict(zip(FIELDS, numbers))
        config = transformers.LlamaConfig(**settings, use_cache=False)
        kind: Any = transformers.LlamaForCausalLM
        with torch.device(device):
            self.model = kind(config).to(torch.bfloat16).train()
            words = torch.randint(config.vocab_size, shape)
        self.batch = {"input_ids": words, "labels": words.clone()}
        self.blocks = self.model.model.layers
        self.is_gpu, self.runs = device == "cuda", runs
        self.model.gradient_checkpointing_enable({"use_reentrant": False})
        self.checkpoint_first(0)

    def checkpoint_first(self, count: int) -> None:
        for i, block in enumerate(self.blocks):
            block.gradient_checkpointing = i < count

    def whole_blocks(self, count: int, **batch: Any) -> Any:
        self.checkpoint_first(count)
        try:
            return self.model(**batch)
        finally:
            self.checkpoint_first(0)

    def seconds(self, forward: Forward) -> float:
        wait = torch.cuda.synchronize if self.is_gpu else torch.cpu.synchronize
        wait()
        start = time.perf_counter()
        output = forward(**self.batch)
        output.loss.backward()
        wait()
        return time.perf_counter() - start

    def peak(self, forward: Forward) -> int:
        """Above the weights and their gradients."""
        batch = sum(tensor.nbytes for tensor in self.batch.values())
        if self.is_gpu:
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            self.seconds(forward)
            return batch + torch.cuda.max_memory_allocated() - before
        profiler: Any = torch.autograd.profiler.profile(profile_memory=True)
        with profiler:
            self.seconds(forward)
        events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
        events.sort(key=lambda event: event.start_ns())
        return batch + int(max(itertools.accumulate(event.nbytes() for event in events)))

    def compare(self, **forwards: Forward) -> dict[str, Any]:
        """The median time and the highest peak of each, taking turns after one round to warm up."""
        times: dict[str, list[float]] = {name: [] for name in forwards}
        order = deque(forwards)
        for _ in range(self.runs + 1):
            order.rotate()  # A GPU's clock depends on what ran just before.
            for name in order:
                times[name].append(self.seconds(forwards[name]))
        return {
            name: {
                "time": statistics.median(times[name][1:]),
                "peak": max(self.peak(forward) for _ in range(2)),
            }
            for name, forward in forwards.items()
        }

    def cases(self, backend: str) -> Iterator[dict[str, Any]]:
        every = partial(self.whole_blocks, len(self.blocks))
        yield self.compare(plain=self.model, every_block=every)

        start = time.perf_counter()
        profile = rotor.measure(self.model, kwargs=self.batch)
        yield {"measuring": time.perf_counter() - start}
        planned = partial(rotor.checkpointed, self.model, None, kwargs=self.batch, profile=profile)

        for share in SHARES_CHECKPOINTED:
            count = round(share * len(self.blocks))
            peer = partial(self.whole_blocks, count)
            peak = self.peak(peer)
            within = planned(peak)
            room = peak - self.peak(within)
            larger = (planned(peak + int(room * part)) for part in (1, 0.8, 0.5))
            matched = next((model for model in larger if self.peak(model) <= peak), within)
            results = self.compare(whole_blocks=peer, rotor=within, matched=matched)
            speed = results["whole_blocks"]["time"] / results["matched"]["time"]
            yield {"checkpointed": count, "budget": peak, "speed": speed, **results}

        if backend == "none":
            return
        # Block by block, so that one graph is compiled and not the same one for each block.
        for block in self.blocks:
            block.compile(backend=backend)
        for share in COMPILER_BUDGETS:
            torch.compiler.reset()
            with torch._functorch.config.patch(activation_memory_budget=share):
                yield {"activation_memory_budget": share, **self.compare(compiled=self.model)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--size", choices=SIZES, default="1B")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--backend", default="inductor", help="of torch.compile, or none")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    cases: list[dict[str, Any]] = []
    processor = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    machine = f"{processor}, torch {torch.__version__}, transformers {transformers.__version__}"
    results = {"version": 1, "machine": machine, "models": {f"Llama, {options.size}": cases}}
    for case in Training(options.size, options.device, options.runs).cases(options.backend):
        cases.append(case)
        (options.folder / "results.json").write_text(json.dumps(results))
        print(case, flush=True)

    budgets = [case for case in cases if "budget" in case]
    speeds = sorted(case["speed"] for case in budgets)
    held = all(
        case[name]["peak"] <= case["budget"] for case in budgets for name in ("rotor", "matched")
    )
    is_fast = speeds[1] >= 1.05 and speeds[0] >= 1 / 1.02
    print(f"budgets held: {held}; speeds: {', '.join(f'{speed:.3f}' for speed in speeds)}")
    return int(not (held and is_fast))


if __name__ == "__main__":
    sys.exit(main())
