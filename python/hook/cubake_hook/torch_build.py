"""What the look-ahead process must know about torch's extension builder."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from typing import Any

_ARCH_LIST = "TORCH_CUDA_ARCH_LIST"


def _builder() -> Any:
    return sys.modules.get("torch.utils.cpp_extension")


def device_targets(extensions: Iterable[Any]) -> list[str] | None:
    """The flags that torch makes from the visible GPUs, if an extension is going to need them.

    To be called before the fork: a forked child cannot use CUDA once its parent has.
    """
    builder = _builder()
    if builder is None or os.environ.get(_ARCH_LIST, "") not in ("", "native"):
        return None
    for extension in extensions:
        if not any(str(source).endswith((".cu", ".cuh")) for source in extension.sources):
            continue
        flags = extension.extra_compile_args
        try:
            # Empty, with no look at the device, if the extension names its own targets.
            targets = builder._get_cuda_arch_flags(
                list(flags.get("nvcc", []) if isinstance(flags, dict) else flags)
            )
        except Exception:
            return None  # The real build raises it again, in its place.
        if targets:
            return list(targets)
    return None


def prepare_look_ahead(targets: list[str] | None) -> None:
    builder = _builder()
    if builder is None:
        return
    # These start programs for each extension, which is most of what look-ahead would cost.
    for name in ("verify_ninja_availability", "get_compiler_abi_compatibility_and_version"):
        if hasattr(builder, name):
            setattr(builder, name, functools.lru_cache(maxsize=None)(getattr(builder, name)))
    if targets is not None:
        builder._get_cuda_arch_flags = functools.partial(
            _flags_without_device, builder._get_cuda_arch_flags, targets
        )


def _flags_without_device(original: Any, targets: list[str], cflags: Any = None) -> Any:
    arch_list = os.environ.get(_ARCH_LIST)
    if arch_list not in (None, "", "native"):
        return original(cflags)
    # Any list lets torch say whether `cflags` name targets themselves. The compilers' environment
    # must stay that of the real build.
    os.environ[_ARCH_LIST] = "8.0"
    try:
        return list(targets) if original(cflags) else []
    finally:
        if arch_list is None:
            del os.environ[_ARCH_LIST]
        else:
            os.environ[_ARCH_LIST] = arch_list
