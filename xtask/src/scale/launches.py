"""A HIP program that makes so many allocations, and launches a kernel on each: launches.py OBJECT COUNT."""

import ctypes
import sys

hip = ctypes.CDLL("libamdhip64.so")
module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
assert hip.hipModuleLoad(ctypes.byref(module), sys.argv[1].encode()) == 0
assert hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"large") == 0
for _ in range(int(sys.argv[2])):
    buffer = ctypes.c_void_p()
    assert hip.hipMalloc(ctypes.byref(buffer), ctypes.c_size_t(256)) == 0
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(buffer))
    assert hip.hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, None, arguments, None) == 0
assert hip.hipDeviceSynchronize() == 0
