; One of each thing that changes how a listing looks.
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.file "sample.c"
.weak weak
.globl absolute, _Z4loopIjLj4EEvPT_
.set absolute, 5
.protected _Z4loopIjLj4EEvPT_
.zero 12
.type _Z4loopIjLj4EEvPT_, @function
_Z4loopIjLj4EEvPT_:
  s_branch inner
  s_cbranch_scc0 .Lnameless
  s_call_b64 s[0:1], helper
  s_branch "two words"
.Lnameless:
  s_branch 1000
inner:
twin:
  s_add_u32 s0, s0, weak@gotpcrel32@lo-4
"two words":
  v_mad_f32 v0, -|v1|, v2, v3 clamp mul:2
  buffer_store_format_xyzw v[10:13], v[20:21], s[96:99], s101 idxen offen offset:4095 glc slc
.size _Z4loopIjLj4EEvPT_, . - _Z4loopIjLj4EEvPT_
.type greeting, @object
greeting: .ascii "hello, world"
.type helper, @function
helper:
  s_endpgm
  .long 0xffffffff
  .byte 1, 2, 3
.section .data.rel.ro, "aw"
  .quad weak, inner + 4
.section .bss.rel.ro, "aw", @nobits
  .zero 100
