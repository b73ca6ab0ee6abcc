"""The last check of a recomputation: a few numbers that tell whether it gave the same values."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from .values import tensors_in

# A prime, so that the columns follow no dimension and a shuffle changes their sums.
_COLUMNS = 251
_READ_OF_SAVED = 1 << 20
_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_HALVES = (torch.float16, torch.bfloat16)
_FLOATS = (*_HALVES, torch.float32, torch.float64)


def differs_message(owner: str) -> str:
    return (
        f"{owner} gave other values when it ran again on the same input, so it cannot be "
        "recomputed; it depends on something that cannot be turned back, such as the time, a "
        "file or an unseeded generator"
    )


class Fingerprint:
    """Of one run: sums over all of its output, and the norms of the activations that it saved."""

    def __init__(self) -> None:
        self._sums: list[Tensor] = []
        self._norms: list[Tensor] = []
        self.is_coarse = False

    def add_saved(self, tensor: Tensor) -> None:
        # Of tensors without a gradient, operators also save workspaces with bytes never written.
        if not tensor.requires_grad or not _is_dense(tensor) or tensor.dtype not in _FLOATS:
            return
        tensor = tensor.detach()
        if tensor.numel() > _READ_OF_SAVED:
            tensor = tensor[: max(1, len(tensor) * _READ_OF_SAVED // tensor.numel())]
        self.is_coarse |= tensor.dtype in _HALVES
        self._norms.append(torch.linalg.vector_norm(tensor))

    def add_output(self, value: Any) -> None:
        for tensor in filter(_is_dense, tensors_in(value)):
            self.is_coarse |= tensor.dtype in _HALVES
            self._sums.append(_column_sums(tensor.detach()))

    def add_gradients(self, gradients: list[Tensor]) -> None:
        """They share one scale, because one that should be zero is all rounding error."""
        dense = [gradient for gradient in gradients if _is_dense(gradient)]
        self.is_coarse |= any(gradient.dtype in _HALVES for gradient in dense)
        for device in dict.fromkeys(gradient.device for gradient in dense):
            sums = [_column_sums(g.detach()).double() for g in dense if g.device == device]
            self._sums.append(torch.cat(sums))

    def differs_from(self, first: Fingerprint) -> list[Tensor]:
        """Booleans, any of which may be true. Reading one on a GPU makes the host wait."""
        if [part.shape for part in self._sums] != [part.shape for part in first._sums] or (
            self._norms and len(self._norms) != len(first._norms)
        ):
            return [torch.tensor(True)]
        verdicts = [self._differ(now, old) for now, old in zip(self._sums, first._sums)]
        for device in {norm.device for norm in self._norms}:
            now, old = (
                torch.stack([norm for norm in run._norms if norm.device == device])
                for run in (self, first)
            )
            verdicts.append(self._differ(now, old, each=True))
        return verdicts

    def _differ(self, now: Tensor, old: Tensor, each: bool = False) -> Tensor:
        if now.is_cpu and torch.equal(now, old):
            return torch.tensor(False)
        # A GPU adds in any order, and a step that overflows is for the loss scaler to skip.
        tolerance = 1e-5 if now.is_cpu else 3e-2 if self.is_coarse else 1e-3
        now, old = torch.stack([now, old]).double().nan_to_num(math.pi, math.pi, math.pi)
        scale = old.abs() if each else old.abs().max()
        return ((now - old).abs() > tolerance * scale).any()


def checksum(storage: torch.UntypedStorage) -> Tensor:
    """Sums of whole numbers, so they are the same in any order of addition."""
    dtype = torch.uint8 if storage.nbytes() % 4 else torch.int32
    return _column_sums(torch.empty(0, dtype=dtype, device=storage.device).set_(storage))


def _is_dense(tensor: Tensor) -> bool:
    is_plain = type(tensor) is Tensor and tensor.layout == torch.strided and not tensor.is_nested
    return is_plain and not tensor.is_quantized and tensor.numel() > 0


def _column_sums(tensor: Tensor) -> Tensor:
    """One pass, with no copy of the tensor."""
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    if tensor.dtype not in _FLOATS:
        tensor = tensor.view(_INTEGERS[tensor.element_size()])
    if not tensor.is_contiguous():
        tensor = tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
    if not tensor.is_contiguous():
        rows = tensor.unsqueeze(0)
        return rows.sum(list(range(tensor.dim())), dtype=tensor.dtype)
    flat = tensor.view(-1)
    whole = len(flat) - len(flat) % _COLUMNS
    sums = flat[:whole].view(-1, _COLUMNS).sum(0, dtype=tensor.dtype)
    sums[: len(flat) - whole].add_(flat[whole:])
    return sums
