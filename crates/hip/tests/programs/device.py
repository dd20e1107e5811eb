"""Calls a ROCm library through ctypes, with NumPy's arrays on the device."""

import ctypes
from typing import Any

import numpy as np


class Library:
    """Its attributes are the library's functions without their prefix, and they raise unless they return 0."""

    def __init__(self, path: str, prefix: str) -> None:
        self.library, self.prefix = ctypes.CDLL(path), prefix

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any) -> None:
            passed = [ctypes.byref(ctypes.c_double(it)) if isinstance(it, float) else it for it in arguments]
            if status := self.library[self.prefix + name](*passed):
                raise RuntimeError(f"{self.prefix}{name} returns {status}")

        return call

    def make(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        """For a function whose first parameter is where it leaves a handle."""
        handle = ctypes.c_void_p()
        getattr(self, name)(ctypes.byref(handle), *arguments)
        return handle

    def ask(self, name: str, *arguments: Any) -> int:
        """For a function whose last parameter is where it leaves a size."""
        size = ctypes.c_size_t()
        getattr(self, name)(*arguments, ctypes.byref(size))
        return size.value


hip = Library("libamdhip64.so.5", "hip")
ANY_DIRECTION = 4


class OnDevice:
    def __init__(self, values: np.ndarray) -> None:
        self.values = np.ascontiguousarray(values).copy()
        self.size = ctypes.c_size_t(self.values.nbytes)
        self._as_parameter_ = hip.make("Malloc", self.size)
        hip.Memcpy(self, self.values.ctypes, self.size, ANY_DIRECTION)

    def read(self) -> np.ndarray:
        hip.Memcpy(self.values.ctypes, self, self.size, ANY_DIRECTION)
        return self.values
