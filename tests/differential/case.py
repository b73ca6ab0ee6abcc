"""One case: each state of a project is built plainly and under cubake, in the same folder."""

import re
import shutil
import subprocess
from collections import Counter
from typing import NamedTuple

import objects
from builds import build, linker_of, object_of
from generator import generate, kind_of
from machine import run
from project import Checkout

STABLE_NAME = b"/__cubake__/package"


class Result(NamedTuple):
    seed: int
    features: list
    counts: Counter
    difference: str


def has_stable_paths(checkout):
    """What pip will delete gets another name in objects, on purpose."""
    options = checkout.state["setting", "options"]
    return "in-pip" in checkout.project.features and options != "--exact-paths"


def save(made, folder):
    for name, (mode, content) in made.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode)


def link_device_code(checkout, machine, paths):
    flags = checkout.words(*checkout.values("flags").values())
    targets = [word for word in flags if word.startswith(("-arch", "-gencode"))]
    linked = paths[0].with_name("device.o")
    # It reads ptxas's options files again, by the names that the compiles gave.
    cwd = checkout.root / checkout.project.units[0].cwd
    run(["nvcc", *targets, "-dlink", "-cudadevrt=none", *paths, "-o", linked], cwd, machine.env)
    return linked


def what_it_prints(checkout, machine, made, side):
    """Links the objects if the build has not. Returns None if they do not link."""
    project, folder = checkout.project, checkout.folder / side
    save(made, folder)
    if not project.links:
        names = [object_of(unit) for unit in project.units]
        if "-rdc" in project.units[0].flags:
            names.append(link_device_code(checkout, machine, [folder / name for name in names]))
        link = [linker_of(project), machine.shared / "main.o", *names, *project.runtime_flags]
        if run([*link, "-o", "program"], folder, machine.env).status != 0:
            return None
    # UBSan's reports hold addresses.
    env = {**machine.env, "UBSAN_OPTIONS": f"log_path={folder}/ubsan"}
    status, output = run([folder / "program"], checkout.root, env)
    if has_stable_paths(checkout):
        output = output.replace(STABLE_NAME, bytes(checkout.root))
    return status, objects.without_private_names(output).splitlines()


def object_difference(checkout, plain, other):
    project = checkout.project
    if b".gnu.lto_" in plain:
        return ""  # gcc puts random numbers all over it.
    stable = has_stable_paths(checkout)
    if not (project.is_cuda or project.heavy or stable):
        return objects.difference(plain, other, only_code=False) or "debug information or layout"
    # Under -G or a sanitizer, an object's data names nvcc's temporary files.
    is_debugged = "-G" in checkout.values("flags").values() or project.runtime_flags
    only_code = (
        stable or (project.is_cuda and is_debugged) or bool(objects.RANDOM_NAME.search(plain))
    )
    return objects.difference(plain, other, only_code)


def file_differences(checkout, plain, other):
    names = [object_of(unit) for unit in checkout.project.units]
    same_objects = all(plain.files.get(name) == other.files.get(name) for name in names)
    for name, (mode, content) in plain.files.items():
        its_mode, its_content = other.files[name]
        if mode != its_mode:
            yield f"{name} has the mode {its_mode:o}, not {mode:o}"
        elif content == its_content:
            continue
        elif name in names:
            if parts := object_difference(checkout, content, its_content):
                yield f"{name} differs in {parts}"
        elif name.endswith(".d"):
            if content.replace(b"\\\n", b"").split() != its_content.replace(b"\\\n", b"").split():
                yield f"{name} lists other files"
        elif same_objects or not name.startswith("program"):
            yield f"{name} differs"


def messages_of(made):
    return re.sub(rb"\S*(tmpxft|/cc\w{6}\.)\S*", b"", objects.without_private_names(made.messages))


def differences(checkout, machine, plain, other, counts):
    project = checkout.project
    if plain.statuses != other.statuses:
        yield f"the exit status is {other.statuses}, not {plain.statuses}"
        return
    if plain.files.keys() != other.files.keys():
        yield f"only one build made {', '.join(sorted(plain.files.keys() ^ other.files.keys()))}"
        return
    yield from file_differences(checkout, plain, other)
    if any(plain.statuses):
        counts["build that fails"] += 1
        return
    # Parallel builds mix their messages, and dropping changes the warnings about torch's headers.
    may_differ = "torch" in project.features
    if (
        project.driver in ("bare", "sh")
        and not may_differ
        and messages_of(plain) != messages_of(other)
    ):
        yield "the messages differ"
    # Equal objects make equal programs, so those are run only if the build has linked them.
    # With some kernels, a program with ASan fails to start now and then.
    can_run = "-fsanitize=address" not in project.runtime_flags
    if can_run and (project.links or plain.files != other.files):
        expected = what_it_prints(checkout, machine, plain, "plain")
        seen = what_it_prints(checkout, machine, other, "cubake")
        counts["program run" if expected else "objects that do not link"] += 1
        if expected and seen and expected != seen:
            lines = [pair for pair in zip(expected[1], seen[1]) if pair[0] != pair[1]]
            want, got = lines[0] if lines else (expected, seen)
            yield f"the program prints {got!r:.120}, not {want!r:.120}"
        elif expected != seen:
            yield f"only the objects of {'the plain build' if expected else 'cubake'} link"


def run_case(machine, seed):
    """The case's folder stays if there is a difference."""
    project, states = generate(seed, machine.has_clang)
    folder = machine.folder / str(seed)
    folder.mkdir()
    # Unlike Python's copy, this keeps the cache's table of digests sparse.
    subprocess.run(["cp", "-a", machine.shared / "cache", folder], check=True)
    tokens = {
        "$SHARED": str(machine.shared),
        "$CC": shutil.which(project.compiler),
        "$PATH": machine.env["PATH"],
    }
    checkout = Checkout(project, folder, tokens)
    counts = Counter([f"{kind_of(seed)} case", f"by {project.driver}"])
    for number, state in enumerate(states):
        edited = [name for (_, name), _ in state.items() - checkout.state.items()]
        checkout.move_to(state)
        if edited:
            plain = build(checkout, machine, with_cubake=False)
        other = build(checkout, machine, with_cubake=bool(machine.cubake))
        counts += other.counts + Counter(["build"])
        if found := list(differences(checkout, machine, plain, other, counts)):
            save(plain, folder / "plain")
            save(other, folder / "cubake")
            when = f"after an edit of {sorted(edited)}" if number else "in the first build"
            took = "".join(f", {name}" for name in other.counts)
            difference = f"{project.compiler} by {project.driver}, {when}{took}: {'; '.join(found)}"
            return Result(seed, project.features, counts, difference)
    if machine.cubake:  # Work for the next edit may still write to the cache.
        stop = [machine.cubake, "--cache-dir", folder / "cache", "background", "stop"]
        run(stop, folder, machine.env)
    shutil.rmtree(folder)
    return Result(seed, project.features, counts, "")
