"""What cubake adds to a Python under a launch.

Most such programs never build anything, so this file only waits for the imports that matter.
"""

from __future__ import annotations

import os
import sys

from . import failures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# Set under a pip or uv that may install. See `src/capture/variables.h`.
NOTES = os.environ.get("_CUBAKE_BUILD_NOTES", "")
IS_SECOND_RUN = "_CUBAKE_SECOND_RUN" in os.environ

# Once the module on the left has been imported, it is passed to each `patch` on the right.
PATCHES = {
    "distutils.command.build_ext": ["look_ahead"],
    "setuptools._distutils.command.build_ext": ["look_ahead"],
    "distutils.dist": ["unbuilt_cuda", "build_notes", "early_look_ahead"],
    "setuptools._distutils.dist": ["unbuilt_cuda", "build_notes", "early_look_ahead"],
    "distutils.file_util": ["expiry"],
    "setuptools._distutils.file_util": ["expiry"],
    "setuptools.command.bdist_wheel": ["wheel_label"],
    "wheel.bdist_wheel": ["wheel_label"],
    "wheel.wheelfile": ["wheel_archive"],
    "pip._internal.cli.base_command": ["pip_cache", "pip_plans"],
    "torch.utils.cpp_extension": ["toolkit"],
    "torch.utils.file_baton": ["torch_lock"],
}


def install() -> None:
    failures.install(_send_note)
    sys.meta_path.insert(0, _ImportWatcher())
    for name in PATCHES.keys() & sys.modules.keys():
        _patch(sys.modules[name], PATCHES[name])


def start() -> None:
    """Call it once `sys.path` is complete, before the program starts."""
    if not NOTES:
        return
    if "_CUBAKE_WHEEL_FOLLOWS" in os.environ:
        # The first compile waits for this run to import torch, and an eighth of that time would go
        # into looking for garbage.
        import gc

        gc.set_threshold(1_000_000)
    if os.path.exists(NOTES + ".unchecked"):
        _ours("client").check_uv_run()
    # CMake can find the torch of an isolated build by its path, with no import.
    is_backend = sys.argv[0] == "-c" or sys.argv[0].endswith("_in_process.py")
    if is_backend and failures.is_isolated_build() and "_CUBAKE_HAS_BACKEND" not in os.environ:
        os.environ["_CUBAKE_HAS_BACKEND"] = "1"
        if IS_SECOND_RUN:
            _ours("target_torch").replace_own_torch()
        _ours("build_notes").add_own_torch("?")


def _ours(name: str) -> Any:
    return __import__(f"{__name__}.{name}", fromlist=["*"])


def _send_note(text: str) -> None:
    from . import client

    client.note(text)


def _patch(module: ModuleType, patches: list[str]) -> None:
    for ours in patches:
        # The program must go on as it would without cubake, whatever is wrong with a patch.
        try:  # noqa: SIM105
            _ours(ours).patch(module)
        except Exception:
            pass


class _ImportWatcher:
    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Another import hook may ask all the others in turn, as this one does.
        may_be_hidden = name == "torch" and failures.is_isolated_build()
        if name == "torch" and NOTES and not may_be_hidden:
            _ours("build_notes").add_own_torch()
        if not (name in PATCHES or may_be_hidden) or name in self._searching:
            return None
        self._searching.add(name)
        try:
            if may_be_hidden:
                _ours("target_torch").select()
            for finder in sys.meta_path:
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if name in PATCHES:
                        _patch_after_loading(spec)
                    return spec
            if may_be_hidden:
                failures.report_hidden_torch()
            return None
        finally:
            self._searching.discard(name)


def _patch_after_loading(spec: ModuleSpec) -> None:
    execute = getattr(spec.loader, "exec_module", None)
    if execute is None:
        return

    def execute_and_patch(module: ModuleType) -> None:
        execute(module)
        if module.__spec__ is spec:  # One loader may serve many modules.
            _patch(module, PATCHES[spec.name])

    spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign, union-attr]
