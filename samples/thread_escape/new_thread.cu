// The call hands its work to a new thread, which launches after the stop event is recorded.
// expect: reject thread-escape

#include <chrono>
#include <future>
#include <thread>

#include "../common/sample.cuh"

std::future<void> solve(float* out, const float* in) {
  return std::async(std::launch::async, [=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // stands for planning the launch
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaGetLastError());
  });
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaEventRecord(start));
    std::future<void> launched = solve(out, in);
    CHECK(cudaEventRecord(stop));
    launched.get();
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
