"""What earlier releases stored, in tests/stored, still opens. Those files are never made again."""

import json
import os
import shutil
import sys
from pathlib import Path

from cache_support import cache_folder, entries
from helpers import CUBAKE, ROOT, run, write

FIRST = ROOT / "tests/stored/1"


def in_python(code):
    return run(sys.executable, "-c", code, cwd=FIRST, env={"PYTHONPATH": ROOT / "python"}).stdout


def test_a_cache_and_its_last_build():
    shutil.copytree(FIRST, cache_folder())
    run(CUBAKE, "cache", "verify")
    assert len(entries()) == 2
    report = json.loads(run(CUBAKE, "report", "--json", "--cores", "8").stdout)
    assert [step["target"] for step in report["steps"] if step["tool"] == "cicc"] == ["compute_90"]
    assert report["commands"][0]["source"] == "/src/k.cu"
    assert report["replay"]["wall_s"] > 0


def test_a_configuration():
    folder = Path(os.environ["XDG_CONFIG_HOME"], "cubake")
    folder.mkdir(parents=True)
    shutil.copy(FIRST / "cubake.toml", folder)
    run(CUBAKE, "sh", "-c", "echo 'int a;' > a.c && cc -c a.c")
    assert json.loads(run(CUBAKE, "report", "--json").stdout)["jobs"] == 3


def test_a_profile():
    code = "from cubake.rotor import Profile; print(Profile.load('profile.json').stages[1].layers)"
    assert in_python(code) == "('1', '2')\n"


def test_a_library_of_format_1_is_counted_and_cleared_but_not_served():
    """Its record may have missed an input."""
    write({"a.c": "int a;"})
    code = "import cubake; print(cubake.load('m', 'a.c', is_python_module=False))"
    load = [sys.executable, "-c", code]
    library = Path(run(*load, env={"PYTHONPATH": ROOT / "python"}).stdout.strip())
    old = cache_folder() / "libraries/v1" / library.parent.name
    old.parent.mkdir()
    library.parent.rename(old)
    shutil.copy(FIRST / "library.record", old)
    assert "libraries  1 " in run(CUBAKE, "cache", "stats").stdout
    assert run(*load, env={"PYTHONPATH": ROOT / "python"}).stdout == f"{library}\n"
    run(CUBAKE, "cache", "clear")
    assert not old.exists()


def test_an_archive():
    run(CUBAKE, "cache", "import", ROOT / "tests/stored/2/archive")
    run(CUBAKE, "cache", "verify")
    originals = sorted((ROOT / "tests/stored/2/compiles-v1").glob("??/*"))
    assert [path.name for path in entries()] == [path.name for path in originals]
