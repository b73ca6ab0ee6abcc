"""`--help`, and completion in the real shells."""

import re
import sys
from pathlib import Path

import pytest

from helpers import CUBAKE, need, run

ASK = {
    "bash": 'eval "$(cubake completion bash)"; COMP_WORDS=({line}); '
    'COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _cubake; echo "${{COMPREPLY[@]}}"',
    "zsh": 'autoload -Uz compinit; compinit -uD; eval "$(cubake completion zsh)"; '
    "[[ -n $_comps[cubake] ]] && emulate sh -c 'COMP_WORDS=({line}); "
    'COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _cubake; echo "${{COMPREPLY[@]}}"\'',
    "fish": "cubake completion fish | source; complete -C '{line}'",
}


@pytest.mark.parametrize("words", [[], ["doctor"], ["report"]])
def test_help_has_examples_and_fits_80_columns(words):
    text = run(CUBAKE, *words, "--help").stdout
    assert "Examples:" in text
    assert max(len(line) for line in text.splitlines()) <= 80


@pytest.mark.parametrize("shell", ASK)
def test_completion(shell, here):
    need(shell)
    cases = {"--no-c": "--no-cache", "doc": "doctor", "cache tr": "trim", "report --ht": "--html"}
    cases.update({"-j 2 rep": "report", "doctor --j": "--json", "completion z": "zsh"})
    for line, expected in cases.items():
        answer = run(shell, "-c", ASK[shell].format(line=f"cubake {line}"), env={"HOME": here})
        assert expected in answer.stdout.split(), line


def test_every_option_in_the_help_is_completed():
    script = run(CUBAKE, "completion", "bash").stdout
    options = set(re.findall(r"(?m)^  (?:-., )?(--[a-z-]+)", run(CUBAKE, "--help").stdout))
    assert len(options) > 10 and options <= set(re.findall(r"--[a-z-]+", script))


def test_a_nested_command_has_help():
    assert "cubake cache trim\n" in run(CUBAKE, "cache", "trim", "--help").stdout
    assert run(CUBAKE, "help", "cache").stdout == run(CUBAKE, "cache", "-h").stdout


def test_the_reference_page_is_up_to_date():
    script = Path(__file__).parents[2] / "tools" / "update_reference.py"
    result = run(sys.executable, script, "--check", CUBAKE, check=False)
    assert result.returncode == 0, result.stderr
