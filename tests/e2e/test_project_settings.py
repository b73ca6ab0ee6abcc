"""[tool.cubake] in the pyproject.toml of the folder where the user launches."""

import json

import pytest

from cache_support import report
from helpers import CUBAKE, run, write


def jobs(*options, **keywords):
    run(CUBAKE, *options, "sh", "-c", "echo 'int a;' > a.c && cc -c a.c", **keywords)
    return json.loads(report())["jobs"]


def test_a_variable_and_a_flag_beat_it():
    write({"pyproject.toml": "\ufeff[tool.cubake]\r\njobs = 7\r\n[tool.other]\r\njobs = 1\r\n"})
    assert (jobs(), jobs(env={"CUBAKE_JOBS": 5}), jobs("-j3")) == (7, 5, 3)


@pytest.mark.parametrize("key", ["remote-cache", "cluster", "toolkit", "cache_dir", "summary"])
def test_it_cannot_say_where_code_comes_from_or_goes(key):
    write({"pyproject.toml": f'[tool.cubake]\n{key} = "ray"\n'})
    result = run(CUBAKE, "true", check=False)
    assert result.returncode == 2 and f"a project may not set {key}" in result.stderr


def test_that_of_a_package_or_one_without_the_table_is_not_read():
    write({"pyproject.toml": "not TOML, cubake", "package/pyproject.toml": "[tool.cubake]\nx = 1"})
    run(CUBAKE, "sh", "-c", "cd package && cubake true")


@pytest.mark.parametrize(
    "text",
    ["[tool]\ncubake.jobs = 7\n", "[tool.other]\nx = {\n a = 1,\n}\n[tool.cubake]\njobs = 7\n"],
)
def test_other_spellings_and_a_newer_toml_beside_it(text):
    write({"pyproject.toml": text})
    assert jobs() == 7
