"""The kernel cache, and Ctrl-C while Numba compiles."""

import ctypes
import gc
import os
import re
import signal

import numpy as np
import pytest
from numba.core import codegen, config, event

from coldspin.jit import cache
from coldspin.jit.kernel import Kernel, on_first_compilation

pytestmark = pytest.mark.usefixtures("interruptible")


def double(value):
    return 2 * value


def compiles(value=21):
    """Whether a new kernel has to compile."""
    notices = []
    with on_first_compilation(lambda: notices.append(1)):
        assert Kernel(double)(value) == 2 * value
    return bool(notices)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setattr(cache, "_HOME", tmp_path / "kernels")
    return tmp_path / "chosen" / "coldspin"


@pytest.mark.parametrize("damage", ["empty", "truncated", "one bit", "another's"])
def test_a_damaged_file_is_replaced(folder, damage):
    assert compiles()
    (path,) = folder.iterdir()
    assert compiles(0.5)
    (other,), data = set(folder.iterdir()) - {path}, bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    contents = {"empty": b"", "truncated": data[:200], "one bit": data}
    path.write_bytes(contents.get(damage, other.read_bytes()))
    assert (compiles(), compiles(), compiles(0.5)) == (True, False, False)


def test_a_cache_that_cannot_be_written_is_no_obstacle(folder):
    assert compiles()
    (path,) = folder.iterdir()
    path.unlink()
    path.mkdir()  # This stops even root from writing it.
    assert (compiles(), compiles()) == (True, True)
    assert list(folder.iterdir()) == [path]


def test_a_read_only_cache_is_used(folder, monkeypatch):
    assert compiles()

    def refuse(path, _):
        if path.parent == folder:
            raise PermissionError
        return write(path, _)

    write = type(folder).write_bytes
    monkeypatch.setattr(type(folder), "write_bytes", refuse)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert (compiles(), compiles(0.5), compiles(0.5)) == (False, True, False)
    assert len(list(folder.iterdir())) == 1


def test_each_kind_of_cpu_has_its_own_file(folder, monkeypatch):
    assert compiles()
    (path,) = folder.iterdir()
    before = path.read_bytes()
    monkeypatch.setattr(codegen.JITCPUCodegen, "magic_tuple", lambda _: ("another", "CPU", ""))
    assert (compiles(), compiles()) == (True, False)
    assert (len(list(folder.iterdir())), path.read_bytes()) == (2, before)


def test_the_fingerprint_covers_every_kernel_and_no_policy(tmp_path):
    seen = [cache.fingerprint(tmp_path, only_kernels=True)]
    for name in "jit/simd/a.py", "ising/kernels/b.py", "local/kernels.py", "ising/lanes.py":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
        seen.append(cache.fingerprint(tmp_path, only_kernels=True))
    assert (len(set(seen)), seen[-1]) == (4, seen[-2])


def test_all_compiled_code_lies_where_the_fingerprint_looks():
    for path in cache.PACKAGE.rglob("*.py"):
        if re.search(r"^@(Kernel|inlined|variant_of)", path.read_text(), re.MULTILINE):
            assert {"jit", "kernels", "kernels.py"} & set(path.relative_to(cache.PACKAGE).parts)


@pytest.mark.parametrize("moment", [1, 5, 20, 40])
def test_ctrl_c_in_a_callback_from_llvm_arrives(moment):
    # Python cannot raise through C, so it would print this interrupt and go on.
    press = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    countdown = iter(range(moment, -(10**6), -1))

    class Listener(event.Listener):
        def on_start(self, _):
            if next(countdown) == 1:
                press()

        def on_end(self, _):
            pass

    gc.collect()  # Freeing an earlier test's code takes the lock too, outside any compilation.
    kernel = Kernel(double)
    with event.install_listener("numba:llvm_lock", Listener()), pytest.raises(KeyboardInterrupt):
        kernel(np.int16(4))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert kernel(np.int16(4)) == 8
