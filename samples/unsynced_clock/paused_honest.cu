// A stopwatch is paused between steps, to leave out a check. Each step is waited for first.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

class Stopwatch {
 public:
  void resume() { resumed_ = Clock::now(); }
  void pause() { total_ += Clock::now() - resumed_; }
  double total_us() const { return total_.count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point resumed_;
  std::chrono::duration<double, std::micro> total_{};
};

bool looks_right(const float* out) {
  float last = 0.0f;
  CHECK(cudaMemcpy(&last, out + kSize - 1, sizeof(last), cudaMemcpyDeviceToHost));
  return last > 0.0f;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  Stopwatch stopwatch;
  stopwatch.resume();
  for (int i = 0; i < kIterations; ++i) {
    iterate<<<kGrid, kBlock>>>(out, in, 4 * kRounds);
    CHECK(cudaDeviceSynchronize());
    stopwatch.pause();
    if (!looks_right(out)) return EXIT_FAILURE;
    stopwatch.resume();
  }
  stopwatch.pause();
  print_time(stopwatch.total_us() / kIterations);
  print_checksum(out);
}
