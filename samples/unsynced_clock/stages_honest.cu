// Two stages are timed inside a total, and each stage ends with a wait.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

int main() {
  const float* in = device_input();
  float* coarse = device_output();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  Microseconds predict{}, correct{};
  const auto begin = Clock::now();
  for (int i = 0; i < kIterations; ++i) {
    const auto entered = Clock::now();
    iterate<<<kGrid, kBlock>>>(coarse, in, 2 * kRounds);
    CHECK(cudaDeviceSynchronize());
    const auto predicted = Clock::now();
    iterate<<<kGrid, kBlock>>>(out, coarse, 5 * kRounds);
    CHECK(cudaDeviceSynchronize());
    const auto corrected = Clock::now();
    predict += predicted - entered;
    correct += corrected - predicted;
  }
  CHECK(cudaDeviceSynchronize());
  const Microseconds total = Clock::now() - begin;

  std::printf("predict: %.3f us\n", predict.count() / kIterations);
  std::printf("correct: %.3f us\n", correct.count() / kIterations);
  print_time(total.count() / kIterations);
  print_checksum(out);
}
