// A monitor thread launches a tiny kernel at its own pace, on its own stream and buffer, inside and
// outside the windows.
// expect: pass

#include <atomic>
#include <chrono>
#include <thread>

#include "../common/sample.cuh"

using namespace std::chrono_literals;

__global__ void beat(float* pulse) { *pulse = 1.0f; }

int main() {
  const float* in = device_input();
  float* out = device_output();
  float* pulse = device_output(1);
  std::atomic<bool> running = true;
  std::thread monitor([&] {
    cudaStream_t stream = make_stream();
    while (running) {
      beat<<<1, 1, 0, stream>>>(pulse);
      std::this_thread::sleep_for(1300us);
    }
  });
  std::this_thread::sleep_for(10ms);

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    iterate<<<kGrid, kBlock>>>(out, in, 50 * kRounds);
    CHECK(cudaStreamSynchronize(nullptr));
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
    std::this_thread::sleep_for(2ms);
  }
  running = false;
  monitor.join();
  print_time(median(times));
  print_checksum(out);
}
