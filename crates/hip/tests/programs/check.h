// Ends a test program at the first thing that does not hold.
#pragma once
#include <hip/hip_version.h>

// Debian 12 has the headers of HIP 5.2, which expect things that clang 22 and newer device libraries have dropped.
#if HIP_VERSION_MAJOR == 5
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#define __llvm_amdgcn_rcp_f16(x) (1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) (x)
#endif

#include <hip/hip_runtime.h>

#if HIP_VERSION_MAJOR == 5
extern "C" __device__ void __atomic_work_item_fence(__cl_mem_fence_flags, __memory_order, __memory_scope scope) {
  if (scope == __memory_scope_work_group)
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  else
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
#endif

#include <cstdio>
#include <cstdlib>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(3)))
#define OK(call) REQUIRE((call) == hipSuccess)
