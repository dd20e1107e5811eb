import array
import ctypes
import io
import signal
import struct
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import gfxasm

SAXPY = Path(__file__).parents[3] / "examples/saxpy.s"
TEXT = SAXPY.read_text()
ENDLESS = TEXT.replace("  s_endpgm", "  s_branch .Ldone")


def saxpy(*arguments: object) -> gfxasm.Run:
    return gfxasm.run(SAXPY, *arguments, groups=1, threads=256)


def test_arrays_are_changed_in_place() -> None:
    x, y = np.arange(1000, dtype="f4"), np.ones((10, 100), "f4")
    run = gfxasm.run(SAXPY, x, y, 2.0, 1000, groups=4, threads=(256, 1))
    assert (run.kernel, run.groups, run.steps, run.buffers) == ("saxpy", 4, 16 * 14, {})
    assert (y.ravel() == 2 * x + 1).all()


@pytest.mark.parametrize("factor", [2.0, np.float32(2), ctypes.c_float(2), struct.pack("f", 2), "f32:2"])
def test_buffers_and_values_need_no_numpy(factor: object) -> None:
    x, y = memoryview(struct.pack("2f", 1, 2)), array.array("f", [10, 20])
    saxpy(x, y, factor, 2)
    assert list(y) == [12, 24]
    assert saxpy((ctypes.c_float * 1)(3), "zeros:f32:1", factor, True).buffers == {1: struct.pack("f", 6)}


def test_importing_loads_neither_numpy_nor_triton() -> None:
    script = "import gfxasm, sys; sys.exit('numpy' in sys.modules or 'triton' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_views_that_overlap_share_their_memory() -> None:
    values = np.array([1, 2, 3, 4], "f4")
    saxpy(values[:3], values[1:], 10.0, 3)
    saxpy(values, values, 1.0, 1)
    assert list(values) == [2, 12, 23, 34]


def test_a_fault_has_its_line_and_spares_what_lies_beside_a_view() -> None:
    values = np.zeros(8, "f4")
    with pytest.raises(gfxasm.Fault, match=r"argument 1 \(`ys`\), which has only 16 bytes") as raised:
        saxpy(np.ones(8, "f4"), values[:4], 1.0, 8)
    assert "global_load_dword v2" in TEXT.splitlines()[(raised.value.line or 0) - 1]
    values.flags.writeable = False
    with pytest.raises(gfxasm.Fault, match="read-only"):
        saxpy(np.ones(8, "f4"), values, 1.0, 8)
    with pytest.raises(gfxasm.Fault, match="near no buffer"):
        saxpy(None, np.zeros(0, "f4"), 1.0, 8)
    assert not values.any()


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (np.zeros((2, 2), "f4").T, "contiguous"),
        (np.zeros(4, ">f4"), "little-endian"),
        (np.zeros(4, object), "little-endian"),
        (np.float64(1), "a float is given"),
        (2**64, "does not fit"),
        ([1, 2], "cannot take a list"),
    ],
)
def test_what_a_kernel_would_misread_is_refused(wrong: object, reason: str) -> None:
    with pytest.raises((ValueError, TypeError), match=reason):
        saxpy(wrong, np.zeros(4, "f4"), 1.0, 4)


def test_the_sanitizer_names_a_missing_wait_even_after_a_fault() -> None:
    hasty, x = TEXT.replace("vmcnt(0)", "vmcnt(1)"), np.ones(4, "f4")
    run = gfxasm.run(hasty, x, x, 2.0, 4, groups=1, threads=4, sanitize=True)
    [finding] = run.findings
    assert "v_fmac_f32" in hasty.splitlines()[(finding.site.line or 0) - 1]
    assert "global_load_dword v2" in run.findings_text
    assert not gfxasm.run(hasty, x, x, 2.0, 4, groups=1, threads=4, sanitize=True, allow=[finding.rule]).findings
    with pytest.raises(gfxasm.Fault, match="read-only") as raised:
        gfxasm.run(hasty, x, memoryview(bytes(16)), 2.0, 4, groups=1, threads=4, sanitize=True)
    assert [each.rule for each in raised.value.findings] == [finding.rule]


def test_builds_are_compared_on_a_recorded_launch() -> None:
    x, y = np.ones(4, "f4"), np.array([0, 0, 1, 1], "f4")
    recorded, edited = gfxasm.record(SAXPY, x, y, 2.0, 4, groups=1, threads=4), TEXT.replace("v_fmac", "v_mul")
    assert gfxasm.run(recorded).buffers[1] == struct.pack("4f", 2, 2, 3, 3)
    assert gfxasm.run(edited, replay=recorded).buffers[1] == struct.pack("4f", 2, 2, 2, 2)
    [difference] = gfxasm.run(edited, against=recorded).differences
    assert (difference.position, difference.count, difference.first) == (1, 2, 2)
    assert "[2] is 2.0, and 3.0 in <other>" in str(difference)
    assert not gfxasm.run(edited, against=recorded, atol=1).differences
    assert gfxasm.run(edited, against=recorded, atol=1, types={1: "u32"}).differences


def test_a_run_is_traced_and_profiled() -> None:
    out, x = io.StringIO(), np.full(128, 1.5, "f4")
    run = gfxasm.run(SAXPY, x, x, 2.0, 100, groups=1, threads=128, trace=True, watch_wave=1, out=out, profile=True)
    assert "v2 = 4.5*36 0.0*28" in out.getvalue()
    assert run.profile
    assert [each["active_lanes"] for each in run.profile.instructions if "cache_lines" in each] == [100] * 3


def test_other_threads_go_on_and_an_interrupt_ends_the_run() -> None:
    started = threading.Event()

    class Starting(io.StringIO):
        def write(self, text: str) -> int:
            started.set()
            return len(text)

    def interrupt() -> None:
        started.wait()
        signal.raise_signal(signal.SIGINT)

    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        gfxasm.run(ENDLESS, None, None, 0.0, 0, groups=1, threads=1, prints=["saxpy=s2"], out=Starting())
    assert "s_branch" in str(raised.value.__cause__)
    with pytest.raises(gfxasm.Fault, match="not ended after 1000"):
        gfxasm.run(ENDLESS, None, None, 0.0, 0, groups=1, threads=1, max_steps=1000)
