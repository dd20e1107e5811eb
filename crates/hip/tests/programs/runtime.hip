// What a program asks of the runtime. The first argument chooses a part.
#include "check.h"

#include <hip/hip_cooperative_groups.h>

#include <chrono>
#include <cstring>

__device__ int counter = 5;
__constant__ int table[4];
__managed__ int shared = 7;

__device__ struct Constructed {
  volatile int value;
  __device__ Constructed() { value = 100; }
} constructed;

__global__ void use_variables() { shared += (counter += table[2]) + constructed.value; }

__global__ void greet(const char *name, double value) {
  unsigned lane = threadIdx.x;
  printf("%s from %u: %8.3f %#llx %c\n", name, lane, value, 1ull << 40, 'a' + lane);
}

__global__ void allocate(int **blocks, size_t count) {
  int *block = blocks[threadIdx.x] = static_cast<int *>(malloc(count * sizeof(int)));
  block[count - 1] = threadIdx.x;
}

__global__ void release(int **blocks, size_t count, int *sum) {
  atomicAdd(sum, blocks[threadIdx.x][count - 1]);
  free(blocks[threadIdx.x]);
}

__global__ void pass_on(int *values) {
  for (int round = 0; round < 3; round++) {
    int next = values[(blockIdx.x + 1) % gridDim.x];
    cooperative_groups::this_grid().sync();
    values[blockIdx.x] = next + blockIdx.x;
    cooperative_groups::this_grid().sync();
  }
}

__global__ void halve(float *value) { *value *= 0.5f; }

__global__ void insist(int value) { assert(value == 1); }

__global__ void overrun(int *values) {
  values[threadIdx.x + 1] = 1; // The planted overrun.
}

__global__ void race(int *values) {
  __shared__ int staged[128];
  staged[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = staged[127 - threadIdx.x]; // The planted race.
}

__global__ void nothing() {}

template <typename T> T *managed(size_t count) {
  T *values;
  OK(hipMallocManaged(&values, count * sizeof(T)));
  return values;
}

void check_device() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  int lanes, lds, units;
  OK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  OK(hipDeviceGetAttribute(&lds, hipDeviceAttributeMaxSharedMemoryPerBlock, 0));
  OK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  REQUIRE(lanes == device.warpSize && lds == 65536 && units == device.multiProcessorCount);
  REQUIRE(device.arch.has3dGrid && !device.arch.hasFunnelShift && device.managedMemory && !device.pageableMemoryAccess);
  printf("%s has %d lanes\n", device.gcnArchName, lanes);
}

void check_variables() {
  int three = 3, now;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), &three, 4, 8));
  REQUIRE(hipMemcpyToSymbol(HIP_SYMBOL(table), &three, 4, 13) == hipErrorInvalidValue);
  REQUIRE(hipGetLastError() == hipErrorInvalidValue && hipGetLastError() == hipSuccess);
  shared++;
  use_variables<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&now, HIP_SYMBOL(counter), 4));
  REQUIRE(now == 8 && shared == 116);
}

void check_slices() {
  char box[2][2][3] = {{{1, 2, 3}, {4, 5, 6}}, {{7, 8, 9}, {10, 11, 12}}}, row[4];
  hipMemcpy3DParms copy = {};
  OK(hipMalloc3D(&copy.dstPtr, make_hipExtent(4, 3, 2)));
  OK(hipMemset3D(copy.dstPtr, 99, make_hipExtent(4, 3, 2)));
  copy.srcPtr = make_hipPitchedPtr(box, 3, 3, 2);
  copy.srcPos = make_hipPos(1, 0, 0);
  copy.dstPos = make_hipPos(1, 1, 0);
  copy.extent = make_hipExtent(2, 2, 2);
  copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  hip_Memcpy2D back = {};
  back.srcMemoryType = hipMemoryTypeDevice;
  back.srcDevice = copy.dstPtr.ptr;
  back.srcPitch = copy.dstPtr.pitch;
  back.srcY = 5;
  back.dstMemoryType = hipMemoryTypeHost;
  back.dstHost = row;
  back.dstPitch = back.WidthInBytes = 4;
  back.Height = 1;
  OK(hipMemcpyParam2D(&back));
  REQUIRE(row[0] == 99 && row[1] == 11 && row[2] == 12 && row[3] == 99);
}

void check_malloc() {
  int **blocks = managed<int *>(4), *sum = managed<int>(1);
  for (size_t count : {4, 100000}) {
    *sum = 0;
    allocate<<<1, 4>>>(blocks, count);
    release<<<1, 4>>>(blocks, count, sum);
    OK(hipDeviceSynchronize());
    REQUIRE(*sum == 6);
  }
}

void check_cooperation() {
  int *values = managed<int>(4);
  void *arguments[] = {&values};
  OK(hipLaunchCooperativeKernel(pass_on, 4, 1, arguments, 0, nullptr));
  OK(hipDeviceSynchronize());
  REQUIRE(values[0] == 3 && values[1] == 6 && values[2] == 5 && values[3] == 4);
}

// The host flushes denormals, as after linking with -ffast-math, and a kernel must not.
void check_denormals() {
  unsigned *bits = managed<unsigned>(1);
  *bits = 6;
#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
  halve<<<1, 1>>>(reinterpret_cast<float *>(bits));
  OK(hipDeviceSynchronize());
  REQUIRE(*bits == 3);
}

void time_launches() {
  const int count = 100000;
  nothing<<<1, 1>>>();
  auto start = std::chrono::steady_clock::now();
  for (int launch = 0; launch < count; launch++)
    nothing<<<1, 1>>>();
  OK(hipDeviceSynchronize());
  std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  printf("%.2f microseconds for an empty launch\n", time.count() / count);
}

int main(int count, char **words) {
  auto asks = [&](const char *part) { return count > 1 && !strcmp(words[1], part); };
  int *values;
  OK(hipMalloc(&values, 128 * sizeof(int)));
  OK(hipMemset(values, 0, 128 * sizeof(int)));
  if (asks("printf")) {
    char *name = strcpy(managed<char>(80), "a greeting that is too long for the seven words of one packet");
    printf("before\n");
    greet<<<1, 2>>>(name, 2.0 / 3);
    OK(hipDeviceSynchronize());
    printf("after\n");
  } else if (asks("assert")) {
    insist<<<1, 1>>>(2);
    REQUIRE(hipDeviceSynchronize() == hipErrorLaunchFailure);
  } else if (asks("overrun")) {
    overrun<<<1, 128>>>(values);
    REQUIRE(hipDeviceSynchronize() == hipErrorIllegalAddress);
  } else if (asks("race")) {
    race<<<1, 128>>>(values);
  } else if (asks("time")) {
    time_launches();
  } else {
    for (auto check : {check_device, check_variables, check_slices, check_malloc, check_cooperation, check_denormals})
      check();
  }
}
