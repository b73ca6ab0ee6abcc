"""All the extensions of a setup.py compile at once, and each gets the right objects."""

import json
import os
import shutil
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

from capture_helpers import (
    PYTHON,
    Compilers,
    c_sources,
    compiles,
    launch,
    one_file_extensions,
    setup_py,
    value_in,
)
from helpers import CUBAKE, ROOT, cubake, need, need_module, run, write

BUILD_IN_PLACE = (PYTHON, "setup.py", "build_ext", "--inplace")
TWO = "[Extension('a', ['a.c']), Extension('b', ['b.c'])]"


def test_twelve_extensions_fill_every_slot_and_a_rebuild_compiles_nothing(here):
    tools = Compilers(here / "tools", together=4)  # More would need the memory for them.
    names = one_file_extensions(12)
    launch(*BUILD_IN_PLACE, jobs=4, env=tools.env)
    assert sorted(tools.take_log()) == sorted(names)
    assert len(list(here.glob("meet*.so"))) == 12
    launch(*BUILD_IN_PLACE, env=tools.env)
    assert tools.take_log() == []


def test_max_jobs_that_the_package_sets_is_no_limit(here):
    tools = Compilers(here / "tools", together=3)
    names = one_file_extensions(3, prelude="os.environ['MAX_JOBS'] = '1'")
    cubake("--memory", "64G", "--no-shortcuts", *BUILD_IN_PLACE, env={**tools.env, "MAX_JOBS": 3})
    assert sorted(tools.take_log()) == names


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The installed setuptools as a wheel, for isolated builds with no index."""
    need_module("setuptools")
    installed = metadata.distribution("setuptools")
    folder = tmp_path_factory.mktemp("wheels")
    with zipfile.ZipFile(folder / f"setuptools-{installed.version}-py3-none-any.whl", "w") as wheel:
        for file in installed.files:
            if file.suffix != ".pyc" and "tests" not in file.parts:
                wheel.write(file.locate(), str(file))
    return folder


@pytest.mark.parametrize(
    ("installer", "arguments"),
    [
        ("pip", "--no-build-isolation ."),
        ("pip", "--no-build-isolation -e ."),
        ("pip", "."),
        ("uv", "--no-build-isolation ."),
        ("uv", "."),
    ],
)
def test_installers(here, wheels, installer, arguments):
    need_module(installer)
    tools = Compilers(here / "tools", together=3)
    names = one_file_extensions(3)
    write({"pyproject.toml": "[build-system]\nrequires = ['setuptools']\n"})
    install = ["install"] if installer == "pip" else ["pip", "install", "--python", PYTHON]
    offline = ["--no-index", "--find-links", wheels, "--no-cache-dir", "--target", "target"]
    env = {**tools.env, "PIP_NO_COMPILE": "0"}  # pip reads this one backwards.
    launch(PYTHON, "-m", installer, *install, *offline, *arguments.split(), env=env)
    assert sorted(tools.take_log()) == names
    assert len(list((here if "-e" in arguments else here / "target").glob("meet*.so"))) == 3


PIP = (PYTHON, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
LOCAL = ("--no-build-isolation", "--no-index", "--no-deps", ".")
# The wheel run begins only once both compiles have, and changes the command of one.
WAITS_FOR_COMPILES = """
import sys, time
if 'bdist_wheel' in sys.argv:
    for _ in range(600):
        if os.path.exists('tools/log') and len(open('tools/log').readlines()) == 2:
            break
        time.sleep(0.05)
macros = [('N', '2' if 'bdist_wheel' in sys.argv else '1')]
"""


@pytest.mark.parametrize("command", ["install", "wheel"])
def test_compiles_start_from_pips_metadata_run_and_a_wrong_guess_is_cancelled(here, command):
    # The wrong guess never ends by itself, and the right command waits for it to be gone.
    waits = f"""case "$*" in
      *-DN=1*) exec flock '{here}/lock' sleep 600;;
      *-DN=2*) flock -w 30 '{here}/lock' true || exit 1;;
    esac"""
    tools = Compilers(here / "tools", each_compile=waits)
    extensions = TWO.replace("['b.c']", "['b.c'], define_macros=macros")
    write({**c_sources("a.c"), "b.c": "int value(void) { return N; }\n", "lock": ""})
    write({"setup.py": setup_py(extensions, WAITS_FOR_COMPILES)})
    if command == "wheel":  # Without this file, an old pip runs `egg_info` and not `dist_info`.
        write({"pyproject.toml": "[build-system]\nrequires = ['setuptools']\n"})
    options = ["--target=target", "--no-clean"] if command == "install" else []
    env = {**tools.env, "TMPDIR": here / "tools"}
    if command == "install":  # The hook reaches into pip, so an old one and a new one are tried.
        run(*PIP, "install", "--no-compile", "--target", here / "tools/new", "pip==26.3.1")
        env["PYTHONPATH"] = here / "tools/new"
    result = launch(*PIP, command, *options, *LOCAL, env=env)
    assert sorted(tools.take_log()) == ["a.c", "b.c", "b.c"]
    assert compiles(result) == 2 and "look-ahead" not in result.stderr
    # Only a wheel that pip would delete is left uncompressed.
    with zipfile.ZipFile(next(here.rglob("*.whl"))) as wheel:
        is_stored = wheel.infolist()[0].compress_type == zipfile.ZIP_STORED
        assert is_stored == (command == "install")
        wheel.extractall("unpacked")
    assert value_in("unpacked/b") == 2


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", True),
        ("own['build_ext'] = Own", True),
        ("own['build'] = Own", False),
        ("own['build'] = wrapped(object)", True),
        ("own['build'] = wrapped(Own)", False),
        ("FORCE_BUILD = False; own['bdist_wheel'] = Own", False),
        ("FORCE_BUILD = True; own['bdist_wheel'] = Own", True),
    ],
)
def test_the_packages_that_get_early_look_ahead(here, monkeypatch, script, expected):
    monkeypatch.syspath_prepend(ROOT / "python" / "hook")
    from cubake_hook.early_look_ahead import can_guess_build

    names = {"own": {}, "__name__": "__main__"}
    plugin = {"__name__": "scikit_build_core.setuptools.build_cmake"}
    exec("def run(self): pass", plugin)
    names["wrapped"] = lambda base: type("Wrapper", (base,), {"run": plugin["run"]})
    exec(f"class Own:\n  def run(self): pass\n{script}", names)
    distribution = SimpleNamespace(
        commands=["dist_info"],
        ext_modules=["a"],
        command_obj={"build_ext": SimpleNamespace(finalized=True)},
        cmdclass=names["own"],
    )
    assert can_guess_build(distribution) == expected


@pytest.mark.parametrize(
    "option", ["--parallel=2", "--build-temp=../a b/../t", "--build-temp={}/t"]
)
def test_options_of_build_ext(here, monkeypatch, option):
    tools = Compilers(here / "tools", together=3)
    (here / "a b").mkdir()
    (here / "project").mkdir()
    monkeypatch.chdir("project")
    names = one_file_extensions(3)
    launch(*BUILD_IN_PLACE, option.format(here), env=tools.env)
    assert sorted(tools.take_log()) == names


def test_one_source_in_two_extensions(here):
    tools = Compilers(here / "tools", together=2)
    extensions = "[Extension(f'e{i}', ['meet.c'], define_macros=[('N', str(i))]) for i in (1, 2)]"
    write({"meet.c": "int value(void) { return N; }\n", "setup.py": setup_py(extensions)})
    launch(*BUILD_IN_PLACE, env=tools.env)
    assert (value_in("e1"), value_in("e2")) == (1, 2)


def test_a_slow_file_listed_last_starts_early_once_its_time_is_known(here):
    tools = Compilers(here / "tools")
    names = [*(f"quick{i}.c" for i in range(10)), "slow.c"]
    write({**c_sources(*names), "setup.py": setup_py(f"[Extension('e', {names})]")})
    for run_number in range(2):
        tools.take_log()
        write({name: f"int v{i}_{run_number};\n" for i, name in enumerate(names)})
        cubake("-j1", "--no-shortcuts", *BUILD_IN_PLACE, "--force", env=tools.env)
    # The one slot goes to whatever is ready, which on a busy machine may be the first few.
    assert tools.take_log().index("slow.c") < 5


def test_the_build_is_the_first_to_make_its_include_folder(here):
    prelude = """
import os
class Generate(build_ext):
    def build_extension(self, extension):
        if extension.name == 'b':
            extension.include_dirs.append(self.build_temp + '/sub')
            os.makedirs(extension.include_dirs[-1])
        super().build_extension(extension)
"""
    write({**c_sources("a.c"), "sub/b.c": "int value(void) { return 2; }\n"})
    write({"setup.py": setup_py(TWO.replace("b.c", "sub/b.c"), prelude, "Generate")})
    launch(*BUILD_IN_PLACE)
    assert value_in("b") == 2


@pytest.mark.parametrize("stale", [False, True])
def test_a_header_that_look_ahead_cannot_see_yet(here, stale):
    prelude = """
class Generate(build_ext):
    def build_extension(self, extension):
        super().build_extension(extension)
        if extension.name == 'a':
            with open('generated.h', 'w') as header:
                header.write('#define N 2')
"""
    write({**c_sources("a.c"), "b.c": '#include "generated.h"\nint value(void) { return N; }\n'})
    write({"setup.py": setup_py(TWO, prelude, "Generate")})
    if stale:
        write({"generated.h": "#define N 1"})
    result = launch(*BUILD_IN_PLACE)
    assert value_in("b") == 2
    assert "generated.h" not in result.stderr
    report = json.loads(run(CUBAKE, "report", "--json").stdout)
    assert report["wasted_look_ahead_s"] > 0
    assert any("generated.h changed after look-ahead" in c["reason"] for c in report["commands"])
    assert "Wasted look-ahead" in run(CUBAKE, "report").stdout
    assert [header["files"] for header in report["headers"] if "generated" in header["path"]] == [1]


@pytest.mark.parametrize(
    ("step", "note"),
    [
        ("print('x', file=open('steps', 'a'))", "its build code writes"),
        ("self.spawn(['sh', '-c', 'echo x >> steps'])", "'sh' failed"),
        ("os.system('echo x >> steps')", None),
    ],
)
def test_a_packages_own_steps_take_effect_once(here, step, note):
    prelude = f"""
class Steps(build_ext):
    def build_extension(self, extension):
        {step}
        super().build_extension(extension)
        {step}
"""
    write({**c_sources("a.c", "b.c"), "setup.py": setup_py(TWO, prelude, "Steps")})
    result = launch(*BUILD_IN_PLACE)
    assert Path("steps").read_text().split() == ["x"] * 4
    if note:
        assert "look-ahead failed for 2 of 2 extensions" in result.stderr and note in result.stderr


EFFECTS = """
import ctypes, mmap, socket
log = open('log', 'ab', 0)
numbers = open('numbers', 'rb', 0)
memory = mmap.mmap(-1, 1)
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind('socket')
listener.setblocking(False)
os.register_at_fork(after_in_child=lambda: log.write(b'!'))
def native():
    libc = ctypes.CDLL(None)
    libc.write(libc.open(b'log', os.O_WRONLY | os.O_APPEND), b'x', 1)
def count():
    memory[0] += 1
def send():
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', 'socket')
class Steps(build_ext):
    def build_extension(self, extension):
        {}
        super().build_extension(extension)
    def run(self):
        super().run()
        log.write(b'x' * memory[0])
        for _ in range(4):
            try:
                log.write(listener.recv(1))
            except BlockingIOError:
                pass
"""


@pytest.mark.parametrize(
    "step", ["log.write(b'x')", "log.write(numbers.read(1))", "native()", "count()", "send()"]
)
def test_look_ahead_has_no_other_way_out(here, step):
    write({**c_sources("a.c", "b.c"), "numbers": "xxyy"})
    write({"setup.py": setup_py(TWO, EFFECTS.format(step), "Steps")})
    launch(*BUILD_IN_PLACE)
    assert Path("log").read_text() == "xx"


def test_without_landlock_look_ahead_runs_no_native_code(here):
    code = """
import sqlite3
from cubake_hook.write_guard import WriteGuard, WriteRefused
database = sqlite3.connect('database')
WriteGuard('/nowhere', kernel_guards_files=False).begin_extension()
try:
    database.execute('create table t(a)')
except WriteRefused as error:
    print(error)
"""
    result = run(PYTHON, "-c", code, env={"PYTHONPATH": ROOT / "python" / "hook"})
    assert "native code" in result.stdout and not Path("database").read_bytes()


def test_a_look_ahead_that_crashes_is_reported(here):
    prelude = """
real_build = os.getpid()
class Crash(build_ext):
    def build_extension(self, extension):
        if os.getpid() != real_build:
            os._exit(3)
        super().build_extension(extension)
"""
    write({**c_sources("a.c", "b.c"), "setup.py": setup_py(TWO, prelude, "Crash")})
    assert "look-ahead failed: it crashed" in launch(*BUILD_IN_PLACE).stderr
    assert len(list(here.glob("*.so"))) == 2


def test_the_ninja_beside_cubake_serves_a_path_that_has_none(here):
    need("ninja")
    program = Path(shutil.which("cubake"))
    (here / "bin").mkdir()
    shutil.copy(program, here / "bin")
    (here / "libexec").symlink_to(program.parent.parent / "libexec")
    (here / "bin" / "ninja").symlink_to(shutil.which("ninja"))
    code = "import shutil; print(shutil.which('ninja'))"
    found = run(here / "bin" / "cubake", PYTHON, "-c", code, env={"PATH": "/missing"}).stdout
    assert found.strip() == str(here / "bin" / "ninja")
    kept = run(here / "bin" / "cubake", "printenv", "PATH").stdout
    assert kept.strip() == os.environ["PATH"]


PROBING = """
Extension._convert_pyx_sources_to_lang = lambda _: None  # As if Cython were installed.
class Probing(build_ext):
    def build_extension(self, extension):
        if not os.path.exists("config.h"):
            try:
                self.compiler.compile(["probe.c"], output_dir=self.build_temp)
                works = 1
            except Exception:
                works = 0
            with open("config.h", "w") as header:
                header.write(f"int value(void) {{ return {works}; }}")
        extension.sources = ["a.c"]
        super().build_extension(extension)
"""


def test_a_pretended_compile_reaches_no_file_even_beside_cython(here):
    setup = setup_py("[Extension('a', ['a.c', 'b.pyx'])]", PROBING, "Probing")
    write({"setup.py": setup, "probe.c": "broken", "a.c": '#include "config.h"\n'})
    launch(*BUILD_IN_PLACE)
    assert value_in("a") == 0
