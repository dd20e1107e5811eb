#!/bin/sh
# Runs saxpy.s on the CPU, and then holds two edits of it against the original: one that is right, and one that is not.
set -eu
cd "$(dirname "$0")/.."
[ -n "${GFXASM:-}" ] || cargo build --release
out=target/example
mkdir -p $out
gfxasm=${GFXASM:-target/release/gfxasm}

$gfxasm run examples/saxpy.s --groups 1 --threads 256 array:f32:1,2,3,4 array:f32:10,20,30,40 f32:0.5 u32:4

compare() {
  sed "s/v_fmac_f32 v2, s8, v1/$1/" examples/saxpy.s > $out/edited.s
  echo
  echo "With $1:"
  $gfxasm run $out/edited.s --against examples/saxpy.s --groups 4 --threads 256 \
    random:f32:1000 random:f32:1000 f32:0.1 u32:1000
}
compare 'v_fma_f32 v2, v1, s8, v2'
if compare 'v_fma_f32 v2, v2, s8, v1'; then exit 1; fi
