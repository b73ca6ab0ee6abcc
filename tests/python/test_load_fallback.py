"""When a build cannot succeed."""

import types

import pytest

import cubake
from helpers import run, write

TOMORROW = """#include <time.h>
time_t time(time_t* result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  now.tv_sec += 25 * 3600;
  return result ? *result = now.tv_sec : now.tv_sec;
}
"""


@pytest.fixture
def slow():
    module = types.ModuleType("slow")
    module.value = lambda: -1
    return module


def test_error_carries_the_compilers_message(project):
    write({"a.c": project.plain("undeclared_thing")})
    with pytest.raises(cubake.BuildError, match=r"a\.c:\d+.*undeclared_thing") as caught:
        project.value("a.c")
    assert "-MF" not in str(caught.value)


def test_fallback_warns_once_and_can_be_forbidden(project, slow, caplog, monkeypatch):
    write({"a.c": "#error broken"})
    assert cubake.load(project.name, "a.c", fallback=slow) is slow
    module = cubake.lazy(project.name, "a.c", fallback=slow)
    assert module.value() == -1
    assert cubake.is_fallback(module)
    assert cubake.is_fallback(slow)
    [warning] = [record for record in caplog.records if record.levelname == "WARNING"]
    assert warning.name == "cubake"
    assert "#error broken" in warning.getMessage()
    monkeypatch.setenv("CUBAKE_NO_FALLBACK", "1")
    with pytest.raises(cubake.BuildError, match="#error broken"):
        cubake.load(project.name, "a.c", fallback=slow)
    assert project.builds == 1


@pytest.mark.parametrize(
    ("source", "environment", "cause"),
    [
        ("a.c", {"CC": "no-such-cc"}, "no-such-cc was not found"),
        ("a.cu", {"CUDA_HOME": "/no/toolkit"}, "set CUDA_HOME"),
        ("absent.c", {}, r"cannot read .*absent\.c"),
        ("a.sycl", {}, "SYCL"),
        ("a.c", {}, "does not load.*PyInit"),
    ],
)
def test_other_causes(project, slow, monkeypatch, source, environment, cause):
    write(dict.fromkeys(("a.c", "a.cu", "a.sycl"), "int x;"))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(cubake.BuildError, match=cause):
        cubake.load(project.name, source)
    assert cubake.load(project.name, source, fallback=slow) is slow


def fails_twice_with_one_build(project, *sources, **options):
    before = project.builds
    for _ in range(2):
        with pytest.raises(cubake.BuildError):
            project.value(*sources, **options)
    assert project.builds == before + 1


@pytest.mark.parametrize("include", ["#include <v/v.h>\n", "#define H <v/v.h>\n#include H\n"])
def test_failure_ends_when_the_header_appears_and_is_mended(project, include):
    write({"a.c": project.plain("V", include)})
    fails_twice_with_one_build(project, "a.c", extra_include_paths=["inc"])
    write({"inc/v/v.h": "#error not yet"})
    fails_twice_with_one_build(project, "a.c", extra_include_paths=["inc"])
    write({"inc/v/v.h": "#define V 4"})
    assert project.value("a.c", extra_include_paths=["inc"]) == 4


def test_failure_ends_when_the_library_appears_and_an_archive_is_watched(project):
    write({"a.c": project.plain("dep()", "int dep(void);")})
    flags = [f"-L{project.folder}", "-ldep"]
    fails_twice_with_one_build(project, "a.c", extra_ldflags=flags)
    for value in (5, 6):
        write({"dep.c": f"int dep(void) {{ return {value}; }}"})
        run("sh", "-c", "gcc -fPIC -c dep.c && ar rcs libdep.a dep.o")
        assert project.value("a.c", extra_ldflags=flags) == value


def test_failure_is_forgotten_after_a_day(project, monkeypatch):
    write({"a.c": "#error broken"})
    fails_twice_with_one_build(project, "a.c")
    write({"tomorrow.c": TOMORROW})
    run("gcc", "-shared", "-fPIC", "tomorrow.c", "-o", "tomorrow.so")
    monkeypatch.setenv("LD_PRELOAD", str(project.folder / "tomorrow.so"))
    fails_twice_with_one_build(project, "a.c")


def test_a_full_disk_is_not_remembered(project):
    write({"a.c": '#error "No space left on device"'})
    for builds in (1, 2):
        with pytest.raises(cubake.BuildError, match="No space"):
            project.value("a.c")
        assert project.builds == builds


def test_failure_of_one_file_among_others_ends_with_its_cause(project):
    write({"a.c": "int a;", "b.c": project.plain("V", '#include "v.h"\n'), "v.h": ""})
    fails_twice_with_one_build(project, "a.c", "b.c")
    write({"v.h": "#define V 3"})
    assert project.value("a.c", "b.c") == 3
