; The least that makes a code object with a function.
.globl f
.type f,@function
f: s_endpgm
