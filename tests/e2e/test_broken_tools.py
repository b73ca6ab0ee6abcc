"""The causes of failures that lie in the toolchain, in one GPU target, or in loading a library."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from cache_support import report
from helpers import CUBAKE, missing, need, run, toolkit_root, write

KERNEL = "__global__ void k(int* p) { *p = 1; }\n"
TARGETS = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 80)]


def failure_of(*command, **options):
    assert run(CUBAKE, *command, check=False, **options).returncode != 0
    return json.loads(run(CUBAKE, "report", "--json", **options).stdout)["failure"]


def mirror(folder, copy, without):
    """Makes `copy` a folder of links to what `folder` has, apart from one path below it."""
    first, _, rest = without.partition("/")
    copy.mkdir(parents=True)
    for path in folder.iterdir():
        if path.name == first and rest:
            mirror(path, copy / first, rest)
        elif path.name != first:
            (copy / path.name).symlink_to(path)


def test_a_gcc_without_its_cxx_part(here):
    need("gcc", "nvcc")
    parts = Path(run("gcc", "-print-prog-name=cc1").stdout.strip()).parent
    mirror(parts, here.joinpath("lib/gcc", *parts.parts[-2:]), "cc1plus")
    os.mkdir("bin")
    shutil.copy(shutil.which("gcc"), "bin/gcc")
    write({"k.cu": KERNEL, "a.cpp": ""})
    env = {"PATH": f"{here}/bin:{os.environ['PATH']}"}
    for command in (["gcc", "-c", "a.cpp"], ["nvcc", "-c", "k.cu"]):
        failure = failure_of(*command, env=env)
        assert failure["kind"] == "broken_compiler" and "cc1plus" in failure["cause"]
    assert "g++" in run(CUBAKE, "doctor", env=env, check=False).stdout.split("\nproblem")[1]


def test_an_nvcc_away_from_its_parts(here):
    nvcc = toolkit_root() / "bin/nvcc"
    write({"k.cu": KERNEL})
    failure = failure_of(shutil.copy(nvcc, here), "-c", "k.cu")
    assert "out of its toolkit" in failure["cause"]

    mirror(nvcc.parents[1], here / "kit", "nvvm")
    (here / "kit/bin").unlink()
    mirror(nvcc.parent, here / "kit/bin", "nvcc")
    failure = failure_of(shutil.copy(nvcc, here / "kit/bin"), "-c", "k.cu")
    assert (failure["kind"], failure["cause"]) == ("broken_toolkit", "the CUDA toolkit has no cicc")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("*p = __reduce_add_sync(~0u, *p);", "for the GPU target compute_75"),
        (
            'asm volatile("cp.async.commit_group;");',
            "needs sm_80 or later, but is also built for sm_75",
        ),
        ("\n#ifdef __CUDA_ARCH__\n*p = typo;\n#endif\n", "may be in that for the others too"),
        ("*p = typo;", None),
    ],
)
def test_an_error_in_one_target(body, cause):
    need("nvcc")
    write({"k.cu": KERNEL.replace("*p = 1;", body)})
    failure = failure_of("nvcc", *TARGETS, "-c", "k.cu")
    assert failure["kind"] == ("error_in_target" if cause else "unknown")
    assert not cause or cause in failure["cause"]


@pytest.mark.parametrize(
    ("symbol", "library", "kind", "advice"),
    [
        ("f", "libstdc++.so.6", "old_runtime", "LD_PRELOAD"),
        ("f", "libcudart.so.7", "missing_at_import", "built with CUDA 7"),
        ("_ZN3c104goneEv", None, "other_torch", "build it again"),
        ("_ZTVN5torch4goneE", None, "other_torch", "build it again"),
        ("_Z4gonePN2at6TensorE", None, "undefined_symbol", "add the source"),
        ("f", None, "undefined_symbol", "add the source"),
        ("puts", None, "not_a_module", "is_python_module=False"),
    ],
)
def test_a_library_that_does_not_load(symbol, library, kind, advice):
    write({"m.c": f'int {symbol}(const char*); int g(void) {{ return {symbol}(""); }}'})
    link = ["gcc", "-shared", "-fPIC"]
    if library:
        write({"f.c": "void f(void) {}", "f.map": "GLIBCXX_9.9 { f; };"})
        run(*link, "f.c", f"-Wl,-soname,{library},--version-script,f.map", "-o", "f.so")
    run(*link, "m.c", *(["f.so"] if library else []), "-o", "m.so")
    failure = failure_of(sys.executable, "-c", "import m")
    assert failure["kind"] == kind and advice in failure["fix"]


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    """Any locale but C lets LANGUAGE choose the messages."""
    need("localedef")
    folder = tmp_path_factory.mktemp("locales")
    run("localedef", "--no-archive", "-i", "C", "-f", "UTF-8", folder / "own")
    return folder


@pytest.mark.parametrize("language", ["de", "fr", "zh_CN"])
def test_messages_in_another_language(here, locales, language):
    need("gcc")
    env = {"LOCPATH": locales, "LC_ALL": "own", "LANGUAGE": language}
    write({"a.c": "#warning first\n#include <gone.h>\n", "b.c": "int f(); int main() { f(); }"})
    parts = Path(run("gcc", "-print-prog-name=cc1").stdout.strip()).parent
    mirror(parts, here.joinpath("lib/gcc", *parts.parts[-2:]), "cc1plus")
    write({"bin/dies/cc1": "#!/bin/sh\nkill -9 $$\n"})
    broken = shutil.copy(shutil.which("gcc"), "bin")
    if "fatal error" in run("gcc", "-c", "a.c", env=env, check=False).stderr:
        missing("the translation of gcc")
    for kind, command in {
        "missing_header": ["gcc", "-c", "a.c"],
        "missing_library": ["gcc", "b.c", "-lgone"],
        "undefined_symbol": ["gcc", "b.c"],
        "broken_compiler": [broken, "-xc++", "-c", "b.c"],
        "out_of_memory": ["gcc", "-Bbin/dies", "-c", "b.c"],
    }.items():
        failure = failure_of(*command, env=env)
        assert failure["kind"] == kind, failure
        assert kind not in ("missing_header", "missing_library") or "gone" in failure["cause"]


def test_a_renamed_nvcc_behind_ccache_is_cached(here):
    need("ccache")
    root = toolkit_root()
    mirror(root, here / "kit", "bin/nvcc")
    shutil.copy(root / "bin/nvcc", "kit/bin/nvcc.real")
    script = f'#!/bin/sh\nexec ccache {here}/kit/bin/nvcc.real "$@"\n'
    write({"kit/bin/nvcc": script, "k.cu": KERNEL})
    for outcome in ("built", "cached"):
        run(CUBAKE, "kit/bin/nvcc", "-c", "k.cu")
        assert [command["outcome"] for command in json.loads(report())["commands"]] == [outcome]
