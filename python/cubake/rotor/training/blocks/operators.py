"""What torch's operators do to memory, and which of them may run a second time."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..compiling import uncompiled

_BLANK = {
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
}
_FILLING = {"fill_", "zero_", "copy_", "bernoulli_", "normal_", "uniform_", "exponential_"}
# In training they update their fourth and fifth arguments, which their schemas do not say.
_BATCH_NORMS = {"native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm"}
# Recurrent kernels keep a generator of their own. A GPU runs the others in any order.
_UNREPEATABLE = ("rnn", "lstm", "scatter", "index_add", "index_put", "index_copy", "index_reduce")
_UNREPEATABLE_NAMES = {"put", "put_", "cumsum", "cumsum_", "bincount", "histc"}
_UNREPEATABLE_NAMES |= {"kthvalue", "median", "nanmedian", "max_unpool2d", "max_unpool3d"}


class Traits(NamedTuple):
    name: str
    is_view: bool = False
    is_repeatable: bool = False
    is_random: bool = False
    is_blank: bool = False
    """It returns memory that nothing has written yet."""
    is_filling: bool = False
    """It writes its first argument without reading it."""
    is_batch_norm: bool = False
    communicates: bool = False
    writes: tuple[tuple[int, str], ...] = ()
    """The positions and names of the arguments that it writes to."""

    def written(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
        return flat(args[i] if i < len(args) else kwargs.get(name) for i, name in self.writes)

    def statistics(self, args: tuple[Any, ...]) -> list[Tensor]:
        """The running statistics that it updates. Its results do not depend on them."""
        return flat(args[3:5]) if self.is_batch_norm and args[5] else []


@cache
def traits_of(operator: Any) -> Traits:
    if not isinstance(operator, torch._ops.OpOverload):
        return Traits(str(operator))
    name = operator._schema.name.partition("::")[2]
    communicates = "c10d" in operator.namespace
    writes = tuple(
        (i, argument.name)
        for i, argument in enumerate(operator._schema.arguments)
        if communicates or (argument.alias_info and argument.alias_info.is_write)
    )
    if operator.namespace != "aten":  # A library's operator could do anything beside its work.
        return Traits(name, communicates=communicates, writes=writes)
    if name.startswith("unsafe_split"):
        # A recurrent cell writes to one piece after it has saved another, so all are kept.
        return Traits(name, writes=((0, "self"),))
    varies = name in _UNREPEATABLE_NAMES or any(word in name for word in _UNREPEATABLE)
    return Traits(
        name,
        is_view=operator.is_view or name == "_unsafe_view",
        is_repeatable=not varies and torch.Tag.inplace_view not in operator.tags,
        is_random=torch.Tag.nondeterministic_seeded in operator.tags,
        is_blank=name in _BLANK,
        is_filling=name in _FILLING,
        is_batch_norm=name in _BATCH_NORMS,
        writes=writes,
    )


def flat(values: Iterable[Any]) -> list[Tensor]:
    """The tensors among an operator's arguments or results."""
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, (list, tuple)):
            tensors += flat(value)
    return tensors


def has_storage(tensor: Tensor) -> bool:
    return type(tensor) in (Tensor, nn.Parameter) and torch._C._has_storage(tensor)


def is_plain(tensor: Tensor) -> bool:
    """Whether its storage, type, shape, strides and offset say all about it."""
    return has_storage(tensor) and not (
        tensor.is_nested
        or tensor.is_quantized
        or tensor.is_meta
        or tensor.is_conj()
        or tensor.is_neg()
        or tensor._is_zerotensor()
        or tensor.is_inference()
    )


class Intercepting(TorchDispatchMode):
    """Inside, each operator is handed to `run`, below autograd and autocast."""

    supports_higher_order_operators = True

    def __init__(self, run: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._run = run

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # `uncompiled` does that, without importing the compiler.

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # A part that the model compiles by itself stays compiled.

    @uncompiled
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._run(func, args, kwargs or {})
