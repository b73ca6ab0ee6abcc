#!/usr/bin/env python3
"""`cubake` on a system other than Linux: it drops its own options and runs the command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

WITH_VALUE = (
    "-j", "--jobs", "--memory", "--arch", "--cache-dir", "--cache-size", "--remote-cache",
    "--base-dir",
    "--cluster", "--summary", "--debug", "--toolkit", "--compile-commands",
)  # fmt: skip


def command_in(words: list[str]) -> list[str]:
    while words and words[0].startswith("-"):
        if words[0] == "--":
            return words[1:]
        words = words[2 if words[0] in WITH_VALUE else 1 :]
    return words


def main() -> int:
    command = command_in(sys.argv[1:])
    print("cubake: this system is not Linux, so commands run as they are", file=sys.stderr)
    if not command:
        print("usage: cubake [OPTIONS] [--] COMMAND...", file=sys.stderr)
        return 2
    try:
        if os.name == "posix":
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp(command[0], command)
        return subprocess.call(command)
    except OSError as error:
        print(f"cubake: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
        return 127
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
