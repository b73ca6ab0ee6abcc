"""Rewrite the generated part of docs/reference.md from a built `cubake` program."""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
START = "<!-- generated: commands and options -->\n"
END = "<!-- end of generated -->"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubake", help="the program, such as build/bin/cubake")
    parser.add_argument("--check", action="store_true", help="only fail if the page is stale")
    arguments = parser.parse_args()

    page = PAGE.read_text(encoding="utf-8")
    if START not in page or END not in page:
        sys.exit(f"{PAGE} needs the lines {START.strip()} and {END}")
    tables = subprocess.check_output([arguments.cubake, "help", "--markdown"], text=True)
    fresh = f"{page.partition(START)[0]}{START}\n{tables}\n{END}{page.partition(END)[2]}"
    if not arguments.check:
        PAGE.write_text(fresh, encoding="utf-8")
    elif fresh != page:
        sys.exit(f"{PAGE} is stale; run: python tools/update_reference.py {arguments.cubake}")


if __name__ == "__main__":
    main()
