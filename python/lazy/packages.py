"""Finds and updates the ELF files of a wheel or an installed package, for `cubake lazy`.

Paths are printed with a null after each. A failure's last line is its reason.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import importlib.metadata
import importlib.util
import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Callable

ELF_MAGIC = b"\x7fELF"


def print_paths(paths: Iterable[Path]) -> None:
    # An empty list still differs from no package.
    sys.stdout.buffer.write(b"\0" + b"".join(os.fsencode(path) + b"\0" for path in paths))


def is_elf(path: Path) -> bool:
    if not path.is_file() or path.suffix == ".o":
        return False
    with path.open("rb") as file:
        return file.read(4) == ELF_MAGIC


def updated_record(text: str, changed: dict[str, Path]) -> str:
    """The text of a RECORD, with the present hashes and sizes of the `changed` files."""
    rows = list(csv.reader(io.StringIO(text)))
    for row in rows:
        if row and row[0] in changed:
            content = changed[row[0]].read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            row[1:] = ["sha256=" + digest.decode(), str(len(content))]
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(rows)
    return output.getvalue()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Readers see the old file or the new one, and a hard link to the old one keeps it."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        new = Path(folder, path.name)
        with new.open("wb") as file:
            yield file
        shutil.copymode(path, new)
        new.replace(path)


def unpack(wheel: str, folder: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if archive.open(name).read(4) == ELF_MAGIC]
        print_paths(Path(archive.extract(name, folder)) for name in names)


def repack(wheel: str, folder: str, *names: str) -> None:
    changed = {name: Path(folder, name) for name in names}
    with (
        zipfile.ZipFile(wheel) as old,
        replacing(Path(wheel)) as file,
        zipfile.ZipFile(file, "w") as new,
    ):
        for item in old.infolist():
            content = (
                changed[item.filename].read_bytes() if item.filename in changed else old.read(item)
            )
            if item.filename.endswith(".dist-info/RECORD") and item.filename.count("/") == 1:
                content = updated_record(content.decode(), changed).encode()
            new.writestr(item, content)


def files_of_modules(names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        spec = importlib.util.find_spec(name) if name.isidentifier() else None
        if spec is not None and spec.origin:
            yield Path(spec.origin)
        for folder in (spec and spec.submodule_search_locations) or ():
            yield from sorted(Path(folder).rglob("*.so"))


def list_package(name: str) -> None:
    try:
        package = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        paths = list(files_of_modules([name]))
        if not paths:
            return
    else:
        paths = [Path(str(file.locate())) for file in package.files or ()]
        # An editable install lists none of the files in its source folder.
        if not any(map(is_elf, paths)):
            paths = list(files_of_modules((package.read_text("top_level.txt") or "").split()))
    print_paths(filter(is_elf, dict.fromkeys(path.resolve() for path in paths)))


def record(name: str, *paths: str) -> None:
    try:
        files = importlib.metadata.distribution(name).files or []
    except importlib.metadata.PackageNotFoundError:
        return
    places = {str(file): Path(str(file.locate())).resolve() for file in files}
    changed = {listed: place for listed, place in places.items() if str(place) in paths}
    for listed, place in places.items():
        if listed.endswith(".dist-info/RECORD") and listed.count("/") == 1:
            text = updated_record(place.read_text(encoding="utf-8"), changed)
            with replacing(place) as file:
                file.write(text.encode())


ACTIONS: dict[str, Callable[..., None]] = {
    "unpack": unpack,
    "repack": repack,
    "list": list_package,
    "record": record,
}

if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    del sys.path[0]  # This file's folder has no package of the user's.
    try:
        ACTIONS[action](*arguments)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(str(error))
