"""A measured model, and its file."""

from __future__ import annotations

import json
import os
import re
import stat
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from .chain import Chain
from .quantities import duration, whole_number

_FORMAT, _VERSION = "cubake.rotor.profile", 1
_LARGEST_FILE, _DEEPEST, _LONGEST_CAUSE = 4 << 20, 16, 300
_TOKEN = re.compile(r'"(?:[^"\\]+|\\.?)*"?|(?P<open>[\[{])|(?P<close>[\]}])|(?P<long>\d{401})|\d+')


@dataclass(frozen=True)
class StageLayout:
    """Which layers a stage runs, and what running it twice must take care of."""

    layers: tuple[str, ...]
    overwritten_inputs: tuple[int, ...] = ()
    """Positions among the input's tensors."""
    updated_buffers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    """A block keeps some of its results, and makes the others again just before its backward."""

    kept: tuple[str, ...]
    """Such as `mm 3`, for the block's third matrix product."""
    time: float
    """Of making the others again."""
    xbar: int
    btmp: int
    """These two stand in for the chain's entries."""


@dataclass(frozen=True)
class Block:
    """A stage that the model's own forward calls. Results are named as in `Choice.kept`."""

    passed: tuple[str, ...]
    """The results that only the next block holds. They are the chain's activation."""
    pinned: tuple[str, ...]
    """The results that something else holds anyway, and every plan keeps."""
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class Profile:
    """What `measure` found. Times are seconds."""

    chain: Chain
    stages: tuple[StageLayout, ...]
    conditions: str
    """The device, types and modes under which it was measured."""
    shapes: tuple[tuple[int, ...], ...]
    """Of the sample's tensors."""
    blocks: tuple[Block, ...] = ()
    """One for each stage, unless the stages are the layers of a Sequential."""
    communicates: bool = False
    """Whether the forward exchanges tensors with other processes."""
    updated: tuple[str, ...] = ()
    """The weights and buffers that the forward of a model with blocks writes to."""
    sharded: bool = False
    """Whether the model is under FSDP, where a block runs again only for its own backward."""

    def save(self, path: str | os.PathLike[str]) -> None:
        document = {"format": _FORMAT, "version": _VERSION, **asdict(self)}
        Path(path).write_text(json.dumps(document) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Profile:
        """Raises ValueError for a file that is not a profile of at most 4 MiB, in UTF-8."""
        try:
            return _parse(json.loads(_read(path)))
        except ValueError as error:
            cause = str(error)[:_LONGEST_CAUSE]  # It may quote from the file.
            if isinstance(error, json.JSONDecodeError):
                cause = f"it is not JSON in UTF-8: {cause}"
            raise ValueError(f"cannot read the profile {os.fspath(path)!r}: {cause}") from None


def _read(path: str | os.PathLike[str]) -> str:
    # Without O_NONBLOCK, opening a named pipe waits for a writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise ValueError("it is not a regular file")
        data = file.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise ValueError(f"it is larger than {_LARGEST_FILE >> 20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not text in UTF-8") from None
    # json recurses for each level, and before Python 3.11 is quadratic in a number's digits.
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += {"open": 1, "close": -1}.get(token.lastgroup or "", 0)
        if depth > _DEEPEST:
            raise ValueError(f"it nests more than {_DEEPEST} deep")
        if token.lastgroup == "long":
            raise ValueError("it has a number of more than 400 digits")
    return text


def _parse(document: Any) -> Profile:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"its format is not {_FORMAT!r}")
    if (version := document.get("version")) != _VERSION:
        raise ValueError(f"its version is {version!r}, and this cubake reads version {_VERSION}")
    lists = _field(document, "chain", dict)
    chain = Chain(**{field.name: _field(lists, field.name, list) for field in fields(Chain)})
    stages = tuple(
        StageLayout(
            _items("layers", stage.get("layers"), str),
            _items("overwritten_inputs", stage.get("overwritten_inputs"), int),
            _items("updated_buffers", stage.get("updated_buffers"), str),
        )
        for stage in _items("stages", document.get("stages"), dict)
    )
    if len(stages) != len(chain):
        raise ValueError(f"stages has {len(stages)} entries, but the chain has {len(chain)}")
    for i, stage in enumerate(stages):
        if not stage.layers:
            raise ValueError(f"stages[{i}] has no layers")
    shapes = _items("shapes", document.get("shapes"), list)
    conditions = _field(document, "conditions", str)
    shapes = tuple(_items("shapes", shape, int) for shape in shapes)
    blocks = tuple(map(_block, _items("blocks", document.get("blocks", []), dict)))
    if blocks and len(blocks) != len(chain):
        raise ValueError(f"blocks has {len(blocks)} entries, but the chain has {len(chain)}")
    for i, block in enumerate(blocks):
        if any(choice.xbar < chain.x[i + 1] for choice in block.choices):
            raise ValueError(f"a choice of blocks[{i}] has an xbar that is less than x[{i + 1}]")
    communicates = "communicates" in document and _field(document, "communicates", bool)
    updated = _items("updated", document.get("updated", []), str)
    sharded = "sharded" in document and _field(document, "sharded", bool)
    return Profile(chain, stages, conditions, shapes, blocks, communicates, updated, sharded)


def _block(block: dict[str, Any]) -> Block:
    choices = tuple(
        Choice(
            _items("kept", choice.get("kept"), str),
            duration("a choice's time", choice.get("time")),
            whole_number("a choice's xbar", choice.get("xbar")),
            whole_number("a choice's btmp", choice.get("btmp")),
        )
        for choice in _items("choices", block.get("choices"), dict)
    )
    passed, pinned = (_items(name, block.get(name), str) for name in ("passed", "pinned"))
    return Block(passed, pinned, choices)


def _field(owner: dict[str, Any], name: str, kind: type) -> Any:
    if type(owner.get(name)) is not kind:
        raise ValueError(f"{name} is missing or is not a {kind.__name__}")
    return owner[name]


def _items(name: str, values: Any, kind: type) -> tuple[Any, ...]:
    if not isinstance(values, list) or any(type(value) is not kind for value in values):
        raise ValueError(f"{name} is missing or is not a list of {kind.__name__}")
    return tuple(values)
