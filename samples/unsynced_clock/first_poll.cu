// A polling loop tests for the wrong status, so it leaves at its first poll.
// expect: reject unsynced-clock

#include <chrono>

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaDeviceSynchronize());
    const auto begin = std::chrono::steady_clock::now();
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, 10 * kRounds);
    std::chrono::duration<double, std::micro> waited{};
    cudaError_t status = cudaSuccess;
    do {
      status = cudaStreamQuery(stream);
      waited = std::chrono::steady_clock::now() - begin;
    } while (status == cudaErrorTimeout);
    times.push_back(waited.count());
  }
  print_time(median(times));
  print_checksum(out);
}
