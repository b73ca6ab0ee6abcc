"""A lazy program as it runs: on a stand-in CUDA runtime, and on a GPU if there is one."""

import os
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import psutil
import pytest

from helpers import BUILD, CUBAKE, ROOT, cubake, need, run, toolkit_root, wait_until, write
from lazy_support import SOURCES, Project, expect_ok, launch, status, toolkit_flags

ALONE = """one plain unnamed first_of_line second_of_line first_lambda second_lambda shared_memory
    by_target by_call cooperative extended attributes set_attribute occupancy by_symbol other_object
    other_library capture kernel_node node""".split()  # noqa: SIM905
WITH_STATE = ["variables", "static", "virtual", "asserting", "table"]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    need("nvcc")
    return Project(tmp_path_factory.mktemp("lazy"), shutil.which("nvcc"), False).prepare()


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    need("nvcc")
    return Project(tmp_path_factory.mktemp("lazy"), shutil.which("nvcc"), True).prepare()


@pytest.fixture(params=["stand_in", "gpu"])
def project(request):
    return request.getfixturevalue(request.param)


def no_compiles():
    """With a bad setting, cubake serves no kernel, so only those in the file can run."""
    return {"CUBAKE_JOBS": "none"}


def test_each_kernel_is_compiled_when_it_is_first_named(project, here):
    program = project.copy()
    assert status(program)["compiled"] == 0
    result = expect_ok(program, *ALONE)
    assert list(result.results) == ALONE
    found = status(program)
    assert found["used"] == found["compiled"] == len(ALONE) < found["kernels"]
    assert not found["whole_file"]
    if not project.is_real:
        assert len({module for _, _, module, _ in result.log}) == len(ALONE)
        assert {image for *_, image in result.log} == {"sm_90"}


@pytest.mark.parametrize("case", WITH_STATE)
def test_kernels_that_share_state_come_from_one_module(project, here, case):
    program = project.copy()
    result = expect_ok(program, "one", case, "two", "one")
    if not project.is_real:
        first, *with_state, second, again = [module for _, _, module, _ in result.log]
        assert first == again != second
        assert set(with_state) == {second}
    found = status(program)
    assert found["compiled"] == found["kernels"]
    assert found["whole_file"] or case == "variables"


def test_a_call_through_a_pointer_that_the_loader_has_set(project, here):
    source = ["-DTHROUGH_POINTER", *toolkit_flags("nvcc")[0], SOURCES / "other_object.cpp"]
    objects = [project.folder / name for name in ("main.o", "cases.o")]
    run("g++", *source, *objects, *project.runtime(), "-pthread", "-ldl", "-o", "program")
    expect_ok("./program", "other_object")


def test_a_static_runtime_gets_a_kernel_from_a_plain_object(project, here):
    project.link("static", project.folder / "cases.o", static=True, prefix=[CUBAKE, "--lazy"])
    expect_ok("./static", "other_object", "by_call", "one")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_recipes_survive_a_library_gc_strip_and_a_move(project, here, linker):
    need(f"ld.{linker}")
    objects = [project.folder / "cases.o", project.folder / "other_object.o"]
    flags = [f"-fuse-ld={linker}", "-Wl,--gc-sections", "-shared", *project.runtime()]
    run("g++", *objects, *flags, "-o", "libcases.so")
    run("strip", "libcases.so")
    project.link("program", "-L.", "-lcases")
    Path("moved").mkdir()
    shutil.move("libcases.so", "moved")
    expect_ok("./program", "one", "other_object", env={"LD_LIBRARY_PATH": "moved"})
    assert status("moved/libcases.so")["compiled"] == 2


def test_ranks_and_threads_compile_a_kernel_once(project, here):
    program = project.copy()
    argv = [program, "--threads", "one", "one", "two"]
    ranks = [subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    outputs = set()
    while any(rank.poll() is None for rank in ranks):
        for process in psutil.Process().children(recursive=True):
            if (argv := command_line_of(process))[:1] == ["cicc"]:
                outputs.add(argv[-1])
    assert all(sorted(rank.stdout) == ["one: ok\n", "one: ok\n", "two: ok\n"] for rank in ranks)
    assert 1 <= len(outputs) <= 2


def command_line_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_a_forked_child_and_a_parent_that_ignores_children(project, here):
    result = expect_ok(project.copy(), "--fork", "--ignore-children", "one")
    assert result.stdout == "one: ok\n" * 2


def test_a_launch_from_an_exit_handler(project, here):
    assert expect_ok(project.copy(), "--at-exit", "one").stdout == "one: ok\none: ok\n"


def test_a_read_only_home(project, here):
    write({"home": "a file, so that nothing can be made below it"})
    env = {"XDG_CACHE_HOME": here / "home/cache", "TMPDIR": here}
    program = project.copy()
    expect_ok(program, "one", env=env)
    assert status(program, env=env)["compiled"] == 1


def test_a_kernel_that_does_not_compile_is_an_error_with_one_message(project, here):
    project.compile("broken.o", broken=1)
    project.link("broken", "broken.o")
    result = launch("./broken", "broken", "broken", "not_broken")
    assert result.stdout == "broken: CUDA error\n" * 2 + "not_broken: ok\n"
    [message] = result.messages
    assert "the kernel broken of cases.cu" in message and "this kernel is broken" in message


def test_ctrl_c_fails_the_launch_and_the_next_one_works(project, here):
    argv = [project.copy(), "--survive-ctrl-c", "one", "one"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        argv, start_new_session=True, env={**os.environ, "TMPDIR": str(here)}, **pipes
    ) as program:
        tree = psutil.Process(program.pid)
        wait_until(lambda: any(command_line_of(p)[:1] == ["cicc"] for p in tree.children(True)))
        os.killpg(program.pid, signal.SIGINT)
        out, err = program.communicate()
    assert out == "one: CUDA error\none: ok\n"
    assert "it was interrupted" in err
    wait_until(lambda: not list(here.glob("cubake-*")))


def test_finish_stores_all_kernels_and_needs_nothing_afterwards(project, here):
    program = project.copy()
    run(CUBAKE, "lazy", "finish", "--arch", project.arch, program)
    run(CUBAKE, "cache", "clear")
    run("strip", program)
    found = status(program)
    assert found["compiled"] == found["stored"] == found["kernels"]
    expect_ok(program, *ALONE, *WITH_STATE, env=no_compiles())
    assert status(program)["used"] == 0


def test_finish_stores_the_used_kernels_while_the_program_runs(project, here):
    program = project.copy()
    expect_ok(program, "one", "plain")
    env = {**os.environ, **no_compiles()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program, "--wait", "one", "plain", "two"], env=env, **pipes) as running:
        run(CUBAKE, "lazy", "finish", "--used", "--arch", project.arch, program)
        assert running.communicate("\n")[0] == "one: ok\nplain: ok\ntwo: CUDA error\n"
    assert status(program)["stored"] == 2


@pytest.mark.parametrize(
    ("gpus", "images"),
    [
        ("86", ["sm_80"]),
        ("120", ["compute_90"]),
        ("80 90 80", ["sm_80", "sm_90"]),
        ("90 70", ["sm_90"]),
    ],
)
def test_the_gpus_get_the_images_that_the_driver_would_choose(stand_in, here, gpus, images):
    program = stand_in.copy()
    env = {"STAND_IN_GPUS": gpus}
    assert expect_ok(program, "one", env=env).log[0][3:] == images
    for arch in ("8.0", "9.0;12.0"):
        run(CUBAKE, "lazy", "finish", "--used", "--arch", arch, program)
    assert expect_ok(program, "one", env={**env, **no_compiles()}).log[0][3:] == images


def test_no_gpu_and_no_target_are_errors(stand_in, here):
    program = stand_in.copy()
    result = launch(program, "one", env={"STAND_IN_GPUS": ""})
    assert (result.results, result.messages) == ({"one": "CUDA error"}, [])
    result = launch(program, "one", "by_call", env={"STAND_IN_GPUS": "75"})
    assert set(result.results.values()) == {"CUDA error"}
    assert result.messages == [
        f"cubake: {program} has no target that runs on this GPU. Build it again for this GPU."
    ]


def test_without_cubake_the_message_names_the_fix(stand_in, here):
    program = stand_in.copy()
    origin = str(BUILD / "bin/cubake").encode()
    program.write_bytes(program.read_bytes().replace(origin, origin[:-1] + b"X"))
    result = launch(program, "one", "two", env={"PATH": "/usr/bin"})
    assert set(result.results.values()) == {"CUDA error"}
    [message] = result.messages
    assert f"cubake lazy finish {program}" in message
    expect_ok(program, "one")


def test_only_the_recipes_toolkit_compiles_and_it_may_move_or_be_fetched(stand_in, here):
    root = toolkit_root()
    ignored = shutil.ignore_patterns("ptxas", "nvcc")
    shutil.copytree(root, "toolkit", symlinks=True, copy_function=os.symlink, ignore=ignored)
    for name in ("nvcc", "ptxas"):
        shutil.copy(root / "bin" / name, "toolkit/bin")
    ptxas = Path("toolkit/bin/ptxas")
    content = ptxas.read_bytes()
    ptxas.write_bytes(content.replace(b"Copyright", b"COPYRIGHT"))
    Project(stand_in.folder, str(here / "toolkit/bin/nvcc"), False).compile("own.o")
    stand_in.link("program", "own.o")
    shutil.move("toolkit", "moved")

    result = launch("./program", "one", "two")
    assert set(result.results.values()) == {"CUDA error"}
    [message] = result.messages
    assert "needs the CUDA toolkit" in message and "CUDA_HOME" in message
    expect_ok("./program", "one", env={"CUDA_HOME": here / "moved"})

    # The index has this very toolkit.
    [release] = status("program")["toolkits"]
    os.mkdir("index")
    parts = [
        "bin/nvcc",
        "bin/ptxas",
        "bin/fatbinary",
        "nvvm/bin/cicc",
        "nvvm/libdevice/libdevice.10.bc",
    ]
    for name, paths in {"nvidia_cuda_nvcc": parts[:3], "nvidia_nvvm": parts[3:]}.items():
        with zipfile.ZipFile(f"index/{name}-{release}-py3-none-any.whl", "w") as wheel:
            for path in paths:
                wheel.write(f"moved/{path}", f"nvidia/cu{release.split('.')[0]}/{path}")
            about = f"{name}-{release}.dist-info/"
            wheel.writestr(
                about + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n"
            )
            wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(about + "RECORD", "")
    env = {"CUBAKE_TOOLKIT": "auto", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": here / "index"}
    result = launch("./program", "two", env=env)
    assert set(result.results.values()) == {"ok"} and f"fetching CUDA {release}" in result.stderr


def test_kernels_go_through_the_remote_cache(stand_in, here):
    Path("remote").mkdir()
    counts = []
    for user in ("first", "second"):
        options = ["--cache-dir", user, "--remote-cache", f"file://{here}/remote"]
        result = cubake(
            *options, "lazy", "finish", "--arch", "9.0", stand_in.copy(user + "-program")
        )
        counts.append(result.summary["commands"]["cached"])
    assert counts == [0, 1]


def test_every_call_that_takes_a_kernel_or_a_variable_is_wrapped():
    need("nvcc")
    includes, _ = toolkit_flags("nvcc")
    text = run("g++", "-E", "-P", *includes, "-include", "cuda_runtime_api.h", "-xc++", "/dev/null")
    takes_address = r"const void ?\* ?(func|symbol|entryFunc)|NodeParams ?\* ?(pN|n)odeParams"
    calls = {
        name
        for name, parameters in re.findall(r"cudaError_t\s+(cuda\w+)\(([^;{]*)\);", text.stdout)
        if re.search(takes_address, parameters)
        and not re.search(r"Host|Semaphore|MemAlloc|GetParams", name)
    }
    wrapped = re.findall(r"CALL\((cuda\w+),", (ROOT / "src/lazy/recipe/cuda_calls.h").read_text())
    assert len(calls) > 30 and calls <= set(wrapped)
