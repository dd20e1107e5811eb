import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="exec needs Linux")

CLEAR = """
import ctypes as c, sys
hip = c.CDLL(sys.argv[1])
module, kernel, buffer, version, host = c.c_void_p(), c.c_void_p(), c.c_void_p(), c.c_int(), (c.c_int * 4)(1, 2, 3, 4)
hip.hipRuntimeGetVersion(c.byref(version))
hip.hipModuleLoad(c.byref(module), b"clear.co")
hip.hipModuleGetFunction(c.byref(kernel), module, b"_Z5clearPi")
hip.hipMalloc(c.byref(buffer), 16)
hip.hipMemcpyHtoD(buffer, host, 16)
arguments = (c.c_void_p * 1)(c.addressof(buffer))
hip.hipModuleLaunchKernel(kernel, 1, 1, 1, int(sys.argv[2]), 1, 1, 0, None, arguments, None)
print(version.value // 10**7, hip.hipMemcpyDtoH(host, buffer, 16), *host)
"""


def run(directory: Path, *words: str) -> tuple[int, str, str]:
    done = subprocess.run([sys.executable, "-m", "gfxasm", *words], cwd=directory, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def directory(tmp_path: Path, code: bytes) -> Path:
    (tmp_path / "clear.co").write_bytes(code)
    (tmp_path / "clear.py").write_text(CLEAR)
    return tmp_path


@pytest.mark.parametrize(("suffix", "major"), [(".5", 5), (".6", 6), (".7", 7), ("", 7)])
def test_a_program_finds_hip_under_each_name(directory: Path, suffix: str, major: int) -> None:
    ran = run(directory, "exec", "--", sys.executable, "clear.py", f"libamdhip64.so{suffix}", "3")
    assert ran == (0, f"{major} 0 0 0 0 4\n", "")


def test_a_program_without_python_loads_it_and_keeps_its_status(directory: Path) -> None:
    assert run(directory, "exec", "--", "env", "LD_PRELOAD=libamdhip64.so.6", "sh", "-c", "exit 7") == (7, "", "")


def test_a_fault_fails_the_command_and_is_replayed(directory: Path) -> None:
    status, out, errors = run(directory, "exec", "--record=saved", sys.executable, "clear.py", "libamdhip64.so", "5")
    assert (status, out) == (1, "7 700 1 2 3 4\n")
    assert "at offset 16 of allocation 1" in errors
    assert "at offset 16 of" in run(directory, "run", "saved/0001-clear.launch")[2]
