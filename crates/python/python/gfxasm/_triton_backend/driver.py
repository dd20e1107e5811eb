"""Stands for the driver until Triton chooses it."""

import os
from abc import ABCMeta
from typing import Any

from triton.backends.driver import DriverBase


class DriverByVariable(DriverBase, metaclass=ABCMeta):  # type: ignore[misc]
    @classmethod
    def is_active(cls) -> bool:
        return bool(os.environ.get("GFXASM_TRITON"))

    def __new__(cls) -> Any:
        from ..triton import Driver

        target, *words = (word.strip() for word in os.environ["GFXASM_TRITON"].split(","))
        if words not in ([], ["sanitize"]):
            raise ValueError("GFXASM_TRITON is a processor, as in `gfx942`, and may end in `,sanitize`")
        return Driver(target, sanitize=bool(words))


DriverByVariable.__abstractmethods__ = frozenset()
