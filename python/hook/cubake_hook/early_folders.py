"""Whether a package could notice the folders that look-ahead makes ahead of torch's ninja.

A package that finds such a folder may skip a step of its own, such as writing a header. It may also
take the empty folder for one with sources.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

# A path in `build`, or a search for packages or folders that would come upon an empty one.
_SEES_BUILD_FOLDER = re.compile(
    r"""["'](\./)?build["'/]|build_temp|build_base|find_namespace|packages\.find|find *= *\{"""
    r"""|["'/]\*\*?/|["']\*\*["']|\b(rglob|walk|listdir|scandir|iterdir)\("""
)
_EXCLUDED_PACKAGES = re.compile(r"exclude\s*=\s*[(\[][^)\]]*")
# Once it is installed, scikit-build-core wraps the commands of every package.
_KNOWN_BUILDERS = (
    "setuptools.",
    "distutils.",
    "wheel.",
    "Cython.",
    "scikit_build_core.setuptools.",
    "torch.utils.cpp_extension.",
)


def own_methods(command_class: type | None, name: str) -> list[FunctionType]:
    """The methods of this name that come from the package, or from a builder that is not known."""
    classes = getattr(command_class, "__mro__", ())
    methods = (vars(each)[name] for each in classes if name in vars(each))
    return [each for each in methods if not f"{each.__module__}.".startswith(_KNOWN_BUILDERS)]


def are_seen_by_extensions(command: Any) -> bool:
    """A package's own `build_extension` runs after the folders are made, so it may find them."""
    methods = own_methods(type(command), "build_extension")
    files = (getattr(sys.modules.get(each.__module__), "__file__", None) or "" for each in methods)
    return bool(getattr(command, "use_ninja", False) and methods and are_seen_by_scripts(files))


def are_seen_by_scripts(other_files: Iterable[str] = ()) -> bool:
    """Whether the package's build scripts name the build folder, or search for folders."""
    here = os.path.join(os.getcwd(), "")
    # Not `getattr`, which makes a lazy module load.
    files = (object.__getattribute__(each, "__dict__").get("__file__") for each in _modules())
    own = [f for f in files if f and f.startswith(here) and "site-packages" not in f]
    names = ["setup.py", "setup.cfg", "pyproject.toml", *own, *other_files]
    texts = (Path(name).read_text(errors="replace") for name in names if os.path.isfile(name))
    return any(_SEES_BUILD_FOLDER.search(_EXCLUDED_PACKAGES.sub("", text)) for text in texts)


def _modules() -> list[ModuleType]:
    return [each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType)]
