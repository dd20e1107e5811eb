"""Kernels in the manner of Triton's tutorials. `PROCESSORS=gfx942,gfx1100` chooses the targets."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import gfxasm
from gfxasm.triton import Driver, Tensor, activate

PROCESSORS = os.environ.get("PROCESSORS", "gfx942,gfx950,gfx1100,gfx1201").split(",")
# The sanitizer watches every launch, and its warnings are false alarms unless a test expects them.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=PROCESSORS, scope="module")
def driver(request: pytest.FixtureRequest) -> Driver:
    return activate(request.param, sanitize=True)


@pytest.fixture
def rng(driver: Driver) -> np.random.Generator:
    return np.random.default_rng(0)


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def test_vector_addition(rng: np.random.Generator) -> None:
    (x, y), out = rng.random((2, 1000), "f4"), np.zeros(1000, "f4")
    add[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](x, y, out, 1000, BLOCK=256)
    add[(0,)](x, x, out, 1000, BLOCK=256)
    assert (out == x + y).all()


def test_an_overrun_is_reported_at_its_line_of_python(driver: Driver) -> None:
    x = np.zeros(1000, "f4")
    with pytest.raises(gfxasm.Fault, match=r"argument 2 \(`out`\), which has only 3996 bytes") as raised:
        add[(4,)](x, x, np.zeros(999, "f4"), 1000, BLOCK=256)
    assert raised.value.file == __file__
    assert Path(__file__).read_text().splitlines()[raised.value.line - 1].strip().startswith("tl.store(out + at")
    assert "tl.store(out + at" in str(raised.value)


@triton.jit
def count_carelessly(total):
    tl.store(total, tl.load(total) + 1)


def test_a_race_is_a_warning_at_its_line_of_python(driver: Driver) -> None:
    with pytest.warns(RuntimeWarning, match="race") as caught:
        count_carelessly[(2,)](np.zeros(1, "i4"), num_warps=1)
    [place] = {(each.filename, each.lineno) for each in caught if each.category is RuntimeWarning}
    assert place == (__file__, count_carelessly.fn.__code__.co_firstlineno + 2)


@triton.jit
def copy_without_waiting(x, out):
    address = (x + tl.arange(0, 256)).to(tl.int64)
    value = tl.inline_asm_elementwise("global_load_dword $0, $1, off", "=v,v", [address], tl.float32, False, 1)
    tl.store(out + tl.arange(0, 256), value + 1)


def test_a_missing_wait_is_a_fault_at_its_line_of_python(driver: Driver) -> None:
    with pytest.raises(gfxasm.Fault, match="global_load") as raised:
        copy_without_waiting[(1,)](*np.zeros((2, 256), "f4"))
    assert (raised.value.file, raised.value.line) == (__file__, copy_without_waiting.fn.__code__.co_firstlineno + 4)


@triton.jit(debug=True)
def show_if_positive(x):
    value = tl.load(x + tl.arange(0, 64))
    tl.device_assert(value > 0, "not positive")
    tl.device_print("value", value)


def test_a_kernel_prints_and_asserts(driver: Driver, capsys: pytest.CaptureFixture[str]) -> None:
    show_if_positive[(1,)](np.arange(100, 164, dtype="i4"), num_warps=1)
    assert "idx (63) value: 163\n" in capsys.readouterr().out
    with pytest.raises(gfxasm.Fault, match="traps"):
        show_if_positive[(1,)](np.zeros(64, "i4"), num_warps=1)
    assert "not positive" in capsys.readouterr().err


@triton.jit
def softmax(out, x, strides, rows, columns, scale, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        values = tl.load(x + row * strides[0] + at * strides[1], at < columns, other=-float("inf")) * scale
        raised = tl.exp(values - tl.max(values, 0))
        tl.store(out + row * columns + at, raised / tl.sum(raised, 0), at < columns)


def test_softmax_of_a_transposed_view(rng: np.random.Generator, driver: Driver) -> None:
    x, out = rng.standard_normal((301, 21), "f4").T[1:], np.zeros((20, 301), "f4")
    units = triton.runtime.driver.active.utils.get_device_properties(0)["multiprocessor_count"]
    softmax[(units,)](out, x, Tensor(x).stride(), *x.shape, np.float32(0.5), BLOCK=512)
    np.testing.assert_allclose(out, np.exp(x / 2) / np.exp(x / 2).sum(1, keepdims=True), rtol=1e-5)


@triton.autotune([triton.Config({"TILE": 32}), triton.Config({"TILE": 64}, num_warps=8)], ["K"], reset_to_zero=["c"])
@triton.jit
def matmul(a, b, c, M, N, K, TILE: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, 32):
        k = start + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] % M * K + k[None, :], k[None, :] < K, other=0)
        right = tl.load(b + k[:, None] * N + columns[None, :] % N, k[:, None] < K, other=0)
        total = tl.dot(left, right, total)
    tl.atomic_add(c + rows[:, None] * N + columns[None, :], total, (rows[:, None] < M) & (columns[None, :] < N))


def test_a_tuned_matrix_product(rng: np.random.Generator) -> None:
    a, b, c = rng.integers(-4, 5, (70, 80)), rng.integers(-4, 5, (80, 96)), np.zeros((70, 96), "f4")
    matmul.cache.clear()
    matmul[lambda meta: (triton.cdiv(70, meta["TILE"]), triton.cdiv(96, meta["TILE"]))](
        a.astype("f2"), b.astype("f2"), Tensor(c), 70, 96, 80
    )
    assert (c == a @ b).all()


@triton.jit
def dropout(x, out, share, seed, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.where(tl.rand(seed, at) > share, tl.load(x + at) / (1 - share), 0.0))


def test_seeded_dropout(rng: np.random.Generator) -> None:
    x, outs = np.ones(1024, "f4"), np.zeros((3, 1024), "f4")
    for out, seed in zip(outs, (7, 7, 9), strict=True):
        dropout[(1,)](x, out, 0.75, seed, BLOCK=1024)
    assert (outs[0] == outs[1]).all()
    assert (outs[0] != outs[2]).any()
    assert set(outs.ravel()) == {0, 4}
    assert abs(outs.mean() - 1) < 0.15


@triton.jit
def sum_normalised_rows(x, total, lock, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * BLOCK + at).to(tl.float32)
    row -= tl.sum(row, 0) / BLOCK
    row /= tl.sqrt(tl.sum(row * row, 0) / BLOCK)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + at, tl.load(total + at) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def test_layer_norm_under_a_lock(rng: np.random.Generator) -> None:
    x, total = rng.standard_normal((40, 256)).astype("f2"), np.zeros(256, "f4")
    sum_normalised_rows[(40,)](x, total, np.zeros(1, "i4"), BLOCK=256)
    centred = x.astype("f8") - x.astype("f8").mean(1, keepdims=True)
    np.testing.assert_allclose(total, (centred / centred.std(1, keepdims=True)).sum(0), atol=1e-4)


@triton.jit
def causal_attention(q, k, v, out, TILE: tl.constexpr):
    first, at = tl.program_id(0) * TILE, tl.arange(0, TILE)
    queries = q.load([first, 0])
    top, weight = tl.full((TILE,), -float("inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, first + 1, TILE):
        scores = tl.dot(queries, k.load([start, 0]).T) / 8
        scores = tl.where(first + at[:, None] >= start + at[None, :], scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        raised, fade = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        total = tl.dot(raised.to(tl.float16), v.load([start, 0]), total * fade[:, None])
        top, weight = higher, weight * fade + tl.sum(raised, 1)
    out.store([first, 0], total / weight[:, None])


def test_attention_through_tensor_descriptors(rng: np.random.Generator) -> None:
    (q, k, v), out = rng.standard_normal((3, 96, 32)).astype("f2"), np.zeros((96, 32), "f4")
    causal_attention[(3,)](*(TensorDescriptor.from_tensor(Tensor(each), [32, 32]) for each in (q, k, v, out)), TILE=32)
    weights = np.tril(np.exp(q.astype("f8") @ k.T / 8))
    np.testing.assert_allclose(out, weights @ v / weights.sum(1, keepdims=True), atol=3e-3)


@triton.jit
def negate_each(table, BLOCK: tl.constexpr):
    values = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, BLOCK)
    tl.store(values, -tl.load(values))


def test_a_table_of_pointers(driver: Driver) -> None:
    arrays = [np.full(256, value, "f4") for value in (1, 2)]
    table = np.array([each.ctypes.data for each in arrays])
    with driver.sharing(*arrays):
        negate_each[(2,)](table, BLOCK=256)
    assert [set(each) for each in arrays] == [{-1}, {-2}]
    with pytest.raises(gfxasm.Fault):
        negate_each[(2,)](table, BLOCK=256)


def test_views_of_one_tensor(driver: Driver) -> None:
    torch = pytest.importorskip("torch")
    whole = torch.arange(300, device=driver.get_active_torch_device()).to(torch.bfloat16)
    wanted = whole[1:101] + whole[100:200]
    add[(1,)](whole[1:], whole[100:], whole[200:], 100, BLOCK=256)
    assert torch.equal(whole[200:], wanted)
    bits = torch.full((4,), 0x3C00, dtype=torch.int16)
    add[(1,)](*[triton.reinterpret(bits, tl.float16)] * 3, 4, BLOCK=256)
    assert bits.tolist() == [0x4000] * 4


def test_a_variable_is_enough() -> None:
    script = "from test_triton import *; test_vector_addition(np.random.default_rng())"
    settings = {**os.environ, "GFXASM_TRITON": f"{PROCESSORS[0]},sanitize", "PYTHONPATH": str(Path(__file__).parent)}
    subprocess.run([sys.executable, "-c", script], env=settings, check=True)
