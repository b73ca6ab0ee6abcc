"""Machines share results through a remote cache, and one that fails costs only time."""

import itertools
import os
import random
import signal
import stat
import subprocess
import threading
from pathlib import Path

import pytest

from cache_support import is_hit
from helpers import BUILD, CUBAKE, cubake, need, run, wait_until, write
from remote_servers import PASSWORD, TOKEN, USER, Minio, Nginx, faulty_server, free_port

BUILD_AND_LINK = ["sh", "-c", "gcc -fPIC -c a.c && gcc -shared a.o -o a.so"]
machines = itertools.count()


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    server = Nginx(tmp_path_factory.mktemp("nginx"))
    with server.running():
        yield server


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    with server.running():
        yield server


@pytest.fixture(autouse=True)
def project(here, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "SSL_CERT", "CURL_CA")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(here))
    write({"a.c": '#include "a.h"\nasm(".incbin \\"data\\"");\n', "a.h": "int x = 1;\n"})
    Path("data").write_bytes(random.Random(1).randbytes(50_000))
    Path("shared").mkdir()


def on_new_machine(url, *options, command=BUILD_AND_LINK, cache=None, **keywords):
    """Builds with an empty local cache, and checks the library against a plain build's."""
    cache = cache or f"machine{next(machines)}"
    if command is BUILD_AND_LINK:
        run(*command)
        plain = Path("a.so").read_bytes()
        os.remove("a.so")
    result = cubake("--cache-dir", cache, "--remote-cache", url, *options, *command, **keywords)
    assert command is not BUILD_AND_LINK or Path("a.so").read_bytes() == plain
    result.warnings = [line for line in result.stderr.splitlines() if "warning:" in line]
    result.report = run(CUBAKE, "--cache-dir", cache, "report", "--json").stdout
    stored = b"".join(path.read_bytes() for path in Path(cache).rglob("*") if path.is_file())
    for secret in (PASSWORD, TOKEN):
        assert secret not in result.stderr + result.report and secret.encode() not in stored
    return result


def check_sharing(url, **keywords):
    first = on_new_machine(url, **keywords)
    assert not is_hit(first) and "0 fetched, 2 uploaded" in first.stderr
    second = on_new_machine(url, **keywords)
    assert is_hit(second) and second.summary["steps"]["run"] == 0
    assert "2 fetched, 0 uploaded" in second.stderr
    assert first.warnings == second.warnings == []


def check_warning(url, text, **keywords):
    result = on_new_machine(url, **keywords)
    assert len(result.warnings) == 1 and text in result.warnings[0], result.stderr
    assert not is_hit(result)


def shared_files():
    return sorted(Path("shared").glob("v1/*/*"), key=lambda path: path.stat().st_size)


def test_a_folder_whose_permissions_hold_for_all_that_is_in_it(here):
    Path("shared").chmod(0o2770)
    check_sharing(f"file://{here}/shared/", umask=0o077)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path("shared").rglob("*")}
    assert modes == {0o2770, 0o660}


def test_a_remote_result_is_checked_like_a_local_one(here):
    on_new_machine(here / "shared")
    write({"a.h": "int x = 2;\n"})
    assert "in the remote cache, a.h changed" in on_new_machine(here / "shared").report
    write({"a.h": "int x = 1;\n"})
    assert is_hit(on_new_machine(here / "shared"))


def test_what_the_local_cache_already_has_is_uploaded_once(here):
    cubake("--cache-dir", "mine", *BUILD_AND_LINK)
    assert "2 uploaded" in on_new_machine(here / "shared", cache="mine").stderr
    assert "uploaded" not in on_new_machine(here / "shared", cache="mine").stderr
    assert is_hit(on_new_machine(here / "shared"))


def test_device_code_is_shared_after_a_host_only_edit(here):
    need("nvcc")
    for value in (1, 2):
        write(
            {"k.cu": f"__global__ void k() {{}}\n#ifndef __CUDA_ARCH__\nint x = {value};\n#endif\n"}
        )
        result = on_new_machine(here / "shared", command=["sh", "-c", "nvcc -c k.cu"])
    assert result.summary["steps"]["cached"] == 2 and "2 fetched" in result.stderr


@pytest.mark.parametrize("path", ["plain/deep", "dav/new"])
def test_http(nginx, path):
    check_sharing(f"{nginx.http}/{path}")


def test_https_with_a_password_or_a_token(nginx):
    trust = {"SSL_CERT_FILE": nginx.certificate}
    check_sharing(nginx.https.replace("//", f"//{USER}:{PASSWORD}@") + "/basic/a", env=trust)
    check_sharing(f"{nginx.https}/bearer/a", env={**trust, "CUBAKE_REMOTE_TOKEN": f"{TOKEN}\r\n"})
    check_warning(nginx.http.replace("//", f"//other:{PASSWORD}@") + "/basic/a", "status 401")


def test_a_certificate_is_verified(nginx):
    check_warning(f"{nginx.https}/untrusted", "certificate")
    other_name = nginx.https.replace("127.0.0.1", "localhost")
    check_warning(
        f"{other_name}/untrusted", "certificate", env={"SSL_CERT_FILE": nginx.certificate}
    )
    assert nginx.requests("/untrusted") == []


def test_read_only(nginx):
    url = f"{nginx.http}/read-only"
    on_new_machine(url, "--remote-read-only")
    assert set(nginx.requests("/read-only")) == {"GET"}
    on_new_machine(url)
    assert is_hit(on_new_machine(url, "--remote-read-only"))


def test_a_server_that_refuses_uploads(nginx):
    check_warning(f"{nginx.http}/small/a", "raise its limit")


def test_s3_with_variables(minio):
    env = {"AWS_ENDPOINT_URL": minio.endpoint, "AWS_ACCESS_KEY_ID": USER}
    check_sharing("s3://bucket/a b+ü", env={**env, "AWS_SECRET_ACCESS_KEY": PASSWORD})
    check_sharing("s3://bucket", env={**env, **minio.temporary_keys()})
    check_warning(
        "s3://bucket", "SignatureDoesNotMatch", env={**env, "AWS_SECRET_ACCESS_KEY": TOKEN}
    )
    check_warning("s3://absent", "NoSuchBucket", env={**env, "AWS_SECRET_ACCESS_KEY": PASSWORD})


def test_s3_signs_a_large_upload(minio):
    """Above 1 MB, libcurl asks the server before it sends the body."""
    Path("data").write_bytes(random.Random(1).randbytes(2_000_000))
    keys = {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": PASSWORD}
    check_sharing("s3://bucket/large", env={"AWS_ENDPOINT_URL": minio.endpoint, **keys})


# It knows its version and can be started, which is all that cubake asks before it sends a request.
OLD_LIBCURL = """
struct { int age; const char* text; unsigned number; } info = {0, "", VERSION};
void* curl_version_info(int age) { return &info; }
#define UNUSED(name) int curl_##name(void) { return 0; }
UNUSED(global_init) UNUSED(easy_init) UNUSED(easy_reset) UNUSED(easy_cleanup) UNUSED(easy_setopt)
UNUSED(easy_perform) UNUSED(easy_getinfo) UNUSED(easy_strerror) UNUSED(slist_append)
UNUSED(slist_free_all)
"""


@pytest.mark.parametrize(
    ("version", "token", "text"),
    [
        ("0x074c01", "", "an access key needs libcurl 7.80 or newer, and this is 7.76"),
        ("0x075100", TOKEN, "a session token needs libcurl 7.86 or newer, and this is 7.81"),
    ],
)
def test_s3_says_when_libcurl_is_too_old_to_sign(here, version, token, text):
    write({"old.c": OLD_LIBCURL})
    run("gcc", "-shared", "-fPIC", f"-DVERSION={version}", "old.c", "-o", "libcurl.so.4")
    env = {
        "LD_LIBRARY_PATH": here,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_SESSION_TOKEN": token,
    }
    check_warning("s3://bucket", text, env=env)


def test_s3_gets_the_keys_of_a_role_from_aws_and_renews_them(here):
    keys = f'{{"AccessKeyId": "id", "SecretAccessKey": "{PASSWORD}", "SessionToken": "N"}}'
    tool = f"#!/bin/sh\necho \"$*\" >> calls; echo '{keys}' | sed s/N/$(wc -l < calls)/\n"
    write({"bin/aws": tool, ".aws/config": "[profile team]\nrole_arn = arn\n"})
    faults = ["RequestTimeout", "SlowDown"]

    def answer(request, _):
        code = faults.pop() if request.command == "PUT" and faults else "NoSuchKey"
        if request.headers["x-amz-security-token"] == "1":
            code = "ExpiredToken"
        is_stored = request.command == "PUT" and code == "NoSuchKey"
        request.reply(200 if is_stored else 400, f"<Code>{code}</Code>".encode())

    with faulty_server(answer) as url:
        env = {"AWS_ENDPOINT_URL": url, "AWS_PROFILE": "team"}
        result = on_new_machine("s3://b/p", env={**env, "PATH": f"{here}/bin:{os.environ['PATH']}"})
    assert "2 uploaded" in result.stderr and not result.warnings and not faults
    call = "configure export-credentials --format process --profile=team\n"
    assert Path("calls").read_text() == 2 * call


def test_a_result_that_comes_more_slowly_than_it_compiles_is_given_up(here):
    on_new_machine(here / "shared")

    def answer(request, closing):
        path = Path("shared", *request.path.split("/")[2:])
        if request.command != "GET" or not path.is_file():
            return request.reply(404 if request.command == "GET" else 200)
        if path.stat().st_size < 40_000:
            return request.reply(200, path.read_bytes())
        request.reply(200, length=10**8)
        while not closing.wait(0.1):
            request.wfile.write(bytes(20_000))

    with faulty_server(answer) as url:
        check_warning(url, "more slowly than it compiles", timeout=120)


def test_s3_with_a_profile(minio):
    keys = f"[team]\r\naws_access_key_id = {USER}\r\naws_secret_access_key = {PASSWORD}\r\n"
    write({".aws/credentials": keys, ".aws/config": "[profile team]\nregion = us-east-1\n"})
    env = {"AWS_ENDPOINT_URL_S3": minio.endpoint}
    check_sharing("s3://bucket/profile", env={**env, "AWS_PROFILE": "team"})
    check_warning("s3://bucket/profile", "no AWS profile typo", env={**env, "AWS_PROFILE": "typo"})
    check_warning("s3://bucket/profile", "AccessDenied", env=env)


@pytest.mark.parametrize("url", ["shared", f"ftp://a:{PASSWORD}@127.0.0.1", f"s3://a:{PASSWORD}@b"])
def test_a_bad_address_is_refused_and_not_quoted(url):
    result = run(CUBAKE, "--remote-cache", url, "true", check=False)
    assert result.returncode == 2 and "the address of the remote cache" in result.stderr
    assert PASSWORD not in result.stderr


def test_libcurl_is_needed_only_to_reach_a_server(here):
    assert "curl" not in run("ldd", BUILD / "bin/cubake").stdout
    write({"libcurl.so.4": "broken", "libcurl-gnutls.so.4": "broken"}, "lib")
    env = {"LD_LIBRARY_PATH": here / "lib"}
    check_sharing(here / "shared", env=env)
    check_warning(f"http://127.0.0.1:{free_port()}", "apt install libcurl4", env=env)


def test_a_cache_that_is_not_there(here):
    check_warning(f"http://127.0.0.1:{free_port()}", "connect")
    check_warning(here / "unmounted", "No such file")
    assert not Path("unmounted").exists()


def test_a_silent_server_is_waited_for_once():
    asked = []
    with faulty_server(
        lambda request, closing: (asked.append(request.path), closing.wait())
    ) as url:
        check_warning(url, "did not answer in time", cache="mine")
        write({"a.h": "int x = 2;\n"})
        check_warning(url, "less than a minute ago", cache="mine")
    assert len(asked) == 1


def test_a_folder_that_hangs(here):
    on_new_machine(here / "shared")
    for path in shared_files():
        path.unlink()
        os.mkfifo(path)
    check_warning(here / "shared", "did not answer in time")


def trickle(request, closing):
    request.reply(200, length=10**6)
    while not closing.wait(0.1):
        request.wfile.write(b"x")


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (trickle, "did not answer in time"),
        (lambda request, _: request.reply(200, b"<html>Log in</html>"), "damaged entry"),
        (lambda request, _: request.reply(200, b"cut", length=100), "cannot be used"),
        (lambda request, _: request.reply(503), "status 503"),
        (lambda request, _: request.reply(302), "redirects are not followed"),
    ],
    ids=["trickle", "page", "cut off", "overloaded", "redirect"],
)
def test_a_faulty_server(answer, text):
    with faulty_server(answer) as url:
        check_warning(url, text)


def test_lookups_run_ahead_and_uploads_behind():
    """With one slot, no lookup ends before the fourth, and no upload before the build."""
    lookups, asked = threading.Barrier(4), itertools.count()

    def answer(request, closing):
        # So many bytes buy the server time on a busy machine.
        request.reply(404 if request.command == "GET" else 201, bytes(2**21), 2**21 + 1)
        if request.command == "PUT":
            Path("uploading").touch()
            wait_until(lambda: Path("done").exists() or closing.is_set())
        elif next(asked) < 4:
            lookups.wait(60)
        request.wfile.write(b"!")

    write({f"{number}.c": f"int x{number};\n" for number in range(4)})
    script = "for n in 0 1 2 3; do gcc -c $n.c & done; wait; "
    script += "for n in $(seq 500); do [ -e uploading ] && exec touch done; sleep 0.02; done"
    with faulty_server(answer) as url:
        result = on_new_machine(url, "-j1", command=["sh", "-c", script])
    assert result.warnings == [] and "4 uploaded" in result.stderr and Path("done").exists()


def test_ctrl_c_ends_the_wait_for_uploads():
    def answer(request, closing):
        if request.command == "GET":
            return request.reply(404)
        request.reply(201, bytes(2**23), 2**23 + 1)  # Worth two minutes of patience.
        Path("uploading").touch()
        closing.wait()

    with faulty_server(answer) as url:
        script = "gcc -c a.c; echo $$ > shell"
        launch = [CUBAKE, "--remote-cache", url, "sh", "-c", script]
        with subprocess.Popen(launch, stderr=subprocess.PIPE, text=True) as build:
            wait_until(lambda: Path("uploading").exists() and Path("shell").exists())
            wait_until(lambda: not Path("/proc", Path("shell").read_text().strip()).exists())
            build.send_signal(signal.SIGINT)
            assert "had not taken all uploads" not in build.communicate()[1]
    assert build.returncode == 0


def rewrite(path, change):
    """Changes what an entry holds, and keeps its header and checksum right."""
    need("zstd")
    entry = path.read_bytes()
    content = change(subprocess.check_output(["zstd", "-d"], input=entry[48:]))
    frame = subprocess.check_output(["zstd", f"--stream-size={len(content)}"], input=content)
    path.write_bytes(entry[:40] + len(content).to_bytes(8, "little") + frame)


def test_a_blob_is_checked_against_its_digest_and_mended(here):
    on_new_machine(here / "shared")
    for path in shared_files()[-2:]:
        rewrite(path, lambda content: content[:-1] + b"!")
    check_warning(here / "shared", "damaged entry")
    assert on_new_machine(here / "shared").summary["steps"]["run"] == 0


def test_an_entry_writes_only_the_declared_outputs(here):
    on_new_machine(here / "shared")
    (here / "tmp").mkdir()
    for path in shared_files():
        rewrite(path, lambda content: content.replace(b"6:linked", b"6:./evil"))
        rewrite(path, lambda content: content.replace(b"15:cubake-output.o", b"15:../evil-outpu.o"))
    result = on_new_machine(here / "shared", env={"TMPDIR": here / "tmp"})
    assert result.summary["steps"]["run"] == 2 and "another step's file" in result.report
    assert not list(here.rglob("evil*"))
