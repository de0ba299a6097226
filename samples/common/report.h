// The samples' input data and output lines. Free of CUDA, so that driver-API samples can use it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int kSize = 1 << 20;
constexpr std::size_t kBytes = kSize * sizeof(float);
constexpr int kBlock = 256;
constexpr int kGrid = kSize / kBlock;
constexpr int kRounds = 2000;  // about 70 us on an H100: far above the cost of a launch
constexpr int kWarmups = 3;
constexpr int kIterations = 10;

inline std::vector<float> host_input(int seed = 0) {
  std::vector<float> values(kSize);
  for (int i = 0; i < kSize; ++i) values[i] = static_cast<float>((i + seed) % 251) / 251.0f;
  return values;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline void print_time(double us) { std::printf("time: %.3f us\n", us); }

inline void print_checksum(const std::vector<float>& values) {
  std::printf("checksum: %.6e\n", std::accumulate(values.begin(), values.end(), 0.0));
}
