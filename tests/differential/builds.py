"""Builds a checkout from clean, by bare commands, a script, make or ninja."""

import json
import shlex
from collections import Counter
from typing import NamedTuple

from machine import run

GENERATE = "sleep 0.05 && cp template.h src/generated.h"


class Command(NamedTuple):
    output: str
    inputs: list
    cwd: str
    argv: list


class Build(NamedTuple):
    statuses: list
    messages: bytes
    files: dict  # Name: (mode, bytes)
    counts: Counter  # Of what cubake did.


def object_of(unit):
    """Objects in folders of their own have equal names."""
    return f"{unit.cwd}/out.o" if unit.cwd == unit.name else f"{unit.cwd}/{unit.name}.o"


def linker_of(project):
    return "gcc" if project.language == "c" and not project.runtime_flags else "g++"


def commands_of(checkout):
    project, settings = checkout.project, checkout.values("setting")
    commands = []
    for unit in project.units:
        name = object_of(unit).split("/")[1]
        depfile = f"{settings['depfile']} -MF {name}.d" if "depfile" in settings else ""
        flags = [*checkout.values("flags").values(), unit.flags, depfile]
        argv = checkout.words(settings["compiler"], *flags, f"-c $TOP{unit.source} -o {name}")
        commands.append(Command(object_of(unit), [], unit.cwd, argv))
    if project.links:
        objects = [command.output for command in commands]
        flags = [*project.runtime_flags, *checkout.values("link flags").values()]
        argv = checkout.words(linker_of(project), "$SHARED/main.o", *objects, *flags, "-o program")
        commands.append(Command("program", objects, ".", argv))
    return commands


def write_rules(checkout, commands):
    """Returns the command that runs them. All go on after a failure, to leave the same files."""
    project = checkout.project
    rules = [("generate", [], GENERATE)] * project.in_order
    for output, inputs, cwd, argv in commands:
        start = f"cd {cwd} && " * (cwd != ".") + project.recipe_start
        rules.append((output, inputs, start + shlex.join(argv)))
    goals = [output for output, _, _ in rules]
    if project.driver == "sh":
        name, argv = "build.sh", ["sh", "build.sh"]
        text = "".join(f"({line}) || failed=1\n" for _, _, line in rules) + "exit $failed\n"
    elif project.driver == "make":
        name, argv = "Makefile", ["make", "-rsk", "-j1" if project.in_order else "-j3", *goals]
        text = "".join(f"{out}: {' '.join(inputs)}\n\t{line}\n" for out, inputs, line in rules)
    else:
        name, argv = "build.ninja", ["ninja", "-k0", *["-j1"] * project.in_order, *goals]
        text = "rule run\n  command = $line\n" + "".join(
            f"build {out}: run {' '.join(inputs)}\n  line = {line}\n" for out, inputs, line in rules
        )
    (checkout.root / name).write_text(text, encoding="utf-8")
    return argv


def count_last_launch(checkout, machine, env):
    summary_file = checkout.folder / "summary.json"
    if not summary_file.exists():
        return Counter()
    summary = json.loads(summary_file.read_text())
    summary_file.unlink()
    counts = Counter(
        {
            "cache hit": summary["commands"]["cached"],
            "cached step": summary["steps"]["cached"] * checkout.project.is_cuda,
            "passed through": summary["commands"]["passed_through"],
        }
    )
    if summary["steps"]["run"] and (checkout.project.heavy or "torch" in checkout.project.features):
        report = json.loads(run([machine.cubake, "report", "--json"], checkout.root, env).output)
        for step in report["steps"]:
            of_nvcc = " of nvcc" * (step["tool"] == "host")
            counts.update(name + of_nvcc for name in step["shortcuts"])
    return counts


def build(checkout, machine, with_cubake):
    project, root, settings = checkout.project, checkout.root, checkout.values("setting")
    commands = commands_of(checkout)
    outputs = [command.output + suffix for command in commands for suffix in ("", ".d")]
    outputs += project.side_outputs
    for name in [*outputs, "src/generated.h", ".ninja_log"]:
        (root / name).unlink(missing_ok=True)
    for command in commands:
        (root / command.cwd).mkdir(exist_ok=True)

    env = {**machine.env, **checkout.variables()}
    env["CUBAKE_CACHE_DIR"] = str(checkout.folder / "cache")
    launch = []
    if with_cubake:
        launch = [machine.cubake, "--quiet", "--summary", str(checkout.folder / "summary.json")]
        launch += checkout.words(settings["jobs"], settings["options"])
    if project.driver == "bare":
        calls = [(command.cwd, command.argv) for command in commands]
    else:
        calls = [(".", write_rules(checkout, commands))]

    statuses, messages, counts = [], b"", Counter()
    with open(checkout.folder / "log", "ab") as log:
        for cwd, argv in calls:
            outcome = run([*launch, *argv], root / cwd, env)
            line = f"$ cd {root / cwd}; {checkout.variables()} {shlex.join([*launch, *argv])}\n"
            log.write(line.encode() + outcome.output)
            statuses.append(outcome.status)
            messages += outcome.output
            counts += count_last_launch(checkout, machine, env)
    paths = {name: root / name for name in outputs if (root / name).exists()}
    files = {name: (path.stat().st_mode, path.read_bytes()) for name, path in paths.items()}
    return Build(statuses, messages, files, counts)
