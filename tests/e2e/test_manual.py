"""The manual: its commands print what it shows, and its links lead somewhere.

A `console` block after the line `<!-- test -->` is run. Its commands must succeed, unless the line
is `<!-- test: fails -->`. The blocks of one page share a shell, which starts in a copy of the
checkout's examples. `...` in the shown output stands for any text, and measured values may differ.
"""

import doctest
import re
import shutil
import sys
from pathlib import Path

import pytest

from helpers import ROOT, need, need_module, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TESTED_BLOCK = re.compile(r"^<!-- test(: fails)? -->\n```console\n(.*?)^```$", re.M | re.S)
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
MEASURED = re.compile(
    r"\b(\d+m\d+s|[\d.]+(s|x| [kKMG]?B| cores?)\b|\d+%|\d{4}-\d\d-\d\d \d\d:\d\d)",
)
# A busy machine gets these lines too.
PROGRESS = re.compile(r"^cubake: (\[\w+\] \d+/\d+ steps|`cubake report` shows where).*\n", re.M)
END_OF_OUTPUT = "--- exit status "


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_of(page):
    """Each command, with the output that the page shows and whether it may fail."""
    return [
        (command, shown, bool(fails))
        for fails, block in TESTED_BLOCK.findall(page.read_text())
        for command, shown in COMMAND_AND_OUTPUT.findall(block)
    ]


def shows(shown, printed):
    shown, printed = (MEASURED.sub("#", text) for text in (shown, PROGRESS.sub("", printed)))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, printed, flags)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_the_commands_print_what_the_page_shows(page, here):
    need("nvcc", "g++", "ninja", "pip")
    need_module("setuptools")
    shutil.copytree(
        ROOT / "examples/tiny_ops",
        here / "cubake/examples/tiny_ops",
        ignore=shutil.ignore_patterns("build", "*.egg-info"),
    )
    commands = commands_of(page)
    script = "".join(f"{command}\necho '{END_OF_OUTPUT}'$?\n" for command, _, _ in commands)
    env = {
        "HOME": here,
        "XDG_CACHE_HOME": here / ".cache",
        "PYTHONPATH": ROOT / "python",
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_NO_INDEX": 1,
        "PIP_DISABLE_PIP_VERSION_CHECK": 1,
        "PIP_ROOT_USER_ACTION": "ignore",
        # pip installs into the test's folder, over what an earlier command put there.
        "PIP_TARGET": here / "site-packages",
        "PIP_UPGRADE": 1,
    }
    output = run("bash", "-c", f"exec 2>&1\n{script}", cwd=here / "cubake", env=env).stdout
    output = output.replace(str(here), "/home/me").replace(sys.prefix, "/home/me/venv")
    results = re.findall(rf"(.*?){END_OF_OUTPUT}(\d+)\n", output, re.S)

    assert len(results) == len(commands), output
    for (command, shown, may_fail), (printed, status) in zip(commands, results):
        assert shows(shown, printed), f"$ {command}\n{printed}\nbut the page shows:\n{shown}"
        assert may_fail or status == "0", f"$ {command}\n{printed}"


def test_only_measured_values_and_ellipses_may_differ():
    assert shows("2 compiles in 3.1s on 2 cores\n...\n", "2 compiles in 1m05s on 1 core\nmore\n")
    assert not shows("2 compiles in 3.1s\n", "3 compiles in 3.1s\n")
    assert not shows("2 compiles in 3.1s\n", "2 compiles in 3.1s\nmore\n")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_mark_is_on_a_block(page):
    text = page.read_text()
    assert len(re.findall(r"^<!-- test", text, re.M)) == len(TESTED_BLOCK.findall(text))


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_that_a_page_names_exist(page):
    folders = "benchmarks|docs|examples|python|src|tests|tools"
    for path in re.findall(rf"`((?:{folders})/[\w./-]*)`", prose_of(page)):
        assert Path(ROOT, path).exists(), path
