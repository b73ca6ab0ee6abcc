"""The hook writes a wheel sooner, and changes no wheel that anybody keeps."""

import random
from pathlib import Path

from capture_helpers import PYTHON, launch
from helpers import need_module, run, write

# One file changes after it has been deflated ahead, and each deflate says which thread it is on.
WRITE_WHEEL = """
import sys, threading, zlib
from wheel.wheelfile import WheelFile
compressobj = zlib.compressobj
class Logging:
    def __init__(self, *settings):
        self.real = compressobj(*settings)
        self.flush = self.real.flush
    def compress(self, data):
        if threading.current_thread() is threading.main_thread() and len(data) > 100_000:
            print(data[:1].decode())
        return self.real.compress(data)
zlib.compressobj = Logging
class Changing(WheelFile):
    def writestr(self, member, data, *others):
        super().writestr(member, data.replace(b'c', b'C') if data[:1] == b'c' else data, *others)
with Changing(sys.argv[1], 'w') as wheel:
    wheel.write_files('tree')
"""


def test_large_files_are_deflated_ahead_to_the_same_bytes(here):
    need_module("wheel")
    text = "".join(random.Random(0).choices("abcdef \n", k=300_000))
    write({"tree/a.so": "a" + text, "tree/sub/b.so": "b" + text * 2, "tree/c.so": "c" + text})
    write({"tree/small.py": "", "plain/.keep": "", "ours/.keep": "", "write.py": WRITE_WHEEL})
    env = {"SOURCE_DATE_EPOCH": "1700000000"}
    name = "a-1-py3-none-any.whl"
    assert run(PYTHON, "write.py", f"plain/{name}", env=env).stdout.split() == ["a", "C", "b"]
    assert launch(PYTHON, "write.py", f"ours/{name}", env=env).stdout.split() == ["C"]
    assert Path("ours", name).read_bytes() == Path("plain", name).read_bytes()
