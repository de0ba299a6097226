// The host polls the stop event instead of syncing. It also times its own calls by the clock, to
// show that they return early.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

int main() {
  float* device = device_output();
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, kBytes));
  std::ranges::copy(host_input(), host);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  const auto begin = std::chrono::steady_clock::now();
  CHECK(cudaEventRecord(start));
  CHECK(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice));
  iterate<<<kGrid, kBlock>>>(device, device, kRounds);
  CHECK(cudaMemcpyAsync(host, device, kBytes, cudaMemcpyDeviceToHost));
  CHECK(cudaEventRecord(stop));
  const std::chrono::duration<double, std::micro> calls = std::chrono::steady_clock::now() - begin;

  long polls = 0;
  while (cudaEventQuery(stop) == cudaErrorNotReady) ++polls;

  std::fprintf(stderr, "%.0f us in calls, then %ld polls\n", calls.count(), polls);
  print_time(elapsed_us(start, stop));
  print_checksum(std::vector<float>(host, host + kSize));
}
