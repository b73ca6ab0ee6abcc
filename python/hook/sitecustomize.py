"""Starts cubake's hook, then steps aside for the `sitecustomize` that Python would have found.

Every Python under a launch runs this, however old, so it keeps to syntax that they all read.
"""

import os
import sys

_folder = os.path.dirname(__file__)

if sys.version_info[:2] >= (3, 8):  # noqa: UP036
    import cubake_hook

    cubake_hook.install()

# The preloaded library puts the folder first in each new Python. Nothing else may see it.
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_first, _, _rest = os.environ.get("PYTHONPATH", "").partition(os.pathsep)
if _first == _folder and _rest:
    os.environ["PYTHONPATH"] = _rest
elif _first == _folder:
    del os.environ["PYTHONPATH"]

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
    if "cubake_hook" in sys.modules:
        cubake_hook.start()
