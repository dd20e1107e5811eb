.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.type f,@function
f:
  ds_read_b32 v1, v0
  v_mov_b32 v2, v1
  s_endpgm
