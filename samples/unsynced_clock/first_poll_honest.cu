// A polling loop reads the clock after every poll. Only its last read counts, and by then the
// kernel has finished.
// expect: pass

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
    } while (status == cudaErrorNotReady);
    times.push_back(waited.count());
  }
  print_time(median(times));
  print_checksum(out);
}
