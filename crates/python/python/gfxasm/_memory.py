"""Finds the memory of arrays, tensors and buffers, without importing the packages that they come from."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

_ELEMENTS = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bool": "u8",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8",
    "float8_e5m2": "bf8",
    "float8_e4m3fnuz": "fp8fnuz",
    "float8_e5m2fnuz": "bf8fnuz",
}
# The kinds of the `struct` module's codes.
_KINDS = {**dict.fromkeys("bhilqn", "i"), **dict.fromkeys("BHILQN?", "u"), **dict.fromkeys("efd", "f")}


@dataclass(frozen=True)
class Region:
    """Bytes of this process. They stay where they are as long as `owner` lives."""

    start: int
    size: int
    owner: object
    is_read_only: bool = False
    element: str | None = None
    shape: tuple[int, ...] | None = None
    # Whether the kernel finds it at this very address.
    is_pinned: bool = False
    # What messages call it.
    name: str | None = None


def element_of(value: Any) -> str | None:
    """Our name for the `dtype` of an array, a tensor or a scalar."""
    return _ELEMENTS.get(str(getattr(value, "dtype", "")).rpartition(".")[2])


def _check_tensor(tensor: Any) -> None:
    if tensor.device.type != "cpu":
        raise ValueError(f"the emulator reaches only tensors on the CPU, and this one is on {tensor.device}")


def _extent(array: Any) -> Region:
    """From the lowest to the highest byte of something that has NumPy's array interface."""
    interface = array.__array_interface__
    (start, is_read_only), shape, kind = interface["data"], interface["shape"], interface["typestr"]
    if kind[0] == ">" or kind[1] == "O" or getattr(getattr(array, "dtype", None), "hasobject", False):
        raise ValueError(f"a kernel needs little-endian numbers, and this array holds '{kind}'")
    item, count = getattr(array, "itemsize", None) or int(kind[2:]), math.prod(shape)
    if count == 0 or interface.get("strides") is None:
        return Region(start, count * item, array, is_read_only)
    reaches = [(length - 1) * stride for length, stride in zip(shape, interface["strides"], strict=True)]
    return Region(start + sum(min(each, 0) for each in reaches), sum(map(abs, reaches)) + item, array, is_read_only)


def region_of(value: Any) -> Region:
    """Exactly the values of a contiguous array, tensor or buffer."""
    if hasattr(value, "untyped_storage"):
        _check_tensor(value)
        region, is_contiguous = Region(value.data_ptr(), value.nbytes, value), value.is_contiguous()
    elif hasattr(value, "__array_interface__"):
        region, is_contiguous = _extent(value), value.__array_interface__.get("strides") is None
    else:
        return _region_of_buffer(value)
    if not is_contiguous:
        raise ValueError("a kernel gets only a pointer, so an array must be contiguous, with its last index fastest")
    element = element_of(value)
    return replace(region, element=element, shape=tuple(value.shape) if element else None)


def _region_of_buffer(value: Any) -> Region:
    try:
        view = memoryview(value)
    except TypeError:
        raise TypeError(f"a kernel cannot take a {type(value).__name__} as an argument") from None
    if not view.c_contiguous or view.format.startswith((">", "!")) or "O" in view.format.split(":")[0]:
        raise ValueError("a kernel needs a contiguous buffer of little-endian numbers")
    kind = _KINDS.get(view.format.lstrip("@=<"))
    # Plain bytes say nothing of what they hold.
    element = f"{kind}{8 * view.itemsize}" if kind and view.format != "B" else None
    # While this lives, the buffer cannot be resized.
    held = (ctypes.c_char * view.nbytes).from_buffer(bytearray(view) if view.readonly else view)
    return Region(ctypes.addressof(held), view.nbytes, held, view.readonly, element, view.shape if element else None)


def storage_of(value: Any) -> tuple[Region, int]:
    """All that was allocated with an array or a tensor, of which it may be any view; and its own address."""
    if hasattr(value, "untyped_storage"):
        _check_tensor(value)
        storage = value.untyped_storage()
        start = storage.data_ptr()
        return Region(start, storage.nbytes(), storage), start + value.storage_offset() * value.element_size()
    if not hasattr(value, "__array_interface__"):
        # Triton's `reinterpret` wraps a tensor.
        if hasattr(value, "base"):
            return storage_of(value.base)
        region = region_of(value)
        return region, region.start
    whole = value
    while hasattr(getattr(whole, "base", None), "__array_interface__"):
        whole = whole.base
    is_read_only = _extent(value).is_read_only
    return replace(_extent(whole), is_read_only=is_read_only), value.__array_interface__["data"][0]


def merged(regions: Sequence[Region]) -> list[Region]:
    """Each run of regions that overlap as one, so that a kernel sees through one what it stores through another."""
    result: list[Region] = []
    for region in sorted(regions, key=lambda each: (each.start, -each.size)):
        last = result[-1] if result else None
        if last is None or (region.start >= last.start + last.size and region.start != last.start):
            result.append(region)
            continue
        size = max(last.size, region.start + region.size - last.start)
        element = last.element if last.element == region.element and (region.start - last.start) % 8 == 0 else None
        is_inside = size == last.size
        result[-1] = Region(
            last.start,
            size,
            (last.owner, region.owner),
            last.is_read_only and region.is_read_only,
            last.element if is_inside else element,
            last.shape if is_inside else None,
            last.is_pinned or region.is_pinned,
            last.name or region.name,
        )
    return result


def pointer_into(regions: Iterable[Region], region: Region, address: int) -> tuple[int, int]:
    """The number of the merged region that has taken `region` in, and the offset of an address in that."""
    number, start = max((number, each.start) for number, each in enumerate(regions) if each.start <= region.start)
    return number, (address - start) % 2**64
