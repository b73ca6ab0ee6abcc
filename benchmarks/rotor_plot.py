"""Draws the results.json of rotor_training.py or rotor_llama.py."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

PEER = {"color": "#cf5b00", "marker": "s", "mfc": "none", "ms": 8}
STYLES: dict[str, dict[str, Any]] = {
    "rotor": {"label": "rotor, measured", "color": "#0969da", "marker": "o"},
    "sequential": {"label": "checkpoint_sequential", **PEER},
    "whole_blocks": {"label": "some whole blocks", **PEER},
    "every_block": {"label": "gradient_checkpointing_enable()", **PEER, "mfc": PEER["color"]},
    "compiled": {"label": "activation_memory_budget", "color": "#1a7f37", "marker": "^", "ms": 7},
    "plain": {"label": "no checkpointing", "color": "#24292f", "marker": "x", "ms": 9},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, len(results["models"]), squeeze=False)[0]
    for axes, (name, cases) in zip(panels, results["models"].items()):
        for curve in (case["curve"] for case in cases if "curve" in case):
            budgets, times, _ = zip(*curve)
            predicted = [size / 2**30 for size in budgets], [time * 1e3 for time in times]
            axes.step(*predicted, where="post", color="#8c959f", label="rotor.curve, predicted")
        for method, style in STYLES.items():
            measured = [case[method] for case in cases if method in case]
            if method == "rotor":
                measured += [case["matched"] for case in cases if "matched" in case]
            points = sorted((point["peak"] / 2**30, point["time"] * 1e3) for point in measured)
            if points:
                axes.plot(*zip(*points), **{"ms": 4, "ls": "", **style})
        axes.set(title=name, xlabel="peak memory beside the weights (GiB)", ylabel="step (ms)")
        axes.set_xlim(left=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    figure.savefig(options.picture, dpi=120)


if __name__ == "__main__":
    main()
