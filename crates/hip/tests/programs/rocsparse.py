"""rocSPARSE against SciPy. usage: rocsparse.py LIBRARY [ROWS]"""

import ctypes
import sys

import numpy as np
from device import Library, OnDevice
from scipy import sparse

rocsparse = Library(sys.argv[1], "rocsparse_")
N = int(sys.argv[2]) if sys.argv[2:] else 200
PLAIN = 111
random = np.random.default_rng(1)
handle, general = rocsparse.make("create_handle"), rocsparse.make("create_mat_descr")
a, b = (sparse.csr_matrix(sparse.random(N, N, 8 / N, random_state=random) + 20 * sparse.eye(N)) for _ in range(2))


def upload(matrix: sparse.csr_matrix) -> list[OnDevice]:
    matrix.sort_indices()
    return [OnDevice(part) for part in (matrix.data, matrix.indptr, matrix.indices)]


def storage(function: str, *arguments: object) -> OnDevice:
    return OnDevice(np.zeros(rocsparse.ask(function, handle, *arguments), np.uint8))


def agrees(actual: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


def coomv() -> None:
    coo, x, y = a.tocoo(), random.random(N), random.random(N)
    parts, result = [OnDevice(part) for part in (coo.data, coo.row, coo.col, x)], OnDevice(y)
    rocsparse.dcoomv(handle, PLAIN, N, N, a.nnz, 2.0, general, *parts, 0.5, result)
    agrees(result.read(), 2 * a @ x + 0.5 * y)


def csrmm() -> None:
    x, y = random.random((N, 20)), random.random((N, 20))
    result = OnDevice(y.T)
    rocsparse.dcsrmm(handle, PLAIN, PLAIN, N, 20, N, a.nnz, 2.0, general, *upload(a), OnDevice(x.T), N, 0.5, result, N)
    agrees(result.read().T, 2 * a @ x + 0.5 * y)


def csrgemm() -> None:
    left, right, info = upload(a), upload(b), rocsparse.make("create_mat_info")
    sizes, count = (PLAIN, PLAIN, N, N, N), ctypes.c_int()
    patterns, no_addend = (general, a.nnz, *left[1:], general, b.nnz, *right[1:]), (None, 0, None, None)
    work = storage("dcsrgemm_buffer_size", *sizes, 2.0, *patterns, None, *no_addend, info)
    rows = OnDevice(np.zeros(N + 1, np.int32))
    rocsparse.csrgemm_nnz(handle, *sizes, *patterns, *no_addend, general, rows, ctypes.byref(count), info, work)
    product = OnDevice(np.zeros(count.value)), rows, OnDevice(np.zeros(count.value, np.int32))
    factors = (general, a.nnz, *left, general, b.nnz, *right)
    rocsparse.dcsrgemm(handle, *sizes, 2.0, *factors, None, *no_addend, None, general, *product, info, work)
    values, starts, columns = (part.read() for part in product)
    agrees(sparse.csr_matrix((values, columns, starts), (N, N)).toarray(), (2 * a @ b).toarray())


def csrilu0() -> None:
    """The factors are defined by their product, which equals the matrix wherever that has an element."""
    parts = upload(a)
    matrix = (N, a.nnz, general, *parts, rocsparse.make("create_mat_info"))
    work = storage("dcsrilu0_buffer_size", *matrix)
    rocsparse.dcsrilu0_analysis(handle, *matrix, 0, 0, work)
    rocsparse.dcsrilu0(handle, *matrix, 0, work)
    both = sparse.csr_matrix((parts[0].read(), a.indices, a.indptr))
    product = (sparse.tril(both, -1) + sparse.eye(N)) @ sparse.triu(both)
    agrees(product.toarray()[a.nonzero()], a.toarray()[a.nonzero()])


def coosort() -> None:
    coo, shuffle = a.tocoo(), random.permutation(a.nnz)
    rows, columns, order = (
        OnDevice(coo.row[shuffle]),
        OnDevice(coo.col[shuffle]),
        OnDevice(np.arange(a.nnz, dtype="i4")),
    )
    work = storage("coosort_buffer_size", N, N, a.nnz, rows, columns)
    rocsparse.coosort_by_row(handle, N, N, a.nnz, rows, columns, order, work)
    np.testing.assert_array_equal(
        [rows.read(), columns.read(), shuffle[order.read()]], [coo.row, coo.col, range(a.nnz)]
    )


for check in (coomv, csrmm, csrgemm, csrilu0, coosort):
    check()
print(f"rocSPARSE agrees with SciPy on matrices of {N} rows")
