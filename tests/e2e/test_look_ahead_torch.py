"""Look-ahead with torch's builder. The sources include none of its headers."""

import json
import shutil
from pathlib import Path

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
from helpers import CUBAKE, cubake, need, need_module, run, write, write_compiler

BUILD_IN_PLACE = (PYTHON, "setup.py", "build_ext", "--inplace")
IMPORT = "from torch.utils.cpp_extension import BuildExtension\n"

# The shape of apex's: a folder for each extension, looked up by thread.
SEPARATE_FOLDERS = """
import threading
class Separate(BuildExtension):
    names = {}
    def finalize_options(self):
        self.parallel = 2
        super().finalize_options()
    def build_extension(self, extension):
        if not hasattr(self.compiler, 'inner'):
            self.compiler.inner = self.compiler.compile
            self.compiler.compile = lambda *a, output_dir, **k: self.compiler.inner(
                *a, output_dir=os.path.join(output_dir, self.names[threading.get_ident()]), **k)
        self.names[threading.get_ident()] = extension.name
        super().build_extension(extension)
"""

# Like CUDA, this device answers only the process that asked first.
ONE_GPU = """
import torch
owner = os.getpid()
def capability(index):
    if os.getpid() != owner:
        raise RuntimeError('Cannot re-initialize CUDA in forked subprocess')
    return (8, 6)
torch.cuda.device_count = lambda: 1
torch.cuda.get_device_capability = capability
torch.cuda.get_arch_list = lambda: ['sm_90']
"""


@pytest.fixture(autouse=True)
def torch():
    need_module("torch")
    need("ninja")


def test_with_ninja_and_a_rebuild_compiles_nothing(here):
    tools = Compilers(here / "tools", together=3)
    prelude = IMPORT + SEPARATE_FOLDERS + "os.environ['MAX_JOBS'] = '1'"
    prelude += "\nos.getenv('OWN_CUDA_EXT'), os.getenv('CUDA_PATH'), ['WITH_CUDA']"
    names = one_file_extensions(3, ".cpp", prelude=prelude, command="Separate")
    write({"kernels/unused.cu": ""})
    result = launch(*BUILD_IN_PLACE, env=tools.env)
    assert sorted(tools.take_log()) == names
    assert "no GPU code was built" in result.stderr and "kernels/unused.cu" in result.stderr
    assert "Its setup.py reads OWN_CUDA_EXT; try OWN_CUDA_EXT=1." in result.stderr
    launch(*BUILD_IN_PLACE, env=tools.env)
    assert tools.take_log() == []


@pytest.mark.parametrize(
    ("folder", "before"), [("csrc", ""), ("csrc/sys", ""), ("csrc", "build/t/notes")]
)
def test_an_include_folder_that_the_builder_makes_wastes_no_look_ahead(here, folder, before):
    """ninja runs in the folder for objects, where `folder` appears with the last of them."""
    sources = ["a.cpp", "b.cpp", f"{folder}/c.cpp"]
    flags = ["-Icsrc", f"-I{here}/build/never/made"]
    extensions = f"[Extension(s[-5], [s], extra_compile_args={flags}) for s in {sources}]"
    write({before: ""} if before else {})
    write(dict.fromkeys(sources, "#include <sys/types.h>\nsize_t n;\n"))
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    launch(*BUILD_IN_PLACE, "--build-temp=build/t")
    report = json.loads(run(CUBAKE, "report", "--json").stdout)
    assert [step["tool"] for step in report["steps"]].count("compile") == 3
    assert report["wasted_look_ahead_s"] == 0


def test_the_warning_of_an_include_folder_that_the_builder_has_yet_to_make(here):
    sources, flags = ["a.cpp", "csrc/b.cpp"], ["-Icsrc", "-Wmissing-include-dirs"]
    extensions = f"[Extension(s[-5], [s], extra_compile_args={flags}) for s in {sources}]"
    write(dict.fromkeys(sources, "int n;\n"))
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    result = launch(*BUILD_IN_PLACE)
    assert (result.stdout + result.stderr).count("csrc: No such file or directory") == 1


@pytest.mark.parametrize(
    "prepare",
    [
        "os.makedirs(folder); open(folder + '/value.h', 'w').write('#define V 2')",
        "os.makedirs(self.build_temp); os.symlink(os.path.abspath('other'), folder)",
    ],
)
def test_a_header_that_appears_only_with_a_new_folder(here, prepare):
    prelude = f"""{IMPORT}import os
class Generate(BuildExtension):
    def build_extension(self, extension):
        folder = self.build_temp + '/csrc'
        if os.path.exists(self.build_temp):
            raise SystemExit('the folder was made early')
        {prepare}
        super().build_extension(extension)
"""
    flags = ["-Icsrc", f"-I{here}/csrc"]
    extensions = f"[Extension('e', ['csrc/a.cpp', 'csrc/b.cpp'], extra_compile_args={flags})]"
    write({"csrc/value.h": "#define V 1", "other/value.h": "#define V 2", "csrc/b.cpp": ""})
    write({"csrc/a.cpp": '#include <value.h>\nextern "C" int value() { return V; }\n'})
    write({"setup.py": setup_py(extensions, prelude, "Generate")})
    launch(*BUILD_IN_PLACE)
    assert value_in("e") == 2


def test_a_relative_system_folder_that_is_also_an_absolute_include_folder(here):
    """gcc drops the `-I` of a system folder, and so finds the other header first."""
    flags = [f"-I{here}", f"-I{here}/other", "-isystem", "../.."]
    extensions = f"[Extension('e', ['a.cpp', 'b.cpp'], extra_compile_args={flags})]"
    write({"value.h": "#define V 1", "other/value.h": "#define V 2", "b.cpp": ""})
    write({"a.cpp": '#include <value.h>\nextern "C" int value() { return V; }\n'})
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    launch(*BUILD_IN_PLACE)
    assert value_in("e") == 2


def test_a_folder_for_each_extension_that_is_changed_back_after_the_link(here):
    tools = Compilers(here / "tools", together=3)
    prelude = f"""{IMPORT}
class Each(BuildExtension):
    def build_extension(self, extension):
        common = self.build_temp
        self.build_temp = os.path.join(common, extension.name)
        super().build_extension(extension)
        self.build_temp = common
"""
    names = one_file_extensions(3, ".cpp", prelude=prelude, command="Each")
    launch(*BUILD_IN_PLACE, env=tools.env)
    assert sorted(tools.take_log()) == names


def test_debug_information_keeps_a_pwd_that_leads_to_the_folder(here):
    extensions = "[Extension('e', ['a.cpp', 'b.cpp'], extra_compile_args=['-g'])]"
    write(c_sources("a.cpp", "b.cpp"))
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    launch("env", "PWD=/proc/self/cwd", *BUILD_IN_PLACE)
    assert b"/proc/self/cwd\0" in next(here.glob("build/temp*/a.o")).read_bytes()


def test_a_specs_file_gets_look_ahead_and_the_real_pwd(here):
    flags = [f"-specs={here}/site.specs", "-g"]
    extensions = f"[Extension(s[0], [s], extra_compile_args={flags}) for s in ('a.cpp', 'b.cpp')]"
    text = "#define Q(x) #x\n#define S(x) Q(x)\nconst char* tag = S(TAG);\n"
    write({"a.cpp": text, "b.cpp": text})
    write({"site.specs": "*cpp:\n+ -DTAG=%:getenv(PWD /tag)\n"})
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    launch(*BUILD_IN_PLACE)
    report = json.loads(run(CUBAKE, "report", "--json").stdout)
    assert [step["tool"] for step in report["steps"]][:2] == ["compile", "compile"]
    assert report["wasted_look_ahead_s"] == 0
    (folder,) = here.glob("build/temp*")
    assert bytes(folder / "tag") in (folder / "b.o").read_bytes()


def test_pips_wheel_run_finds_no_build_folder_and_takes_the_early_compiles(here):
    tools = Compilers(here / "tools")
    prelude = f"""{IMPORT}import os, sys, time
if 'bdist_wheel' in sys.argv:
    for _ in range(600):
        if os.path.exists('tools/log') and len(open('tools/log').readlines()) == 2:
            break
        time.sleep(0.05)
    else:
        sys.exit('no compile began early')
    assert not os.path.exists('build')
"""
    # Sources that the package ships are copied before the build, and are no change.
    write({"setup.cfg": "[options]\npackages = ops\n[options.package_data]\nops = *.h\n"})
    write({"ops/__init__.py": "", "ops/shipped.h": ""})
    names = ["a.cpp", "b.cpp"]
    extensions = f"[Extension('e', {names})]"
    write({**c_sources(*names), "setup.py": setup_py(extensions, prelude, "BuildExtension")})
    options = ["--no-build-isolation", "--no-index", "--no-deps", "--no-cache-dir"]
    launch(PYTHON, "-m", "pip", "wheel", *options, ".", env=tools.env)
    assert list(here.glob("build/lib*/ops/shipped.h"))
    assert sorted(tools.take_log()) == names


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_debug_information_names_the_real_folder_and_the_cache_serves_it(here, compiler):
    need(compiler)
    need("nvcc")
    flags = {"cxx": ["-g", "-Icsrc", "-I."], "nvcc": ["-G", "-g", "-arch=sm_80", "-ccbin=g++"]}
    extensions = f"[Extension('e', ['csrc/a.cpp', 'csrc/b.cu'], extra_compile_args={flags})]"
    write({"csrc/a.cpp": "#include <stdio.h>\nint a() { return 1; }\n"})
    write({"csrc/b.cu": "__global__ void b(int* p) { *p = 1; }\n"})
    write({"setup.py": setup_py(extensions, IMPORT, "BuildExtension")})
    env = {"CXX": compiler, "CUDA_HOME": Path(shutil.which("nvcc")).resolve().parents[1]}
    for cached in (0, 2):
        shutil.rmtree("build", ignore_errors=True)
        result = cubake(*BUILD_IN_PLACE, "--force", env=env)
        report = json.loads(run(CUBAKE, "report", "--json").stdout)
        assert report["wasted_look_ahead_s"] == 0 and "look-ahead" not in result.stderr
        assert result.summary["commands"]["cached"] == cached
        (folder,) = here.glob("build/temp*")
        for name in ("a.o", "b.o"):
            content = (folder / "csrc" / name).read_bytes()
            assert bytes(folder) + b"\0" in content and b"mirrors" not in content


def test_with_ninja_turned_off(here):
    tools = Compilers(here / "tools", together=3)
    command = "BuildExtension.with_options(use_ninja=False)"
    names = ["meet0.cpp", "meet1.cpp", "meet2.cpp"]
    write(
        {**c_sources(*names), "setup.py": setup_py(f"[Extension('e', {names})]", IMPORT, command)}
    )
    launch(*BUILD_IN_PLACE, env=tools.env)
    assert sorted(tools.take_log()) == names
    assert not list(here.rglob("build.ninja"))


def test_with_no_ninja_to_be_found(here):
    tools = Compilers(here / "tools", together=3)
    names = one_file_extensions(3, ".cpp", prelude=IMPORT, command="BuildExtension")
    for name in ("as", "ld", "ls", "sleep", "wc", "which"):
        (tools.folder / name).symlink_to(shutil.which(name))
    result = launch(*BUILD_IN_PLACE, env={**tools.env, "PATH": tools.folder})
    assert "could not find ninja" in result.stderr
    assert sorted(tools.take_log()) == names
    assert "no GPU code was built" not in result.stderr


def test_targets_come_from_the_device_and_the_packages_own_nvcc_is_used(here):
    need("nvcc")
    # A toolkit that lists no steps, so that each call runs whole, and only once it is asked for.
    tools = Compilers(here / "tools")
    nvcc = f"""#!{PYTHON} -S
import os, sys
words = sys.argv[1:]
if '-c' not in words or any('dryrun' in word for word in words):
    sys.exit(1)
name = next(os.path.basename(word)[:-3] for word in words if word.endswith('.cu'))
with open('{here}/' + name + '.targets', 'w') as log:
    print(*(word for word in words if 'arch=' in word), file=log)
gcc = '{tools.folder}/gcc'
os.execv(gcc, [gcc, '-c', '{here}/' + name + '.c', '-o', words[words.index('-o') + 1]])
"""
    extensions = """[
    Extension('a', ['meet0.cu']),
    Extension('b', ['meet1.cu'], extra_compile_args={'nvcc': ['-arch=sm_90']}),
    Extension('c', ['meet2.cu'])]"""
    prelude = IMPORT + ONE_GPU + f"os.environ['PYTORCH_NVCC'] = '{here}/own/bin/nvcc'"
    write(c_sources(*(f"meet{i}{suffix}" for i in range(3) for suffix in (".c", ".cu"))))
    write_compiler("own/bin/nvcc", nvcc)
    write({"setup.py": setup_py(extensions, prelude, "BuildExtension")})
    result = launch(*BUILD_IN_PLACE)
    assert sorted(tools.take_log()) == ["meet0.c", "meet1.c", "meet2.c"]
    assert Path("meet1.targets").read_text().split() == ["-arch=sm_90"]
    assert "code=sm_86" in Path("meet2.targets").read_text()
    assert compiles(result) == 3 and "look-ahead failed" not in result.stderr
    assert "no GPU code was built" not in result.stderr
