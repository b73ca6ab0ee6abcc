"""Carries steps to Ray's workers, and their outputs back. Each step has a thread."""

from __future__ import annotations

import hashlib
import os
import platform
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
import ray.cloudpickle
from ray import exceptions
from ray._private.state import available_resources_per_node

from . import node
from .address import cluster_address

Message = dict[str, Any]

_LOSSES = (
    exceptions.WorkerCrashedError,
    exceptions.NodeDiedError,
    exceptions.LocalRayletDiedError,
    exceptions.ObjectLostError,
)


class Refused(Exception):
    """Another try would fare no better."""


class RemoteStep:
    """A step that has been handed over."""

    def __init__(self, order: Message) -> None:
        self.order = order
        self.cancelled = False
        self.started = False
        self.stream: Any = None


class Driver:
    def __init__(self, patience: float, longest_step: float) -> None:
        # Ray prefers the variable to its argument.
        address = os.environ["RAY_ADDRESS"] = cluster_address()
        ray.init(address=address, log_to_driver=False, configure_logging=False)
        # Workers have no cubake to import it from.
        ray.cloudpickle.register_pickle_by_value(node)
        # Ray would retry a task that ran out of memory without giving it more.
        self._task = ray.remote(num_cpus=1, max_retries=0)(node.run)
        self._own_node = ray.get_runtime_context().get_node_id()
        self._patience = patience
        self._longest_step = longest_step
        self._placement: Message = {}
        self._steps: dict[int, RemoteStep] = {}
        self._tools: dict[tuple[str, int, int], node.Tool] = {}
        self._tools_lock = threading.Lock()
        self._last_free = (0.0, 0.0)

    def room(self) -> Message:
        """What other nodes have free, with what this build is using there."""
        nodes = {each["NodeID"]: each["Resources"] for each in ray.nodes() if each["Alive"]}
        # This machine's cores are the engine's already.
        own = nodes.pop(self._own_node, {})
        if own.get("CPU"):
            self._placement = {"label_selector": {"ray.io/node-id": f"!{self._own_node}"}}
        workers = [resources for resources in nodes.values() if resources.get("CPU", 0) >= 1]
        memories = [resources.get("memory", 0) for resources in workers]
        free = [each for key, each in available_resources_per_node().items() if key in nodes]
        ours = [each.order["memory"] for each in list(self._steps.values()) if each.started]
        cores = sum(each.get("CPU", 0) for each in free) + len(ours)
        memory = sum(each.get("memory", 0) for each in free) + sum(ours)
        # Ray's figures lag, so a task that has just ended may still count as another user's.
        (last_cores, last_memory), self._last_free = self._last_free, (cores, memory)
        return {
            "cores": int(min(max(cores, last_cores, 0), sum(each["CPU"] for each in workers))),
            "memory": int(min(max(memory, last_memory, 0), sum(memories))),
            "largest": int(max(memories, default=0)),
        }

    def start(self, order: Message, reply: Callable[[Message], None]) -> None:
        step = self._steps[order["run"]] = RemoteStep(order)

        def carry() -> None:
            result = self._result_of(step)
            del self._steps[order["run"]]
            reply({"done": order["run"], **result})

        threading.Thread(target=carry, daemon=True).start()

    def cancel(self, number: int) -> None:
        if step := self._steps.get(number):
            step.cancelled = True
            if step.stream is not None:
                ray.cancel(step.stream)

    def close(self) -> None:
        for number in list(self._steps):
            self.cancel(number)
        while self._steps:  # The engine does not wait for long.
            time.sleep(0.02)

    def _result_of(self, step: RemoteStep) -> Message:
        try:
            return self._run_remotely(step)
        except exceptions.OutOfMemoryError:
            return {"fate": "out of memory", "problem": "Ray killed it for lack of memory"}
        except _LOSSES:
            return {"fate": "lost", "problem": "its worker was lost"}
        except Exception as error:
            cause = getattr(error, "cause", None) or error
            problem = " ".join(str(cause).split())[:200] or type(cause).__name__
            return {"fate": "refused", "problem": problem}

    def _run_remotely(self, step: RemoteStep) -> Message:
        order = step.order
        tools = {name: self._tool_at(path) for name, path in order["tools"].items()}
        folder = Path(order["work_folder"])
        inputs = {name: node.pack((folder / name).read_bytes()) for name in order["inputs"]}
        task = self._task.options(memory=order["memory"], **self._placement)
        step.stream = task.remote(order, platform.machine(), tools, inputs)
        del inputs
        if step.cancelled or not ray.wait([step.stream], timeout=self._patience)[0]:
            ray.cancel(step.stream)
            raise Refused(f"no worker took it within {self._patience:g} s")
        name = ray.get(next(step.stream))
        step.started = True
        if not ray.wait([step.stream], timeout=self._longest_step)[0]:
            ray.cancel(step.stream, force=True)
            raise Refused(f"it did not end on {name} within {self._longest_step:g} s")
        figures, files = ray.get(next(step.stream))
        for file in (*order["outputs"], ".stdout", ".stderr"):
            if file in files:
                Path(order["into"], file).write_bytes(node.unpack(files[file]))
        return {**figures, "fate": "ran", "node": name}

    def _tool_at(self, path: str) -> node.Tool:
        """Puts a file into the object store once, where it stays while its reference does."""
        info = os.stat(path)
        identity = (path, info.st_size, info.st_ctime_ns)
        with self._tools_lock:
            if identity not in self._tools:
                data = Path(path).read_bytes()
                self._tools[identity] = (hashlib.sha256(data).hexdigest(), ray.put(data))
            return self._tools[identity]
