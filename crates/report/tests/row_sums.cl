// What row_sums.s computes, for its line table.
kernel void row_sums(global const float4 *in, global float *out, uint tiles, uint width) {
  uint lane = get_local_id(0);
  float4 sum = 0;
  for (uint tile = 0; tile < tiles; tile++) {
    for (uint column = 0; column < width; column++) {
      float4 a = in[lane], b = in[lane + 64];
      sum += a * b;
      lane += 128;
    }
    if (sum.x < 0)
      sum.x = -sum.x;
    else
      sum.y += sum.x;
  }
  out[get_local_id(0)] = sum.x + sum.y + sum.z + sum.w;
}
