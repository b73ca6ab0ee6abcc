"""Which GPUs this machine has, and which targets serve them."""

from __future__ import annotations

import os
import sys

from .error import BuildError
from .files import names_in
from .settings import setting

_FAMILIES = {
    "Kepler+Tesla": "3.7",
    "Kepler": "3.5+PTX",
    "Maxwell+Tegra": "5.3",
    "Maxwell": "5.0 5.2+PTX",
    "Pascal": "6.0 6.1+PTX",
    "Volta+Tegra": "7.2",
    "Volta": "7.0+PTX",
    "Turing": "7.5+PTX",
    "Ampere+Tegra": "8.7",
    "Ampere": "8.0 8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell+Tegra": "11.0",
    "Blackwell": "10.0 10.3 12.0 12.1+PTX",
}
_DRIVER_GPUS = "/proc/driver/nvidia/gpus"
_MAJOR_ATTRIBUTE, _MINOR_ATTRIBUTE = 75, 76


def listed_targets() -> list[str]:
    """TORCH_CUDA_ARCH_LIST, or else `--arch`, in nvcc's words (`sm_90a`, `compute_86`); empty for
    this machine's."""
    name = "TORCH_CUDA_ARCH_LIST"
    text = os.environ.get(name, "").strip()
    if not text:
        name, text = "--arch", setting("arch")
    if "native" in text.lower():
        return []
    families = {family.lower(): items.lower() for family, items in _FAMILIES.items()}
    targets = set()
    for word in text.replace(";", " ").replace(",", " ").split():
        for item in families.get(word.lower().removesuffix("+ptx"), word.lower()).split():
            version = item.removesuffix("+ptx")
            for prefix in ("sm_", "sm", "compute_"):
                version = version.removeprefix(prefix)
            major, dot, minor = version.partition(".")
            digits = (major + minor)[:-1] if version.endswith(("a", "f")) else major + minor
            well_formed = digits.isascii() and digits.isdigit() and len(digits) in (2, 3)
            if not well_formed or (dot and len(digits) != len(major) + 1):
                raise BuildError(
                    f'{name} has {word!r}, which is no GPU target; write it like "8.0;9.0+PTX"'
                )
            targets.add(f"sm_{major}{minor}")
            if item.endswith("+ptx"):
                targets.add(f"compute_{major}{minor}")
    return sorted(targets)


def runs_on(target: str, gpu: int) -> bool:
    """`gpu` is a compute capability, as in 86."""
    kind, _, version = target.partition("_")
    number = int(version.rstrip("af"))
    if gpu == number or {gpu, number} == {101, 110}:  # CUDA 13 renamed Thor.
        return True
    if version.endswith("a"):
        return False
    if kind == "compute" and not version.endswith("f"):
        return gpu >= number
    # Tegra's chips share no machine code with their neighbours.
    alone = {gpu, number} & {32, 53, 62, 72, 87, 88, 101}
    return gpu // 10 == number // 10 and gpu >= number and not alone


def models() -> str:
    """Names the GPUs without waking the driver; empty where it does not publish them."""
    found = set()
    for address in names_in(_DRIVER_GPUS):
        try:
            with open(os.path.join(_DRIVER_GPUS, address, "information"), "rb") as file:
                found.add(os.fsdecode(file.readline()))
        except OSError:
            return ""
    if any("Unknown" in model for model in found):
        return ""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "all") if len(found) > 1 else ""
    return "".join(sorted(found)) + visible


def _ask_torch() -> set[int]:
    cuda = sys.modules.get("torch.cuda")
    if not cuda or not cuda.is_initialized():
        return set()
    versions = map(cuda.get_device_capability, range(cuda.device_count()))
    return {10 * major + minor for major, minor in versions}


def _ask_nvml() -> set[int]:
    from ctypes import CDLL, byref, c_int, c_void_p

    nvml = CDLL("libnvidia-ml.so.1")
    count, major, minor, device = c_int(), c_int(), c_int(), c_void_p()
    found: set[int] = set()
    if nvml.nvmlInit_v2():
        return found
    nvml.nvmlDeviceGetCount_v2(byref(count))
    for index in range(count.value):
        if nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(device)):
            continue
        if not nvml.nvmlDeviceGetCudaComputeCapability(device, byref(major), byref(minor)):
            found.add(10 * major.value + minor.value)
    nvml.nvmlShutdown()
    return found


def _ask_cuda() -> set[int]:
    from ctypes import CDLL, byref, c_int

    cuda = CDLL("libcuda.so.1")
    count, major, minor = c_int(), c_int(), c_int()
    found: set[int] = set()
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(byref(count)):
        return found
    for device in range(count.value):
        cuda.cuDeviceGetAttribute(byref(major), _MAJOR_ATTRIBUTE, device)
        cuda.cuDeviceGetAttribute(byref(minor), _MINOR_ATTRIBUTE, device)
        found.add(10 * major.value + minor.value)
    return found


def capabilities() -> list[int]:
    """CUDA goes last, because a process that has started it cannot use it after a fork. But only
    CUDA knows which of several kinds of GPU are visible."""
    found: set[int] = set()
    for ask in (_ask_torch, _ask_nvml, _ask_cuda):
        try:
            found = ask() or found
        except (OSError, AttributeError):
            continue
        if len(found) == 1:
            break
    return sorted(found)
