"""The few of cubake's settings that matter here: from a variable, else from cubake.toml."""

from __future__ import annotations

import os

_LARGEST_FILE = 1 << 20


def _xdg_folder(variable: str, default: str) -> str:
    folder = os.environ.get(variable, "")
    return os.path.join(folder if os.path.isabs(folder) else os.path.expanduser(default), "cubake")


def _toml_value(text: str) -> str:
    if text.startswith("["):
        items = text[1:].partition("]")[0].split(",")
        return " ".join(_toml_value(item.strip()) for item in items).strip()
    if text.startswith("'"):
        return text[1:].partition("'")[0]
    if not text.startswith('"'):
        return text.partition("#")[0].strip()
    if "\\" not in text:
        return text[1:].partition('"')[0]
    import ast

    try:
        return str(ast.literal_eval(text))
    except (SyntaxError, ValueError):
        return ""


def setting(key: str) -> str:
    """Empty if unset. tomllib is absent before Python 3.11, and takes 20 ms to import."""
    value = os.environ.get(f"CUBAKE_{key.upper()}", "").strip()
    if value:
        return value
    path = os.path.join(_xdg_folder("XDG_CONFIG_HOME", "~/.config"), "cubake.toml")
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_FILE)
    except OSError:
        return ""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    text = data.decode(encoding, errors="replace").lstrip("\ufeff")
    lines = text.splitlines()
    for number, line in enumerate(lines):
        name, _, value = line.partition("=")
        if name.strip().strip("\"'").lower().replace("-", "_") == key:
            if value.lstrip().startswith("["):  # A list may go on for several lines.
                value = " ".join(part.partition("#")[0] for part in [value, *lines[number + 1 :]])
            return _toml_value(value.strip())
    return ""


def cache_folder() -> str:
    chosen = os.path.expanduser(setting("cache_dir"))
    return os.path.abspath(chosen or _xdg_folder("XDG_CACHE_HOME", "~/.cache"))


def cache_size() -> int:
    text = setting("cache_size").upper().removesuffix("B").removesuffix("I")
    power = "KMGT".find(text[-1:] or "?") + 1
    try:
        return int(float(text[:-1] if power else text) * 1024**power)
    except (ValueError, OverflowError):
        return 20 << 30


def fallback_forbidden() -> bool:
    value = os.environ.get("CUBAKE_NO_FALLBACK", "").strip().lower()
    return value not in ("", "0", "false", "no", "off")
