"""A build gets a toolkit that fits its torch. The index is a folder with a stand-in."""

import json
import os
import shutil
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from helpers import CUBAKE, ROOT, missing, need, run, wait_until, write

# No machine has this version.
TORCH = {
    "torch/__init__.py": "from . import version\nclass cuda:\n    is_available = lambda: False\n",
    "torch/version.py": "__version__ = '2.9.0'\ncuda = '77.1'\nhip = None\n",
    "torch/utils/__init__.py": "",
    "torch/utils/cpp_extension.py": "import os, torch\nCUDA_HOME = os.environ.get('CUDA_HOME')\n"
    "def _join_cuda_home(*paths):\n    return os.path.join(CUDA_HOME, *paths)\n",
    "nvidia/cu77/include/cublas_v2.h": "",
}
NVCC = """#!/bin/sh
[ "$1" != --version ] || { [ ! -e "$HOME/hold" ] || { touch "$HOME/held"; exec sleep 600; }
  exec echo "Cuda compilation tools, release 77.1, V77.1.1"; }
echo "error: compiled by $0"; exit 1
"""
PARTS = {
    "bin/nvcc": NVCC,
    "include/cuda_runtime.h": "",
    "include/crt/host_config.h": "#error gcc versions later than 50 are not supported",
    "lib/libcudart.so.77": "",
}
SHOW = "import torch.utils.cpp_extension as builder\nprint(builder.CUDA_HOME)  # -gencode\n"


def make_wheel():
    os.mkdir("index")
    extras = "".join(
        f"Provides-Extra: {name}\n" for name in ("nvcc", "cccl", "crt", "cudart", "nvvm")
    )
    files = {f"nvidia/cu77/{name}": text for name, text in PARTS.items()}
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: cuda-toolkit\nVersion: 77.1.0\n{extras}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    files |= {f"cuda_toolkit-77.1.0.dist-info/{name}": text for name, text in about.items()}
    with zipfile.ZipFile("index/cuda_toolkit-77.1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)


@pytest.fixture(autouse=True)
def store(here, monkeypatch):
    """Where the toolkit will be. The venv has the stand-in for torch, and borrows pip."""
    need("uv", "gcc")
    venv.create(here / ".venv", symlinks=True)
    site = next(here.glob(".venv/lib/*/site-packages"))
    write(TORCH, site)
    (site / "pip").symlink_to(Path(sys.prefix).joinpath(*site.parts[-3:], "pip"))
    make_wheel()
    write({"package/setup.py": SHOW, "package/k.cu": ""})
    os.mkdir("bin")
    os.symlink(shutil.which("uv"), "bin/uv")
    monkeypatch.setenv("PATH", f"{here}/.venv/bin:{here}/bin:/usr/bin:/bin")
    for name, value in {
        "HOME": here,
        "PIP_NO_INDEX": 1,
        "UV_OFFLINE": 1,
        "PIP_FIND_LINKS": here / "index",
    }.items():
        monkeypatch.setenv(name, str(value))
    for name in (
        "CUBAKE_TOOLKIT",
        "CUDA_HOME",
        "CUDA_PATH",
        "CC",
        "CXX",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYTHONPATH",
    ):
        monkeypatch.delenv(name, raising=False)
    return Path(os.environ["XDG_DATA_HOME"], "cubake/toolkits-v1/cuda-77.1")


def setup_py(*options, **keywords):
    return run(CUBAKE, *options, "python", "setup.py", cwd="package", **keywords)


def toolkit_check():
    answer = json.loads(run(CUBAKE, "doctor", "--json", check=False).stdout)
    return next(check for check in answer["checks"] if check["topic"] == "toolkit")


def test_it_is_fetched_once_with_torchs_headers_and_the_usual_links(store):
    assert "will fetch CUDA 77.1" in toolkit_check()["detail"]
    first = setup_py()
    assert first.stdout == f"{store}\n" and "fetching CUDA 77.1" in first.stderr
    assert (store / "include/cublas_v2.h").exists() and (store / "lib64/libcudart.so").exists()
    shutil.rmtree("index")
    second = setup_py("--toolkit", "installed")
    assert (
        second.stdout == first.stdout and second.stderr == f"cubake: using CUDA 77.1 in {store}\n"
    )
    assert f"{store} (store" in toolkit_check()["detail"]


@pytest.mark.parametrize("installer", [["python", "-m", "pip"], ["uv", "pip"]])
def test_the_installers_own_index_is_used(store, here, monkeypatch, installer):
    monkeypatch.delenv("PIP_FIND_LINKS")
    backend = "import runpy\nrunpy.run_path('setup.py')\nraise SystemExit(1)"
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write({"pyproject.toml": project, "backend.py": backend}, "package")
    options = ["--no-index", "-f", "index", "--no-build-isolation", "./package"]
    result = run(CUBAKE, *installer, "install", *options, check=False)
    assert f"cubake: using CUDA 77.1 in {store}" in result.stderr


def test_a_build_fetches_only_when_it_needs_cuda(store):
    write({"package/setup.py": SHOW.replace("-gencode", "")})
    assert setup_py().stdout == "None\n", "there is no GPU to build for"
    write({"package/setup.py": SHOW})
    os.remove("package/k.cu")
    assert setup_py().stdout == "None\n" and not store.parent.exists()
    write({"package/setup.py": SHOW + "print(builder._join_cuda_home('include'))"})
    assert setup_py().stdout == f"None\n{store}/include\n"


def test_the_users_choice_stays(store, here):
    write({"mine/bin/nvcc": NVCC.replace("77.1", "12.0")})
    assert setup_py(env={"CUDA_HOME": here / "mine"}).stdout == f"{here}/mine\n"
    assert setup_py("--toolkit", "../mine").stdout == f"{here}/package/../mine\n"
    assert "has no bin/nvcc" in setup_py("--toolkit", "/nowhere", check=False).stderr
    assert "forbids fetching" in setup_py("--toolkit", "installed").stderr
    assert not store.parent.exists()


def test_an_installed_toolkit_and_gcc_that_fit_are_preferred(store, here):
    write({**PARTS, "lib/libcudart.so": ""}, "cuda-77.1")
    write({f"bin/{name}": "#!/bin/sh\necho 99.1.0\n" for name in ("gcc", "g++")})
    write({"package/setup.py": SHOW + "import os\nprint(os.environ['CXX'])"})
    home, cxx = setup_py().stdout.split()
    assert home == str(here / "cuda-77.1") and cxx.startswith("/usr/bin/g++")
    assert setup_py(env={"CXX": "mine"}).stdout.split()[1] == "mine"
    assert not store.parent.exists()


def test_without_an_index_the_error_says_what_to_copy(store):
    shutil.rmtree("index")
    result = run(CUBAKE, "toolkit", check=False)
    assert result.returncode != 0 and f"copy the folder that it names to {store}" in result.stderr
    assert not store.exists()


def test_a_fetch_that_is_killed_leaves_the_work_to_one_that_waits(store, here):
    write({"hold": ""})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([CUBAKE, "toolkit"], **pipes) as first:
        wait_until(Path("held").exists)
        os.remove("hold")
        with subprocess.Popen([CUBAKE, "toolkit"], **pipes) as second:
            assert "waiting for another process" in second.stderr.readline()
            assert not store.exists()
            first.send_signal(signal.SIGKILL)
            assert f"export CUDA_HOME={store}\n" in second.stdout.read()
    assert sorted(path.name for path in store.parent.iterdir() if path.is_dir()) == [store.name]


def test_cubake_load_uses_the_same_store(store):
    code = "import cubake; cubake.load('k', ['package/k.cu'], is_python_module=False)"
    env = {"PYTHONPATH": ROOT / "python", "PATH": f"{os.environ['PATH']}:{Path(CUBAKE).parent}"}
    result = run("python", "-c", code, env={**env, "TORCH_CUDA_ARCH_LIST": "9.0"}, check=False)
    assert f"compiled by {store}/bin/nvcc" in result.stderr


def test_the_doctor_finds_a_uv_projects_environment(here, monkeypatch):
    write({"pyproject.toml": "", "uv.lock": "", "src/x": ""})
    monkeypatch.setenv("PATH", f"{here}/bin:/usr/bin:/bin")
    answer = json.loads(run(CUBAKE, "doctor", "--json", cwd="src", check=False).stdout)
    assert answer["python"] == f"{here}/.venv/bin/python" and answer["torch_cuda"] == "77.1"
    assert answer["checks"][0]["fix"] == "uv add setuptools"


def test_the_doctor_gives_the_systems_own_python_a_venv(here):
    if not list(Path("/usr/lib").glob("python3*/EXTERNALLY-MANAGED")):
        missing("a Python that the system manages")
    result = run(CUBAKE, "doctor", env={"PATH": "/usr/bin:/bin"}, check=False)
    assert "-m venv .venv && . .venv/bin/activate && python -m pip install torch" in result.stdout
