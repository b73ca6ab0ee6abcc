"""Makes the README's pictures from a real build of examples/little_ops, which takes a few minutes.

It needs cubake, pip, torch, nvcc, tmux and chromium. It installs nothing and uses an empty cache.
"""

from __future__ import annotations

import argparse
import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = "cubake pip install ./little_ops --no-build-isolation"
COLUMNS, ROWS = 104, 9
# The terminal's codes for the styles that the progress display uses.
STYLES = {"1": "font-weight: bold", "2": "color: #9aa0aa", "32": "color: #4cc96b"}
PAGE = """<meta charset="utf-8"><body style="margin: 14px; background: #1d2029; color: #e6e8ee">
<pre style="margin: 0; font: 14px/19px 'DejaVu Sans Mono', monospace">{}</pre>"""


def html_of(screen: str) -> str:
    """Each style of the display lasts until the next code, so styles need not be combined."""
    plain, *rest = re.split(r"\x1b\[([\d;]*)m", screen)
    spans = [html.escape(plain)]
    style = ""
    for codes, text in zip(rest[::2], rest[1::2]):
        style = next((STYLES[code] for code in codes.split(";") if code in STYLES), style)
        if text:
            spans.append(f'<span style="{style}">{html.escape(text)}</span>')
            style = ""
    return PAGE.format("".join(spans))


def is_half_done(screen: str) -> bool:
    steps = re.search(r"(\d+)/(\d+) steps", screen)
    return steps is not None and 2 * int(steps[1]) >= int(steps[2]) > 0


def build_in_a_terminal(folder: Path) -> str:
    """Returns the screen as it was half-way through the build."""
    shutil.copytree(
        ROOT / "examples/little_ops", folder / "little_ops", ignore=shutil.ignore_patterns("build")
    )
    env = {
        **{name: value for name, value in os.environ.items() if not name.startswith("PIP_")},
        "CUBAKE_CACHE_DIR": str(folder / "cache"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_TARGET": str(folder / "site-packages"),
        "TORCH_CUDA_ARCH_LIST": "8.0;9.0",
    }

    def tmux(*arguments: str) -> str:
        argv = ["tmux", "-f", os.devnull, "-S", "tmux.socket", *arguments]
        return subprocess.check_output(argv, cwd=folder, env=env, text=True)

    status = folder / "status"
    script = f"echo '$ {COMMAND}'; {COMMAND}; echo $? > status.new; mv status.new status; read"
    tmux("new-session", "-d", f"-x{COLUMNS}", f"-y{ROWS}", "bash", "-c", script)
    try:
        screen = ""
        while not status.exists():
            if not is_half_done(screen):
                screen = tmux("capture-pane", "-p", "-e")
            time.sleep(0.5)
        if status.read_text() != "0\n" or not is_half_done(screen):
            sys.exit("The build failed or showed no progress:\n" + tmux("capture-pane", "-pS-"))
        return screen
    finally:
        tmux("kill-server")


def take_screenshot(page: Path, picture: Path, width: int, height: int) -> None:
    argv = [
        "chromium",
        "--headless",
        "--no-sandbox",  # Containers have no user namespaces.
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--hide-scrollbars",
        f"--user-data-dir={page.parent / 'profile'}",
        f"--window-size={width},{height}",
        f"--screenshot={picture}",
        page.as_uri(),
    ]
    subprocess.run(argv, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=ROOT / "docs/images")
    output = parser.parse_args().output.resolve()
    for program in ("cubake", "pip", "tmux", "chromium"):
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        progress, report = folder / "progress.html", folder / "report.html"
        progress.write_text(html_of(build_in_a_terminal(folder)), encoding="utf-8")
        subprocess.run(
            ["cubake", "--cache-dir", folder / "cache", "report", "--html", report], check=True
        )
        take_screenshot(progress, output / "progress.png", 910, 28 + 19 * ROWS)
        take_screenshot(report, output / "report.png", 1100, 765)


if __name__ == "__main__":
    main()
