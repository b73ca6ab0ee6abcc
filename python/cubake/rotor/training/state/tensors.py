"""A tensor in a plain attribute, as it was before a run."""

from __future__ import annotations

import torch
from torch import Tensor

from .holders import LARGEST_COPY

# A write through `.data` leaves no new version, so the copy of a tensor this small is always kept.
_SMALL_BYTES = 64 << 10


def can_be_kept(tensor: Tensor) -> bool:
    """Weights are not state, wherever they are held."""
    is_dense = type(tensor) is Tensor and tensor.layout == torch.strided and not tensor.is_nested
    is_weight = tensor.requires_grad and tensor.is_leaf
    return is_dense and not is_weight and not tensor.is_inference() and not tensor.is_meta


class KeptTensor:
    """It has no history, so it keeps no graph alive, and a second run cannot add to one."""

    def __init__(self, tensor: Tensor, name: object) -> None:
        self.name = name
        self._live, self._version = tensor.detach(), tensor._version
        self._requires_grad = tensor.requires_grad
        limit = _SMALL_BYTES if tensor.requires_grad else LARGEST_COPY
        self.copy = self._live.clone() if tensor.nbytes <= limit else None

    def is_lost(self) -> bool:
        return self.copy is None and self._live._version != self._version

    def drop_needless_copy(self) -> None:
        if self.copy is None or self.copy.nbytes <= _SMALL_BYTES:
            return
        # Comparing on a GPU would make the host wait for it.
        if self._live._version == self._version and (
            not self.copy.is_cpu or torch.equal(self.copy, self._live)
        ):
            self.copy = None

    def stand_in(self) -> Tensor:
        source = self._live if self.copy is None else self.copy
        source = source.detach().requires_grad_(self._requires_grad)
        return source.view_as(source) if self.copy is None else source.clone()
