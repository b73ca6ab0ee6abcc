"""`--summary`, the closing lines and `cubake report`, after real launches."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from helpers import BUILD, CUBAKE, ROOT, cubake, need, run, write

GCC = BUILD / "fakes" / "gcc"
NVCC = BUILD / "fakes" / "nvcc"


def report(*arguments, **options):
    return run(CUBAKE, "report", *arguments, **options)


def report_json(*arguments):
    return json.loads(report("--json", *arguments).stdout)


def stored_record():
    return Path(os.environ["XDG_CACHE_HOME"], "cubake", "last-build.json")


@pytest.fixture
def built(here):
    write({"k.cu": "sleep 0.2\n"})
    targets = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
    return cubake("-j1", "sh", "-c", f"{NVCC} {targets} -c k.cu -o k.o")


def test_the_summary_has_the_documented_fields(built):
    summary = built.summary
    assert summary["version"] == 1
    assert summary["wall_s"] >= 0.4
    assert {"cpu_s", "peak_memory_bytes"} < summary.keys()
    assert summary["commands"] == {"total": 1, "cached": 0, "passed_through": 0}
    assert summary["steps"].keys() == {"run", "cached", "retried", "remote"}
    assert "cubake: 1 compile in " in built.stderr
    assert built.stdout == ""


def test_the_terminal_report(built):
    text = report().stdout
    for part in ("Critical path", "cicc k.cu compute_80", "Cache misses", "estimates", "--arch 90"):
        assert part in text
    assert "\x1b" not in text


def test_a_narrow_terminal_without_colour(built):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 44, 0, 0))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen([CUBAKE, "report"], stdout=terminal, env=env), open(reader, "rb") as out:
        os.close(terminal)
        text = b""
        with pytest.raises(OSError):  # This is how a terminal's other side ends.
            while True:
                text += os.read(out.fileno(), 4096)
    assert b"Critical path" in text and b"\x1b" not in text
    assert max(map(len, text.decode().splitlines())) <= 44


def test_a_replay_for_another_machine(built):
    replay = report_json("--cores", "8", "--memory=64G")["replay"]
    assert (replay["cores"], replay["memory_bytes"]) == (8, 64 << 30)
    assert replay["lower_bound_s"] <= replay["wall_s"] < replay["plain_order_s"] - 0.15
    assert "lower bound" in report("--cores", "8").stdout


def test_every_json_field_is_documented(built):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "reference.md").read_text()))
    assert keys(report_json("--cores", "2")) | keys(built.summary) <= documented


def test_the_trace_has_each_step_on_a_core(built):
    report("--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"])
    assert len(slices) == built.summary["steps"]["run"]
    assert {e["tid"] for e in slices} == {1}
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in zip(slices, slices[1:]))
    assert any(e["ph"] == "C" for e in events)


def test_the_costliest_header_is_named(here):
    need("nvcc")
    write({"big.h": f'/**/ const char* s = "{"x" * 3_000_000}";\n', "k.cu": '#include "big.h"\n'})
    cubake("sh", "-c", "nvcc -c k.cu -o k.o")
    costliest = max(report_json()["headers"], key=lambda header: header["bytes"])
    assert (Path(costliest["path"]).name, costliest["files"]) == ("big.h", 1)


def test_a_c_file_has_header_costs_too_and_shared_text_counts_for_the_first(here):
    need("gcc")
    write({"a.c": '#include "outer.h"\n#include "shared.h"\n#include "last.h"\n'})
    write({"outer.h": '#include "shared.h"\n#include "big.h"\n', "shared.h": "#pragma once\n"})
    write({"big.h": "\n" * 50_000, "last.h": "int x;\n"})
    cubake("sh", "-c", "gcc -c a.c -o a.o")
    costs = {Path(header["path"]).name: header["bytes"] for header in report_json()["headers"]}
    assert costs.keys() == {"outer.h", "last.h"} and costs["last.h"] == 7
    assert costs["outer.h"] > 50_000


def test_a_launch_that_compiles_nothing_is_silent_and_keeps_the_last_report(built):
    before = stored_record().read_bytes()
    assert cubake("true").stderr == ""
    assert stored_record().read_bytes() == before


def test_a_cache_folder_that_cannot_be_written_fails_no_build(here):
    write({"a.c": "", "file": ""})
    result = cubake("--cache-dir", here / "file" / "cache", "sh", "-c", f"{GCC} -c a.c -o a.o")
    assert "no report of this build" in result.stderr
    assert result.summary["commands"]["total"] == 1


def test_no_secret_is_stored_or_shown(here):
    write({"a.c": "say error: SESAME-env SESAME-define https://x/y?sig=SESAME-query\nfail\n"})
    script = f"{GCC} -DTOKEN=SESAME-define -c a.c -o a.o 2>/dev/null"
    arguments = ["--password", "SESAME-flag", "https://me:SESAME-url@host/simple"]
    result = cubake("sh", "-c", script, *arguments, env={"HF_TOKEN": "SESAME-env"}, check=False)
    report("--html", "r.html", "--trace", "t.json")
    files = [path.read_text() for path in (Path("r.html"), Path("t.json"), stored_record())]
    assert "first error: error: *** *** https://x/y?***" in result.stderr
    for text in (result.stderr, report().stdout, report("--json").stdout, *files):
        assert "SESAME" not in text


def test_odd_names_and_output_stay_text(here):
    name = os.fsdecode(b"a\xff\x1b[2J.c")
    write({name: "say error: \x1b]0;title\x07\nfail\n"})
    result = cubake("sh", "-c", f'{GCC} -c "$0" -o a.o 2>/dev/null', name, check=False)
    for text in (result.stderr, report().stdout):
        assert "a\\xff\\x1b[2J.c" in text and "\x1b" not in text
    assert report_json()["commands"][0]["source"].endswith("a\\xff\\x1b[2J.c")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--cores", "0"], "--cores is '0', but should be a whole number"),
        (["--cores", "2", "--memory", "lots"], "'lots'"),
        (["--html", "--json"], "--html needs a value"),
        (["--colour"], "'--colour'"),
        ([], "no build is recorded"),
    ],
)
def test_bad_requests_get_one_line(arguments, words):
    result = report(*arguments, check=False)
    assert result.returncode != 0
    assert words in result.stderr and result.stderr.count("\n") == 1


def test_a_damaged_record_is_named(built):
    stored_record().write_bytes(stored_record().read_bytes()[:100])
    assert "last-build.json: it is not a build record" in report(check=False).stderr
