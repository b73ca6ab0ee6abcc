"""A project is a set of choices. A state picks a value for each, and an edit picks another.

Texts may hold `$ROOT`, the project's folder; `$TOP`, that folder as its commands name it; `$CC`,
the real compiler; and `$SHARED`, the folder of what all cases share.
"""

import contextlib
import os
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

LONG_AGO = 1_600_000_000


class Dated(NamedTuple):
    """A file whose time of modification matters."""

    text: str
    age: int


class Link(NamedTuple):
    target: str  # From the link's folder.
    hard: bool = False


class Unit(NamedTuple):
    """One compile."""

    source: str
    name: str
    flags: str = ""
    cwd: str = "."


@dataclass
class Project:
    chance: object
    language: str  # c, c++ or cuda
    compiler: str  # gcc, g++, clang, clang++ or nvcc
    heavy: bool  # Whether its files share enough text for shortcuts.
    top: str = ""
    driver: str = "bare"
    recipe_start: str = ""
    links: bool = False
    in_order: bool = False  # Whether it relies on one job at a time.
    needs_exact_names: bool = False
    choices: dict = field(default_factory=dict)
    weights: dict = field(default_factory=dict)
    features: list = field(default_factory=list)
    units: list = field(default_factory=list)
    runtime_flags: list = field(default_factory=list)  # What any link of its objects needs.
    side_outputs: list = field(default_factory=list)
    # The parts of each source: its includes, the code after them, and what it prints.
    opening: list = field(default_factory=list)
    body: list = field(default_factory=list)
    printed: list = field(default_factory=list)

    @property
    def is_clang(self):
        return self.compiler.startswith("clang")

    @property
    def is_cuda(self):
        return self.language == "cuda"

    def maybe(self, probability):
        return self.chance.random() < probability

    def pick(self, *values):
        return self.chance.choice(values)

    def choose(self, kind, name, values, weight=3):
        """An edit takes the choice the more often, the greater its weight."""
        # Tokens such as `$N` name the feature that is being added.
        name, *values = (self.numbered(value) for value in (name, *values))
        self.choices[kind, name] = values
        self.weights[kind, name] = weight if len(set(values)) > 1 else 0

    def numbered(self, value):
        if isinstance(value, tuple):
            return type(value)(self.numbered(value[0]), *value[1:])
        return value and value.replace("$N", str(len(self.features)))

    def file(self, path, *contents, weight=3):
        """Each content is a text, a `Dated`, a `Link`, or None for no file."""
        self.choose("file", path, contents, weight)

    def versions(self, path, text, weight=3):
        """A file in which `$V` is 1 or 2."""
        self.file(path, text.replace("$V", "1"), text.replace("$V", "2"), weight=weight)

    def variable(self, name, *values):
        self.choose("variable", name, values, weight=5)

    def flags(self, *values, weight=1):
        self.choose("flags", str(len(self.choices)), values, weight)

    def host_flags(self, *values, weight=1):
        if self.is_cuda:
            values = [" ".join(f"-Xcompiler={word}" for word in v.split()) for v in values]
        self.flags(*values, weight=weight)

    def link_flags(self, *values):
        self.choose("link flags", str(len(self.choices)), values, 1)

    def include(self, name):
        self.opening.append(self.numbered(f"#include {name}"))

    def code(self, text):
        self.body.append(self.numbered(text))

    def show(self, expression, is_text=False):
        form, cast = ("%s", "") if is_text else ("%ld", "(long)")
        call = f'__builtin_printf("{self.features[-1]} {form}\\n", {cast}({expression}));'
        self.printed.append(self.numbered(call))

    def states(self, count):
        """Each state follows from the last by an edit, a return to an earlier one, or nothing."""
        history = [{key: self.chance.choice(values) for key, values in self.choices.items()}]
        while len(history) < count:
            state = dict(history[-1])
            if len(history) > 1 and self.maybe(0.3):
                state = dict(self.chance.choice(history[:-1]))
            elif self.maybe(0.9):
                # A second change often makes the miss that the first should have made.
                keys, changes = list(self.weights), 1 + self.maybe(0.1)
                for key in self.chance.choices(keys, self.weights.values(), k=changes):
                    others = [value for value in self.choices[key] if value != state[key]]
                    state[key] = self.chance.choice(others or [state[key]])
            history.append(state)
        return history


class Checkout:
    """A state of a project, on disk."""

    def __init__(self, project, folder, tokens):
        self.project, self.folder, self.tokens = project, folder, tokens
        self.state, self.root, self.written, self.edits = {}, folder, {}, 0

    def expand(self, text):
        text = text.replace("$TOP", self.project.top).replace("$ROOT", str(self.root))
        for token, value in self.tokens.items():
            text = text.replace(token, value)
        return text

    def values(self, kind):
        return {name: value for (its_kind, name), value in self.state.items() if its_kind == kind}

    def words(self, *texts):
        return [self.expand(word) for text in texts for word in shlex.split(text)]

    def variables(self):
        return {name: self.expand(v) for name, v in self.values("variable").items() if v}

    def move_to(self, state):
        """Touches only the files that differ."""
        self.state, self.edits = state, self.edits + 1
        self.root = self.folder / state["setting", "root"]
        for name, content in self.values("file").items():
            path = self.root / name
            if self.written.get(path) != content:
                self.write(path, content, self.written.get(path))
                self.written[path] = content

    def write(self, path, content, before):
        # Some edits keep the file's inode, and some its time.
        in_place = isinstance(before, str) and isinstance(content, str) and self.project.maybe(0.5)
        if not in_place:
            path.unlink(missing_ok=True)
        if content is None:
            with contextlib.suppress(OSError):
                path.parent.rmdir()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            if content.hard:
                os.link(path.parent / content.target, path)
            else:
                path.symlink_to(self.expand(content.target))
            return
        if isinstance(content, str):
            content = Dated(content, -self.edits if before and self.project.maybe(0.5) else 0)
        path.write_bytes(self.expand(content.text).encode())
        if content.text.startswith("#!"):
            path.chmod(0o755)
        os.utime(path, (LONG_AGO - content.age,) * 2)
