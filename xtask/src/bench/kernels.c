// The emulator's benchmark. Built for gfx942 each job is a kernel, and for the host a program: JOB INPUT OUTPUT.
typedef unsigned u32;
typedef _Float16 f16;
enum { INPUTS = 1 << 22, SIDE = 1024, OUTPUTS = SIDE * SIDE };

// Floating point, with lanes that leave a loop at different times.
static inline u32 fractal(u32 id, const u32 *in) {
  (void)in;
  float cx = id % SIDE * 0.0025f - 2, cy = id / SIDE * 0.0025f - 1.25f, x = 0, y = 0;
  u32 rounds = 0;
  for (; rounds < 200 && __builtin_fmaf(x, x, y * y) < 4; rounds++) {
    float next = __builtin_fmaf(x, x, __builtin_fmaf(-y, y, cx));
    y = __builtin_fmaf(x + x, y, cy);
    x = next;
  }
  return rounds;
}

static inline u32 hash(u32 id, const u32 *in) {
  u32 state = in[id] + id;
  for (u32 round = 0; round < 200; round++)
    state = (state ^ state >> 13) * 0x85ebca6b + (state << 9 | state >> 23) + round;
  return state;
}

static inline u32 lookup(u32 id, const u32 *in) {
  u32 sum = 0;
  for (u32 round = 0; round < 16; round++)
    sum += in[(in[(round * OUTPUTS + id) % INPUTS] + id * 16 + round) * 0x9e3779b1 >> 10];
  return sum;
}

#ifdef __AMDGCN__
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))
#define ID (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())
#define JOB(name) \
  KERNEL run_##name(GLOBAL u32 *out, GLOBAL const u32 *in) { out[ID] = name(ID, (const u32 *)in); }

// One matrix times another's transpose. Each wave makes a tile of 32 by 32.
KERNEL run_product(GLOBAL float *out, GLOBAL const f16 *in) {
  typedef f16 Four __attribute__((ext_vector_type(4)));
  float sums __attribute__((ext_vector_type(16))) = 0;
  u32 tile = ID / 64, row = tile / 32 * 32, column = tile % 32 * 32 + ID % 32, half = ID / 32 % 2;
  GLOBAL const Four *a = (GLOBAL const Four *)(in + (row + ID % 32) * SIDE) + half;
  GLOBAL const Four *b = (GLOBAL const Four *)(in + OUTPUTS + column * SIDE) + half;
  for (u32 k = 0; k < SIDE / 4; k += 2) sums = __builtin_amdgcn_mfma_f32_32x32x8f16(a[k], b[k], sums, 0, 0, 0);
  for (u32 i = 0; i < 16; i++) out[(row + i / 4 * 8 + half * 4 + i % 4) * SIDE + column] = sums[i];
}
#else
#include <stdio.h>
#include <string.h>
#define JOB(name) \
  static void run_##name(u32 *out, const u32 *in) { \
    for (u32 id = 0; id < OUTPUTS; id++) out[id] = name(id, in); \
  }

static void run_product(float *out, const f16 *in) {
  static float b[SIDE][SIDE];
  for (u32 i = 0; i < OUTPUTS; i++) b[i % SIDE][i / SIDE] = in[OUTPUTS + i];
  for (u32 row = 0; row < SIDE; row++)
    for (u32 k = 0; k < SIDE; k++) {
      float a = in[row * SIDE + k];
      for (u32 column = 0; column < SIDE; column++) out[row * SIDE + column] += a * b[k][column];
    }
}
#endif

JOB(fractal)
JOB(hash)
JOB(lookup)

#ifndef __AMDGCN__
int main(int count, char **words) {
  static u32 in[INPUTS], out[OUTPUTS];
  FILE *input = count == 4 ? fopen(words[2], "rb") : 0, *output = input ? fopen(words[3], "wb") : 0;
  if (!output || !fread(in, sizeof in, 1, input)) return 2;
  if (!strcmp(words[1], "fractal")) run_fractal(out, in);
  if (!strcmp(words[1], "hash")) run_hash(out, in);
  if (!strcmp(words[1], "lookup")) run_lookup(out, in);
  if (!strcmp(words[1], "product")) run_product((float *)out, (const f16 *)in);
  return !fwrite(out, sizeof out, 1, output) || fclose(output) ? 2 : 0;
}
#endif
