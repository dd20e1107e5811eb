import pytest

import gfxasm

SOURCE = """\
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
.globl _Z5clearPi
.p2align 8
.type _Z5clearPi, @function
_Z5clearPi:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_lshlrev_b32 v0, 2, v0
  v_mov_b32 v1, 0
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v1, s[0:1]
  s_endpgm
.size _Z5clearPi, . - _Z5clearPi
.rodata
.p2align 6
.amdhsa_kernel _Z5clearPi
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 2
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: _Z5clearPi
    .symbol: _Z5clearPi.kd
    .args:
      - { .name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 512
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 2
    .agpr_count: 0
    .max_flat_workgroup_size: 64
...
.end_amdgpu_metadata
"""


@pytest.fixture
def source() -> str:
    return SOURCE


@pytest.fixture
def code() -> bytes:
    return gfxasm.assemble(SOURCE)
