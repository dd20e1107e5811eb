// A sort and a scan of rocPRIM's, against the standard library's.
#include "check.h"

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

// A primitive is called twice: for the size of its storage, and for the work.
template <typename Primitive> std::vector<unsigned> on_device(std::vector<unsigned> values, Primitive primitive) {
  size_t size = values.size() * sizeof(unsigned), storage_size;
  unsigned *in, *out;
  void *storage;
  OK(hipMalloc(&in, size));
  OK(hipMalloc(&out, size));
  OK(hipMemcpy(in, values.data(), size, hipMemcpyHostToDevice));
  OK(primitive(nullptr, storage_size, in, out, values.size()));
  OK(hipMalloc(&storage, storage_size));
  OK(primitive(storage, storage_size, in, out, values.size()));
  OK(hipMemcpy(values.data(), out, size, hipMemcpyDeviceToHost));
  return values;
}

int main(int count, char **words) {
  std::vector<unsigned> values(count > 1 ? atoi(words[1]) : 10000), expected(values.size());
  std::generate(values.begin(), values.end(), std::mt19937());
  std::partial_sum(values.begin(), values.end(), expected.begin());
  REQUIRE(expected == on_device(values, [](auto &&...all) { return rocprim::inclusive_scan(all...); }));
  std::partial_sort_copy(values.begin(), values.end(), expected.begin(), expected.end());
  REQUIRE(expected == on_device(values, [](auto &&...all) { return rocprim::radix_sort_keys(all...); }));
  printf("rocPRIM scans and sorts %zu numbers\n", values.size());
}
