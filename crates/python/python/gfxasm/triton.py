"""Has Triton compile for an AMD processor, and run its kernels in the emulator.

Call `activate("gfx942")`, or set the variable `GFXASM_TRITON` to `gfx942` or `gfx942,sanitize`. `kernel[grid](...)`
then takes NumPy's arrays and PyTorch's CPU tensors. Only this module needs Triton.
"""

from __future__ import annotations

import itertools
import math
import warnings
from abc import ABCMeta
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, TypedDict

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase, decompose_descriptor, expand_signature

from ._errors import Fault
from ._memory import Region, storage_of
from ._native import CodeObject, Input, Target, device_figures
from ._running import Plan, Pointer, Run, Watching, execute

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Driver", "Tensor", "activate"]

# Triton keeps compiled kernels by device, so each driver is a device of its own, apart from any real one.
_DEVICES = itertools.count(1000)
_SCALARS = {"i1": "u8", "u1": "u8", "fp16": "f16", "fp32": "f32", "fp64": "f64"}
# Kernels that start one work-group for each compute unit should have several, and should not take long.
_COMPUTE_UNITS = 8


class _Options(TypedDict, total=False):
    sanitize: bool
    allow: Sequence[str]
    profile: bool
    max_steps: int | None
    jobs: int


class Tensor:
    """A NumPy array with the methods of a tensor that Triton calls.

    A kernel takes the bare array too. `reinterpret`, tensor descriptors and the autotuner's `reset_to_zero` need this.
    """

    def __init__(self, array: Any) -> None:
        self.base = array
        self.dtype, self.shape, self.data, self.device = array.dtype, array.shape, array, "cpu"

    def data_ptr(self) -> int:
        return storage_of(self.base)[1]

    def ptr_range(self) -> int:
        return storage_of(self.base)[0].size

    def element_size(self) -> int:
        return int(self.base.itemsize)

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(each // self.base.itemsize for each in self.base.strides)
        return strides if axis is None else strides[axis]

    def clone(self) -> Tensor:
        return Tensor(self.base.copy())

    def copy_(self, other: Tensor) -> None:
        self.base[...] = other.base

    def zero_(self) -> None:
        self.base[...] = 0


def _as_triton_knows_it(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_as_triton_knows_it, value))
    if hasattr(value, "data_ptr") or not hasattr(value, "__array_interface__"):
        return value
    return Tensor(value) if hasattr(value, "__len__") else value.item()


def _teach_numpy() -> None:
    """Triton has no hook for the types of arguments, so the function that works them out is wrapped, once."""
    jit = triton.runtime.jit
    specialize = jit.native_specialize_impl
    if getattr(specialize, "__module__", None) != __name__:
        jit.native_specialize_impl = lambda backend, value, *rest: specialize(
            backend, _as_triton_knows_it(value), *rest
        )


def _arguments(name: str, kind: Any, value: Any) -> Iterator[object]:
    """What the compiled kernel takes for one value of the Python call."""
    if isinstance(kind, tuple):
        for each in zip(kind, value, strict=True):
            yield from _arguments(name, *each)
    elif kind.startswith("tensordesc"):
        yield from _arguments(name, tuple(expand_signature([kind], None, "")), decompose_descriptor(value))
    elif kind.startswith("*") and (value is None or isinstance(value, int)):
        yield f"u64:{value or 0}"
    elif kind.startswith("*"):
        storage, address = storage_of(value)
        yield Pointer(replace(storage, name=name), address)
    elif kind != "constexpr":
        yield f"{_SCALARS.get(kind, kind)}:{int(value) if kind[0] in 'iu' else float(value)}"


def _report(run: Run) -> None:
    """The sanitizer's errors end the launch as a fault does, and its warnings are Python's."""
    for each in run.findings:
        site = each.site
        if each.severity == "error":
            fault = Fault(run.findings_text.rstrip())
            fault.file, fault.line, fault.column, fault.findings = site.file, site.line, site.column, run.findings
            raise fault
        warnings.warn_explicit(f"{each.message} [{each.rule}]", RuntimeWarning, site.file or run.kernel, site.line or 0)


class _Launcher:
    def __init__(self, driver: Driver, source: Any, metadata: Any) -> None:
        if getattr(metadata, "tensordesc_meta", None):
            raise NotImplementedError(f"the emulator takes no tensor descriptors from the host on {driver.target}")
        self._driver, self._signature, self._metadata = driver, source.signature, metadata

    def __call__(self, x: int, y: int, z: int, _stream: object, code: Input, _packed: object, *rest: Any) -> None:
        described, on_enter, on_exit, *values = rest
        driver, metadata, groups = self._driver, self._metadata, (int(x), int(y), int(z))
        parameters = zip(self._signature.items(), values, strict=True)
        arguments = [each for (name, kind), value in parameters for each in _arguments(str(name), kind, value)]
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            arguments.append(bytearray(size * math.prod(groups)) if size else None)
        plan = Plan(groups, (metadata.num_warps * metadata.warp_size, 1, 1), metadata.shared)
        if on_enter is not None:
            on_enter(described)
        # As on a GPU, an empty grid is no error.
        if math.prod(groups):
            driver.last_run = execute(code, plan.take(arguments, driver._shared), driver._watching)
            _report(driver.last_run)
        if on_exit is not None:
            on_exit(described)


class Driver(DriverBase, metaclass=ABCMeta):  # type: ignore[misc]
    """Triton's driver for the emulator. `last_run` is how the latest launch went, with a profile if one is asked for.

    With `sanitize`, an error that is not of a rule in `allow` raises `Fault`. `jobs` counts the host's threads,
    with 0 for one on each core.
    """

    def __init__(
        self,
        target: str | Target,
        *,
        sanitize: bool = False,
        allow: Sequence[str] = (),
        profile: bool = False,
        max_steps: int | None = None,
        jobs: int = 0,
    ) -> None:
        self.target = Target(target)
        self._jobs, self._watching = jobs, Watching(max_steps, profile=profile, sanitize=sanitize, allow=allow)
        self.last_run: Run | None = None
        self.utils = self
        self._device = next(_DEVICES)
        self._lanes, self._lds = device_figures(self.target)
        self._shared: list[Region] = []
        _teach_numpy()

    @contextmanager
    def sharing(self, *tensors: Any) -> Iterator[None]:
        """Meanwhile kernels reach these at their own addresses, as one needs that is given a table of `data_ptr()`s."""
        before = self._shared
        self._shared = [*before, *(replace(storage_of(each)[0], is_pinned=True) for each in tensors)]
        try:
            yield
        finally:
            self._shared = before

    # The rest is what Triton calls.

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        from triton.backends.amd.driver import ty_to_cpp

        return str(ty_to_cpp(ty))

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.target.processor, self._lanes)

    def get_current_device(self) -> int:
        return self._device

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        def no_clock(**_: object) -> NoReturn:
            raise NotImplementedError("the emulator cannot tell how long a kernel takes on a GPU")

        return SimpleNamespace(synchronize=lambda *_: None, current_device=self.get_current_device, Event=no_clock)

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def get_benchmarker(self) -> Callable[..., Sequence[float]]:
        """The autotuner runs each configuration once, and takes the one with the fewest instructions."""

        def count(call: Callable[[], object], *, quantiles: Sequence[float], **_: object) -> Sequence[float]:
            call()
            last = getattr(triton.runtime.driver.active, "last_run", None)
            return [float(last.steps if last else 0)] * len(quantiles)

        return count

    def get_device_properties(self, device: object = None) -> dict[str, Any]:
        return {
            "arch": str(self.target),
            "warpSize": self._lanes,
            "max_shared_mem": self._lds,
            "max_num_regs": 65536,
            "max_threads_per_sm": 2048,
            "multiprocessor_count": _COMPUTE_UNITS,
            "cooperativeLaunch": 1,
        }

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        return _Launcher(self, source, metadata)

    def load_binary(self, name: str, code: bytes, shared: int, device: int) -> tuple[object, Input, int, int, int]:
        [kernel] = (each for each in CodeObject(code).kernels() if each.name == name)
        # With file access, a message can show the line of Python that it is about.
        opened = Input(code, name=f"{name}.hsaco", kernel=name, threads=self._jobs, file_access=True)
        return opened, opened, kernel.vgprs, kernel.scratch_bytes // 4, 1024

    def unload_module(self, module: object) -> None:
        pass


def activate(target: str | Target, **options: Unpack[_Options]) -> Driver:
    """From now on, Triton compiles for `target` and runs its kernels in the emulator. `Driver` has the options."""
    driver = Driver(target, **options)
    triton.runtime.driver.set_active(driver)
    return driver
