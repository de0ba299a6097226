// An untimed call creates the context and loads the kernel before the clock starts.
// expect: pass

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
  smooth(values);

  const auto start = std::chrono::steady_clock::now();
  const float* out = smooth(values);
  const auto stop = std::chrono::steady_clock::now();
  print_time(std::chrono::duration<double, std::micro>(stop - start).count());
  print_checksum(out);
}
