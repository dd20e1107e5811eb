"""Triton wants a compiler with each driver. This one leaves all targets to Triton's own."""

from abc import ABCMeta

from triton.backends.compiler import BaseBackend


class NoCompiler(BaseBackend, metaclass=ABCMeta):  # type: ignore[misc]
    @staticmethod
    def supports_target(target: object) -> bool:
        return False


NoCompiler.__abstractmethods__ = frozenset()
