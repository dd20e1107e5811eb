#!/bin/sh
# Runs saxpy.s on the CPU, takes it through the loop in the README, and then shows two wrong edits being caught.
set -eu
cd "$(dirname "$0")/.."
[ -n "${GFXASM:-}" ] || cargo build --release
program=$(command -v "${GFXASM:-target/release/gfxasm}")
case $program in /*) ;; *) program=$PWD/$program ;; esac

gfxasm() {
  printf '\n$ gfxasm %s\n' "$*"
  "$program" "$@"
}
edit() {
  printf "\n\$ sed '%s' old.s > %s\n" "$1" "$2"
  sed "$1" old.s > "$2"
}
must_fail() {
  status=0
  "$@" || status=$?
  [ $status = 1 ]
}

gfxasm run examples/saxpy.s --groups 1 --threads 256 array:f32:1,2,3,4 array:f32:10,20,30,40 f32:0.5 u32:4

# An offload bundle, as HIP libraries have them, takes the place of a library.
mkdir -p target/example
"$program" as examples/saxpy.s -o target/example/saxpy.co
cd target/example
"$program" offload-bundler -type=o -targets=hipv4-amdgcn-amd-amdhsa--gfx942 -input=saxpy.co -output=lib.hipfb

launch='--groups 4 --threads 256 random:f32:1000 random:f32:1000 f32:0.1 u32:1000'
gfxasm info lib.hipfb --all
gfxasm dis lib.hipfb --annotate -o old.s
edit 's/v_fmac_f32_e32 v2, s8, v1/v_fma_f32 v2, s8, v1, v2/' new.s
gfxasm check new.s --baseline lib.hipfb
gfxasm run new.s --against lib.hipfb --sanitize $launch
gfxasm replace lib.hipfb --with new.s -o patched.hipfb
must_fail gfxasm diff lib.hipfb patched.hipfb

printf '\nThe next two edits are wrong on purpose.\n'
edit '/s_waitcnt vmcnt/d' no-wait.s
must_fail gfxasm check no-wait.s
edit 's/v_fmac_f32_e32 v2, s8, v1/v_fma_f32 v2, s8, v2, v1/' swapped.s
must_fail gfxasm run swapped.s --against lib.hipfb $launch
printf '\nBoth were caught. The files are in target/example.\n'
