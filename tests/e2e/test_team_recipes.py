"""The recipes for GitHub Actions and Docker in docs/teams.md, with their commands as they stand.

A script stands in for pip, and a server on loopback for S3. Each run gets a new home folder, as a
new runner or container does.
"""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import ROOT, run, write
from remote_servers import PASSWORD, USER, Minio

PAGE = (ROOT / "docs/teams.md").read_text()


def block_with(language, text):
    [block] = [
        one for one in re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.M | re.S) if text in one
    ]
    return block


@pytest.fixture(autouse=True)
def project(here, monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    write({"bin/pip": '#!/bin/sh\n[ "$1" = install ] && gcc -c a.c\n', "a.c": "int a;\n"})
    monkeypatch.setenv("PATH", f"{here}/bin:{os.environ['PATH']}")
    monkeypatch.delenv("XDG_CACHE_HOME")


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    (server.folder / "data/my-bucket").mkdir(parents=True)
    with server.running():
        yield {"AWS_ENDPOINT_URL": server.endpoint, "AWS_EC2_METADATA_DISABLED": "true"}


def stats_after(script, home, env):
    """Runs the script as a runner does. Returns the totals of that home's cache."""
    env = {**env, "HOME": Path(home).absolute()}
    env["HOME"].mkdir(exist_ok=True)
    assert "warning" not in run("bash", "-e", "-c", script, env=env).stderr
    return json.loads(run("cubake", "cache", "stats", "--json", env=env).stdout)


def value_of(text, event):
    """GitHub's operators choose between values as Python's do."""
    if not (expression := re.fullmatch(r"\$\{\{ (.*) \}\}", text)):
        return text
    names = {
        "github": SimpleNamespace(event_name=event),
        "secrets": SimpleNamespace(
            WRITER_ID=USER, WRITER_KEY=PASSWORD, READER_ID=USER, READER_KEY=PASSWORD
        ),
    }
    value = eval(expression[1].replace("&&", "and").replace("||", "or"), names)
    return json.dumps(value) if isinstance(value, bool) else value


def test_github_actions_with_a_bucket(endpoint):
    step = block_with("yaml", "s3://")
    script = re.search(r"run: (.*)", step)[1]
    write({"a.c": "int on_github;\n"})
    runs = [("pull_request", 0), ("push", 0), ("pull_request", 1)]
    for number, (event, hits) in enumerate(runs):
        variables = re.findall(r"^    (\w+): (.*)", step, re.M)
        env = {name: value_of(text, event) for name, text in variables}
        stats = stats_after(script, f"runner-{number}", env | endpoint)
        assert (stats["remote_hits"], stats["uploaded_bytes"] > 0) == (hits, event == "push")


def test_github_actions_with_an_archive():
    steps = block_with("yaml", "actions/cache")
    for number in range(3):
        stats = stats_after(steps.partition("run: |\n")[2], f"runner-{number}", {})
        assert stats["hits"] == min(number, 1)
        assert Path(re.search(r"path: (.*)", steps)[1]).is_file()


def test_the_dockerfile(here, endpoint):
    recipe = block_with("dockerfile", "type=cache").replace("\\\n", " ")
    env = dict(re.findall(r'^ENV (\w+)="(.*)"', recipe, re.M)) | endpoint
    script = re.search(r"^RUN (?:--mount=\S+ +)*(.*)", recipe, re.M)[1]
    mounts = dict(re.findall(r"--mount=type=(\w+),\S*target=/root/(\S+)", recipe))
    keys = f"[default]\naws_access_key_id = {USER}\naws_secret_access_key = {PASSWORD}\n"
    # The cache mount stays with its builder, and only the bucket reaches another one.
    for number, (builder, hits) in enumerate([("one", (0, 0)), ("one", (1, 0)), ("two", (1, 1))]):
        home = here / f"container-{number}"
        write({mounts["secret"]: keys}, home)
        (here / builder).mkdir(exist_ok=True)
        (home / mounts["cache"]).parent.mkdir()
        (home / mounts["cache"]).symlink_to(here / builder)
        stats = stats_after(script, home, env)
        assert (stats["hits"], stats["remote_hits"]) == hits
