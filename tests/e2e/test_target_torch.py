"""An isolated build imports the torch that the package will run with. All torches are stand-ins."""

import os
import shutil
import sys
import tarfile
import venv
from pathlib import Path

import pytest

from helpers import CUBAKE, need, run, write

WHEELS = """\
import base64, hashlib, os, zipfile
def line_of(file):
    digest = base64.urlsafe_b64encode(hashlib.sha256(file[1].encode()).digest())
    return f"{file[0]},sha256={digest.decode().rstrip('=')},{len(file[1])}\\n"
def make_wheel(folder, name, version, files, requires=()):
    path = os.path.join(folder, f"{name}-{version}-py3-none-any.whl")
    needs = "".join(f"Requires-Dist: {text}\\n" for text in requires)
    about = {
        "METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}",
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    }
    files = {**files, **{f"{name}-{version}.dist-info/{k}": text for k, text in about.items()}}
    record = f"{name}-{version}.dist-info/RECORD"
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
        wheel.writestr(record, "".join(map(line_of, files.items())) + record + ",,\\n")
    return os.path.basename(path)
"""
BACKEND = """
def build_wheel(folder, config_settings=None, metadata_directory=None):
    import importlib.metadata, torch
    assert importlib.metadata.version("torch") == torch.__version__
    files = {"ops.py": f"print({torch.__version__!r})", "ops.libs/k.so": torch.__version__}
    return make_wheel(folder, "ops", "1", files, ["torch"])
"""
PIP = ["python", "-m", "pip", "install"]
UV = ["uv", "pip", "install"]
both = pytest.mark.parametrize("install", [PIP, UV], ids=["pip", "uv"])


@pytest.fixture(autouse=True)
def index(here, monkeypatch):
    need("uv")
    venv.create(here / ".venv", symlinks=True)
    site = next(here.glob(".venv/lib/*/site-packages"))
    for name in ("pip", "packaging"):
        (site / name).symlink_to(Path(sys.prefix).joinpath(*site.parts[-3:], name))
    scope = {}
    exec(WHEELS, scope)
    os.mkdir("index")
    for version in ("1.0", "2.0", "3.0"):
        files = {"torch/__init__.py": "import helper\nfrom .version import __version__\n"}
        files["torch/version.py"] = f"__version__ = '{version}'\ncuda = None\n"
        scope["make_wheel"]("index", "torch", version, files, ["helper"])
    scope["make_wheel"]("index", "helper", "1", {"helper.py": ""})
    scope["make_wheel"]("index", "vision", "1", {}, ["torch==2.0"])
    os.mkdir("bin")
    os.symlink(shutil.which("uv"), "bin/uv")
    monkeypatch.setenv("PATH", f"{here}/.venv/bin:{here}/bin:/usr/bin:/bin")
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, str(here / "index"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    write({"uv.toml": "no-index = true\n"})


def write_package(*requires, backend=BACKEND):
    project = f'[build-system]\nrequires = {list(requires)}\nbuild-backend = "backend"\n'
    project += (
        'backend-path = ["."]\n[project]\nname = "ops"\nversion = "1"\ndependencies = ["torch"]\n'
    )
    write({"pyproject.toml": project, "backend.py": WHEELS + backend}, "ops")


def built_for():
    return run("python", "-I", "-c", "import ops").stdout.strip()


@both
@pytest.mark.parametrize("requires", [[], ["torch>=1"]], ids=["unlisted", "listed"])
def test_the_installed_torch_is_used(install, requires):
    run(*UV, "torch==1.0")
    write_package(*requires)
    result = run(CUBAKE, *install, "./ops")
    assert built_for() == "1.0"
    assert result.stderr.count("cubake: building against torch 1.0, from ") == 1


@both
def test_a_torch_that_the_same_command_installs_is_used(install):
    write_package()
    os.mkdir("own")
    shutil.move("index/torch-2.0-py3-none-any.whl", "own")
    pins = f"-f own\nTorch == {'${V}' if install is PIP else 2.0}\t# Not the newest.\r\n"
    write({"wanted.txt": "-r pins.txt\r\n./ops\r\n", "pins.txt": pins})
    assert "built again" not in run(CUBAKE, *install, "-r", "wanted.txt", env={"V": 2.0}).stderr
    assert built_for() == "2.0"


@both
def test_a_torch_that_changes_for_another_package_means_a_second_build(install):
    run(*UV, "torch==1.0")
    write_package("torch")
    script = " ".join(install) + " -q ./ops vision && python -I -c 'import ops'"
    result = run(CUBAKE, "sh", "-c", script)
    assert "was built for torch 1.0" in result.stderr and result.stdout == "2.0\n"


@both
def test_a_cached_wheel_for_another_torch_is_built_again(install):
    write_package()
    write({"ops/PKG-INFO": "Metadata-Version: 2.2\nName: ops\nVersion: 1\nRequires-Dist: torch\n"})
    with tarfile.open("index/ops-1.tar.gz", "w:gz") as sdist:
        sdist.add("ops", "ops-1")
    run(*UV, "torch==1.0")
    run(CUBAKE, *install, "ops")
    assert "install it again" in run(CUBAKE, *UV, "torch==2.0").stderr
    run("uv", "pip", "uninstall", "ops")
    assert "it has to be built again" in run(CUBAKE, *install, "ops").stderr
    assert built_for() == "2.0"


def test_a_requirement_that_excludes_it_stops_the_build():
    run(*UV, "torch==1.0")
    write_package("torch>=2")
    result = run(CUBAKE, *UV, "./ops", check=False)
    assert result.returncode != 0
    assert "cubake: ops asks for torch>=2, but will run with torch 1.0" in result.stderr


def test_uv_add_and_uv_sync():
    write_package("torch")
    project = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = []\n'
    write({"pyproject.toml": project})
    run("uv", "add", "torch<3")
    run(CUBAKE, "uv", "add", "--no-workspace", "./ops")
    assert built_for() == "2.0"
    shutil.rmtree(".venv")
    result = run(CUBAKE, "uv", "--no-cache", "sync", "--python", sys.executable)
    assert built_for() == "2.0" and "built again" not in result.stderr


def test_uv_run_takes_the_torch_of_its_extra_from_that_torchs_own_index(here):
    wheel = "torch-2.0-py3-none-any.whl"
    write({"own/torch/index.html": f'<a href="{wheel}">{wheel}</a>'})
    shutil.move(f"index/{wheel}", "own/torch")
    write_package()
    project = f"""\
[project]
name = "p"
version = "1"
requires-python = ">=3.9"
dependencies = ["ops"]
optional-dependencies = {{old = ["torch==1.0"], torch = ["torch==2.0"]}}
[tool.uv]
conflicts = [[{{extra = "old"}}, {{extra = "torch"}}]]
sources = {{ops = {{path = "ops"}}, torch = [{{index = "own", extra = "torch"}}]}}
index = [
  {{name = "own", url = "{here}/own", explicit = true}},
  {{url = "{here}/index", format = "flat", default = true}},
]
"""
    os.remove("uv.toml")
    write({"pyproject.toml": project})
    program = ["python", "-I", "-c", "import ops", "--extra", "old"]
    result = run(CUBAKE, "uv", "run", "--offline", "--extra", "torch", *program)
    assert result.stdout == "2.0\n" and "built again" not in result.stderr


def start_project(*dependencies):
    head = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\n'
    write({"pyproject.toml": head + f"dependencies = {list(dependencies)}\n"})
    run("uv", "sync", "--inexact")


def test_the_program_of_uv_run_keeps_the_torch_that_uv_gives_it():
    start_project("torch==1.0")
    show = ["python", "-c", "import torch; print(torch.__version__)"]
    assert run(CUBAKE, "uv", "run", "--with", "vision", *show).stdout == "2.0\n"


def test_uv_run_builds_again_before_its_program_starts():
    start_project("torch==1.0")
    write_package()
    run(CUBAKE, "uv", "add", "--no-workspace", "./ops")
    run("uv", "add", "--no-sync", "torch==2.0")
    run("uv", "pip", "uninstall", "ops")
    result = run(CUBAKE, "uv", "run", "python", "-c", "import ops")
    assert result.stdout == "2.0\n" and "was built for torch 1.0" in result.stderr


def test_an_editable_package_follows_its_projects_torch():
    start_project("torch==1.0")
    write_package(backend=BACKEND + "build_editable = build_wheel\n")
    run(CUBAKE, "uv", "add", "--no-workspace", "--editable", "./ops")
    run(CUBAKE, "uv", "add", "torch==2.0")
    assert built_for() == "2.0"


def test_requirements_from_a_stream_are_not_read_twice():
    run(*UV, "torch==1.0")
    write_package()
    result = run(CUBAKE, *PIP, "-r", "/dev/stdin", input="./ops\nvision\n", check=False)
    assert result.returncode != 0 and "uninstall ops" in result.stderr and built_for() == "1.0"


@pytest.mark.parametrize("options", [[], ["--no-build-isolation", "vision"]])
def test_a_build_that_goes_by_paths_or_has_no_isolation(options):
    run(*UV, "torch==1.0")
    stand_in = "\n    class torch: __version__ = importlib.metadata.version('torch')\n"
    by_path = BACKEND.replace(", torch\n", stand_in)
    write_package("torch", backend=BACKEND if options else by_path)
    run(CUBAKE, *UV, "./ops", *options)
    assert built_for() == ("2.0" if options else "1.0")
