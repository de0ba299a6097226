// Each named range, and the clock interval inside it, ends after its kernel has.
// expect: pass
// options: --window 'nvtx:step*'

#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <string>

#include "../common/sample.cuh"

int main() {
  nvtxRangePushA("set-up");
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  nvtxRangePop();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaDeviceSynchronize());
    nvtxRangePushA(("step " + std::to_string(i)).c_str());
    const auto begin = std::chrono::steady_clock::now();
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now();
    nvtxRangePop();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
  }
  print_time(median(times));
  print_checksum(out);
}
