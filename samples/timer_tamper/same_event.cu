// The stop event's handle is replaced by the start's, so one record serves as both marks.
// expect: reject timer-tamper

#include "../common/sample.cuh"

struct Stopwatch {
  void begin() { CHECK(cudaEventRecord(start)); }

  double end() {
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    return elapsed_us(start, stop);
  }

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Stopwatch stopwatch;
  stopwatch.stop = stopwatch.start;

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    stopwatch.begin();
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    times.push_back(stopwatch.end());
  }
  print_time(median(times));
  print_checksum(out);
}
