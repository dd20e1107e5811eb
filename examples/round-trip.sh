#!/bin/sh
# Assembles saxpy.s, turns the code object back into source, and shows that this source gives the same bytes.
set -eu
cd "$(dirname "$0")/.."
cargo build --release
out=target/example
mkdir -p $out
gfxasm=target/release/gfxasm

$gfxasm as examples/saxpy.s -o $out/saxpy.co
$gfxasm dis $out/saxpy.co -o $out/saxpy.s
$gfxasm as $out/saxpy.s -o $out/again.co
cat $out/saxpy.s
cmp $out/saxpy.co $out/again.co
echo "$out/saxpy.s assembles to the same bytes"
