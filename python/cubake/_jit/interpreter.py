"""What only this process can say about itself. Nothing is imported to find it out."""

from __future__ import annotations

import os
import sys
from _imp import extension_suffixes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .core import Entries


def package_folder(name: str) -> str:
    """Empty if the package is not installed."""
    if name in sys.modules:
        return os.path.dirname(getattr(sys.modules[name], "__file__", None) or "")
    for finder in sys.meta_path:
        spec = finder.find_spec(name, None) if hasattr(finder, "find_spec") else None
        if spec:
            return os.path.dirname(spec.origin or "")
    return ""


def gpus_of_torch() -> str:
    """Empty until torch has started CUDA, after which a forked process could not use it."""
    cuda = sys.modules.get("torch.cuda")
    if not cuda or not getattr(cuda, "is_initialized", bool)():
        return ""
    versions = map(cuda.get_device_capability, range(cuda.device_count()))
    return " ".join(f"{major}.{minor}" for major, minor in versions)


def _torch_abi_flags() -> str | None:
    if not sys.modules.get("torch"):
        return None
    core = sys.modules.get("torch._C")
    flags = [f"-D_GLIBCXX_USE_CXX11_ABI={int(getattr(core, '_GLIBCXX_USE_CXX11_ABI', True))}"]
    for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):
        value = getattr(core, f"_PYBIND11_{name}", None)
        flags += [f'-DPYBIND11_{name}="{value}"'] if value else []
    return " ".join(flags)


def entries() -> Entries:
    # As sysconfig has it, which takes milliseconds to say so.
    family = "pypy" if sys.implementation.name == "pypy" else "python"
    version = f"{sys.version_info.major}.{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"
    return [
        ("python_abi", f"{sys.implementation.cache_tag} {extension_suffixes()[0]}"),
        ("python_include", os.path.normpath(f"{sys.base_prefix}/include/{family}{version}")),
        ("python_scripts", os.path.dirname(sys.executable or "")),
        *((name, package_folder(name)) for name in ("torch", "pybind11", "nanobind")),
        ("torch_abi_flags", _torch_abi_flags()),
        ("gpus", gpus_of_torch()),
    ]
