"""The public functions."""

from __future__ import annotations

import os

from .error import BuildError
from .extension import Extension
from .obtain import obtain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .extension import Texts

# The positional parameters of torch's load_inline, after the name and the C++ sources.
_INLINE_PARAMETERS = (
    *("cuda_sources", "sycl_sources", "functions", "extra_cflags", "extra_cuda_cflags"),
    *("extra_sycl_cflags", "extra_ldflags", "extra_include_paths", "build_directory", "verbose"),
    *("with_cuda", "with_sycl", "is_python_module", "with_pytorch_error_handling"),
    *("keep_intermediates", "use_pch", "no_implicit_headers"),
)
# Tools such as doctest and IPython probe every object for special names. That is not a use.
_MODULE_SPECIALS = ("__file__", "__version__", "__all__")

_fallbacks: dict[int, object] = {}
_warned: dict[str, BuildError] = {}


def _fallback_forbidden() -> bool:
    value = os.environ.get("CUBAKE_NO_FALLBACK", "").strip().lower()
    return value not in ("", "0", "false", "no", "off")


def _load(extension: Extension, fallback: object) -> Any:
    try:
        return obtain(extension)
    except BuildError as error:
        if fallback is None or _fallback_forbidden():
            raise
        if _warned.setdefault(extension.name, error) is error:
            from .log import logger

            stand_in = getattr(fallback, "__name__", "its fallback")
            logger.warning("cubake: using %s in place of %s; %s", stand_in, extension.name, error)
        _fallbacks[id(fallback)] = fallback
        return fallback


def load(
    name: str, sources: Texts = None, *arguments: Any, fallback: object = None, **options: Any
) -> Any:
    """Returns the extension module `name`, and builds it first if the cache has none that fits.

    Takes the arguments of `torch.utils.cpp_extension.load`, those of its `load_inline` by keyword,
    and two more:

    fallback: a module to return, with one warning, if the extension cannot be built or loaded.
        Without one, or with `CUBAKE_NO_FALLBACK=1`, that raises `BuildError`.
    with_torch: whether to build against torch. By default, if the sources include its headers.
    """
    return _load(Extension(name, sources, *arguments, **options), fallback)


def load_inline(name: str, cpp_sources: Texts, *arguments: Any, **options: Any) -> Any:
    """`load`, with the positional parameters of `torch.utils.cpp_extension.load_inline`."""
    if len(arguments) > len(_INLINE_PARAMETERS):
        raise TypeError("load_inline() got too many positional arguments")
    return load(
        name, cpp_sources=cpp_sources, **dict(zip(_INLINE_PARAMETERS, arguments)), **options
    )


def lazy(
    name: str, sources: Texts = None, *arguments: Any, fallback: object = None, **options: Any
) -> Any:
    """Like `load`, but returns at once: the first access to an attribute builds and loads."""
    return _LazyModule(Extension(name, sources, *arguments, **options), fallback)


def is_fallback(module: object) -> bool:
    """Whether what `load` or `lazy` returned is the fallback. This loads a lazy module."""
    if isinstance(module, _LazyModule):
        module = module._cubake_module()
    return id(module) in _fallbacks


class _LazyModule:
    def __init__(self, extension: Extension, fallback: object) -> None:
        vars(self).update(
            __name__=extension.name, _cubake_request=(extension, fallback), _cubake_loaded=[]
        )

    def _cubake_module(self) -> Any:
        # Threads that arrive together share one build, and all get the first one's outcome.
        if not self._cubake_loaded:
            self._cubake_loaded.append(_load(*self._cubake_request))
        return self._cubake_loaded[0]

    def __getattr__(self, name: str) -> Any:
        is_probe = name.startswith(("__", "_ipython_", "_repr_")) and name.endswith("_")
        if is_probe and name not in _MODULE_SPECIALS and not vars(self).get("_cubake_loaded"):
            raise AttributeError(name)
        return getattr(self._cubake_module(), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._cubake_module(), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._cubake_module(), name)

    def __dir__(self) -> list[str]:
        return dir(self._cubake_module())

    def __repr__(self) -> str:
        state = repr(self._cubake_loaded[0]) if self._cubake_loaded else "not loaded yet"
        return f"<lazy module {self.__name__!r}: {state}>"
