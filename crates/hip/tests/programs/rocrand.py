"""rocRAND's generators against their definitions. usage: rocrand.py LIBRARY [GENERATOR...]"""

import ctypes
import sys

import numpy as np
from device import Library, OnDevice
from scipy.stats import qmc

rocrand = Library(sys.argv[1], "rocrand_")
WORD = (1 << 32) - 1


def generate(kind: int, count: int, setting: str, value: object) -> list[int]:
    generator, out = rocrand.make("create_generator", kind), OnDevice(np.zeros(count, np.uint32))
    getattr(rocrand, setting)(generator, value)
    rocrand.generate(generator, out, ctypes.c_size_t(count))
    return list(map(int, out.read()))


def philox() -> None:
    def block(a: int, b: int = 0, c: int = 0, d: int = 0) -> list[int]:
        for turn in range(10):
            first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
            a, c = (second >> 32 ^ b ^ turn * 0x9E3779B9) & WORD, (first >> 32 ^ d ^ turn * 0xBB67AE85) & WORD
            b, d = second & WORD, first & WORD
        return [a, b, c, d]

    values = generate(404, 4000, "set_seed", ctypes.c_uint64(0))
    assert values[:4] == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8], "Random123's known answer"
    assert values == [word for counter in range(1000) for word in block(counter)]


def sobol() -> None:
    points = qmc.Sobol(5, scramble=False, bits=32).random(1024)
    assert generate(501, points.size, "set_quasi_random_generator_dimensions", 5) == list(points.T.ravel() * 2**32)


def power_of_two(matrix: np.ndarray, exponent: int, modulus: int) -> np.ndarray:
    for _ in range(exponent):
        matrix = matrix @ matrix % modulus
    return matrix


def xorwow() -> None:
    """Each thread gives the first number of its own subsequence, and those are 2^67 steps apart."""

    def step(x: list[int]) -> list[int]:
        t = x[0] ^ x[0] >> 2
        return [*x[1:], (x[4] ^ x[4] << 4 ^ t ^ t << 1) & WORD]

    def bits(words: list[int]) -> np.ndarray:
        return np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little").astype(float)

    def words(bits: np.ndarray) -> list[int]:
        return list(map(int, np.packbits(bits.astype(np.uint8), bitorder="little").view("<u4")))

    jump = power_of_two(np.array([bits(step(words(unit))) for unit in np.eye(160)]), 67, 2)
    low, high = 1228688033 * (9 ^ 0x2C7F967F) & WORD, 2073658381 * 0xA03697CB & WORD
    state = [
        word & WORD for word in (123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low)
    ]
    for value in generate(401, 2000, "set_seed", ctypes.c_uint64(9)):
        assert value == (6615241 + low + high + 362437 + step(state)[4]) & WORD
        state = words(bits(state) @ jump % 2)


def mrg32k3a() -> None:
    """L'Ecuyer's two recurrences, with his subsequences, which are 2^76 steps apart."""
    moduli, x, y = (4294967087, 4294944443), 9 * (9 ^ 0x55555555), 9 * 0xAAAAAAAA
    steps = [np.array([[0, 1, 0], [0, 0, 1], last], object) for last in ([-810728, 1403580, 0], [-1370589, 0, 527612])]
    streams = []
    for step, modulus, state in zip(steps, moduli, ([x, y, x], [y, x, y]), strict=True):
        jump, stream = power_of_two(step, 76, modulus), []
        for _ in range(2000):
            stream.append((step @ state)[2] % modulus)
            state = jump @ state % modulus
        streams.append(stream)
    expected = [
        int((first - second - 1) % moduli[0] * 1.000000048661607) for first, second in zip(*streams, strict=True)
    ]
    assert generate(402, 2000, "set_seed", ctypes.c_uint64(9)) == expected


for name in sys.argv[2:] or ["philox", "sobol", "xorwow", "mrg32k3a"]:
    globals()[name]()
    print(f"rocRAND's {name} is right")
