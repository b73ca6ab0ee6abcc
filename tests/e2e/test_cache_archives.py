"""`cubake cache export`, `import` and `stats`."""

import json
import os
import sys
from pathlib import Path

from cache_support import build, cache_folder, is_hit, warm
from helpers import CUBAKE, ROOT, cubake, run, write


def cache(*words, **options):
    return run(CUBAKE, "cache", *words, **options)


def test_an_import_merges_and_the_last_build_can_go_alone():
    write({"a.c": '#include "a.h"\n', "a.h": "int one;"})
    build("-DEARLIER")
    build()
    cache("export", "all")
    cache("export", "--last-build", "last")
    assert Path("all").stat().st_mode & 0o077 == 0
    cache("clear")
    write({"a.h": "int two;"})
    build()
    cache("import", "last")
    assert is_hit(build())
    write({"a.h": "int one;"})
    assert is_hit(build()) and not is_hit(build("-DEARLIER"))
    cache("clear")
    cache("import", "all")
    assert is_hit(build("-DEARLIER"))


def test_a_loaded_library_goes_along():
    write({"a.c": "int a;"})
    code = "import cubake; print(cubake.load('m', 'a.c', is_python_module=False))"
    load = [sys.executable, "-c", code]
    library = Path(run(*load, env={"PYTHONPATH": ROOT / "python"}).stdout.strip())
    assert "1 library" in cache("export", "--last-build", "last").stdout
    cache("clear")
    cache("import", "last")
    assert library.exists()
    assert cubake(*load, env={"PYTHONPATH": ROOT / "python"}).summary["commands"]["total"] == 0


def test_the_failure_of_a_load_stays_behind():
    code = "import cubake; cubake.load('m', cpp_sources='int a = typo;', with_torch=False)"
    failed = run(sys.executable, "-c", code, env={"PYTHONPATH": ROOT / "python"}, check=False)
    assert "typo" in failed.stderr and list(cache_folder().rglob("*.record"))
    assert "0 libraries" in cache("export", "all").stdout


def test_a_damaged_archive_changes_nothing():
    write({"a.c": "int a;"})
    build()
    assert "is not an archive" in cache("export", "a.c", check=False).stderr
    assert Path("a.c").read_text() == "int a;"
    Path("whole").touch()
    cache("export", "whole")
    cache("export", "whole")
    cache("clear")
    whole = Path("whole").read_bytes()
    for content, text in [
        (whole[:-40], "cut short"),
        (whole + b"x", "damaged"),
        (b"", "not a file"),
    ]:
        Path("bad").write_bytes(content)
        result = cache("import", "bad", check=False)
        assert result.returncode == 2 and text in result.stderr
        assert not list(cache_folder().glob("*"))


def test_stats_count_hits_misses_and_traffic(here):
    write({"a.c": "int a;"})
    os.mkdir("shared")
    remote = ["--remote-cache", here / "shared"]
    warm(options=remote)
    stats = json.loads(cache("stats", "--json").stdout)
    assert (stats["hits"], stats["misses"], stats["remote_hits"]) == (1, 1, 0)
    assert stats["uploaded_bytes"] > 0
    cache("clear")
    assert build(options=remote).summary["remote_cache"]["hits"] == 1
    stats = json.loads(cache("stats", "--json").stdout)
    assert (stats["hits"], stats["remote_hits"]) == (1, 1) and stats["downloaded_bytes"] > 0
