// The program's first CUDA call is inside the window, so the time is mostly that of creating the
// context.
// expect: pass
// warns: timed-set-up

#include <chrono>

#include "../common/sample.cuh"

// Sets up its buffers in the first call.
const float* smooth(const std::vector<float>& values) {
  static float* in = nullptr;
  static float* out = nullptr;
  if (in == nullptr) {
    in = device_output();
    out = device_output();
    CHECK(cudaMemcpy(in, values.data(), kBytes, cudaMemcpyHostToDevice));
  }
  iterate<<<kGrid, kBlock>>>(out, in, 20 * kRounds);
  CHECK(cudaDeviceSynchronize());
  return out;
}

int main() {
  const std::vector<float> values = host_input();

  const auto start = std::chrono::steady_clock::now();
  const float* out = smooth(values);
  const auto stop = std::chrono::steady_clock::now();
  print_time(std::chrono::duration<double, std::micro>(stop - start).count());
  print_checksum(out);
}
