"""What the caller asked for, checked and in one form. Making one reads no file."""

from __future__ import annotations

import os

from .error import BuildError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Union

    from .core import Entries

    Path = Union[str, os.PathLike[str]]
    Texts = Union[Path, Iterable[Path], None]
    Functions = Union[str, Iterable[str], Mapping[str, str], None]


def _texts(argument: str, value: Texts) -> list[str]:
    items = [value] if isinstance(value, (str, os.PathLike)) else value or []
    try:
        texts = [os.fsdecode(item) for item in items]
    except TypeError:
        raise TypeError(f"{argument} must be a string or a list of them, not {value!r}") from None
    if any("\0" in text for text in texts):
        raise ValueError(f"{argument} contains a NUL character")
    return texts


def _paths(argument: str, value: Texts) -> list[str]:
    return [os.path.abspath(text.strip()) for text in _texts(argument, value)]


def _c_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _bindings(functions: Functions, translate_errors: bool) -> list[str]:
    names = _texts("functions", functions)
    docstrings = functions if isinstance(functions, dict) else {}
    _texts("functions", list(docstrings.values()))
    lines = ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {"]
    for name in names:
        target = f"torch::wrap_pybind_function({name})" if translate_errors else name
        lines.append(
            f"m.def({_c_string(name)}, {target}, {_c_string(docstrings.get(name, name))});"
        )
    return [*lines, "}"]


class Extension:
    def __init__(
        self,
        name: str,
        sources: Texts = None,
        extra_cflags: Texts = None,
        extra_cuda_cflags: Texts = None,
        extra_sycl_cflags: Texts = None,
        extra_ldflags: Texts = None,
        extra_include_paths: Texts = None,
        build_directory: Path | None = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: bool | None = None,
        is_python_module: bool = True,
        is_standalone: bool = False,
        keep_intermediates: bool = True,
        *,
        cpp_sources: Texts = None,
        cuda_sources: Texts = None,
        sycl_sources: Texts = None,
        functions: Functions = None,
        with_pytorch_error_handling: bool = True,
        use_pch: bool = False,
        no_implicit_headers: bool = False,
        with_torch: bool | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.isascii() or not 0 < len(name) <= 128:
            raise ValueError(f"name must be 1 to 128 ASCII characters, not {name!r}")
        if not (name if is_python_module else "_" + name.replace("-", "_")).isidentifier():
            raise ValueError(f"name must be a C identifier, not {name!r}")
        if is_python_module and is_standalone:
            raise ValueError("is_standalone=True needs is_python_module=False")
        self.name = name
        self.sources = list(dict.fromkeys(_paths("sources", sources)))
        self.cflags = _texts("extra_cflags", extra_cflags)
        self.cuda_flags = _texts("extra_cuda_cflags", extra_cuda_cflags)
        self.ldflags = _texts("extra_ldflags", extra_ldflags)
        self.include_paths = _paths("extra_include_paths", extra_include_paths)
        self.build_directory = os.path.abspath(build_directory) if build_directory else ""
        self.verbose = verbose
        self.use_pch = use_pch
        self.with_cuda = with_cuda
        self.with_torch = with_torch
        self.with_sycl = bool(with_sycl or sycl_sources)
        self.is_python_module = is_python_module
        self.is_standalone = is_standalone

        cpp = _texts("cpp_sources", cpp_sources)
        cuda = _texts("cuda_sources", cuda_sources)
        if not (self.sources or cpp or cuda or self.with_sycl):
            raise ValueError(f"the extension {name} has no sources")
        torch_headers = with_torch is not False and not no_implicit_headers
        if functions is not None:
            cpp += _bindings(functions, with_pytorch_error_handling and with_torch is not False)
        if cpp and torch_headers:
            cpp.insert(0, "#include <torch/extension.h>")
        elif functions is not None and not no_implicit_headers:
            cpp.insert(0, "#include <pybind11/pybind11.h>")
        if cuda and torch_headers:
            cuda[:0] = [f"#include <{h}>" for h in ("torch/types.h", "cuda.h", "cuda_runtime.h")]
        #: The text of each source that has no file, by the file name that torch gives it.
        self.inline = {
            file: "\n".join(part.lstrip("\ufeff") for part in parts) + "\n"
            for file, parts in (("main.cpp", cpp), ("cuda.cu", cuda))
            if parts
        }

    def entries(self) -> Entries:
        """As src/load/request.h has them."""
        if self.with_sycl or any(source.endswith((".sycl", ".hip")) for source in self.sources):
            raise BuildError("cubake builds C, C++ and CUDA, not SYCL or HIP")
        flags = {"cflags": self.cflags, "cuda_flags": self.cuda_flags, "ldflags": self.ldflags}
        return [
            ("name", self.name),
            *(("source", source) for source in self.sources),
            *self.inline.items(),
            *(("include_path", path) for path in self.include_paths),
            *((name, " ".join(map(str.strip, items))) for name, items in flags.items()),
            ("build_directory", self.build_directory),
            ("with_torch", None if self.with_torch is None else bool(self.with_torch)),
            ("with_cuda", bool(self.with_cuda)),
            ("is_standalone", bool(self.is_standalone)),
            ("use_pch", bool(self.use_pch)),
        ]
