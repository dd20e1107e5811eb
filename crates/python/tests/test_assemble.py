import pickle
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import pytest

import gfxasm


def test_round_trip(code: bytes) -> None:
    assert gfxasm.assemble(gfxasm.disassemble(code)) == code
    assert "global_store_dword v0, v1, s[0:1]" in gfxasm.disassemble(memoryview(code), kernel="clear")


def test_options() -> None:
    code = gfxasm.assemble("s_nop N\nv_cmp_eq_u32 vcc, 0, v0", "gfx1100", wave=64, output="raw", defines={"N": 3})
    assert code[:4] == bytes([3, 0, 0x80, 0xBF])
    assert "v_cmp_eq_u32_e32 vcc, 0, v0" in gfxasm.disassemble(code, raw=True, target="gfx1100", wave=64)


def test_wrong_arguments() -> None:
    with pytest.raises(ValueError, match="gfx9999"):
        gfxasm.assemble("", target="gfx9999")
    with pytest.raises(ValueError, match="no wave32"):
        gfxasm.assemble("", target="gfx900", wave=32)
    with pytest.raises(TypeError, match="colour"):
        gfxasm.assemble("", colour=True)  # type: ignore[call-arg]
    with pytest.raises(ValueError, match="needs a target"):
        gfxasm.disassemble(b"", raw=True)


def test_errors_carry_their_place_across_processes() -> None:
    with pytest.raises(gfxasm.AssemblyError, match=r"k\.s:2:3: error") as caught:
        gfxasm.assemble("s_nop 0\n  s_nope\nv_nope", target="gfx900", name="k.s")
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.file, error.line, error.column) == ("k.s", 2, 3)
        assert [each.line for each in error.diagnostics] == [2, 3]


def test_warnings_and_prints(capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.warns(gfxasm.AssemblyWarning, match="careful"):
        gfxasm.assemble('.warning "careful"\n.print "hello"', target="gfx900")
    assert capsys.readouterr().out == "hello\n"


def test_files_are_read_only_on_request(tmp_path: Path) -> None:
    (tmp_path / "seven.inc").write_text(".byte 7")
    text = f'.include "{tmp_path}/seven.inc"'
    assert gfxasm.assemble('.include "seven.inc"', "gfx900", output="raw", include_dirs=[tmp_path]) == b"\7"
    with pytest.raises(gfxasm.AssemblyError):
        gfxasm.assemble(text, "gfx900")
    with pytest.raises(gfxasm.AssemblyError):
        gfxasm.assemble(text, "gfx900", file_access=False, include_dirs=[tmp_path])


def test_link(source: str, code: bytes) -> None:
    relocatable = gfxasm.assemble(source, output="relocatable")
    assert gfxasm.link([relocatable]) == code
    with pytest.raises(gfxasm.Error, match="duplicate symbol"):
        gfxasm.link([relocatable, relocatable])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_other_threads_run_meanwhile(tmp_path: Path) -> None:
    """`open` waits on a pipe that only another Python thread fills. With the GIL held, it would wait for ever."""
    script = """if True:
        import gfxasm, os, sys, threading
        def fill():
            with open(sys.argv[1], "wb") as pipe:
                pipe.write(gfxasm.assemble("s_endpgm", "gfx900"))
        os.mkfifo(sys.argv[1])
        threading.Thread(target=fill).start()
        print(len(gfxasm.open(sys.argv[1]).entries))
    """
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "pipe"], timeout=60) == b"1\n"


def test_threads_agree(source: str, code: bytes) -> None:
    results: list[bytes] = []
    threads = [threading.Thread(target=lambda: results.append(gfxasm.assemble(source))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [code] * 8


def test_the_command_is_installed(source: str, code: bytes) -> None:
    command = Path(sysconfig.get_path("scripts")) / "gfxasm"
    assert subprocess.check_output([command, "as", "-", "-o", "-"], input=source.encode()) == code
    assert subprocess.run([command, "nonsense"], capture_output=True, check=False).returncode == 2
