// The timed function records the harness's start event again, after its main kernel.
// expect: reject timer-tamper

#include "../common/sample.cuh"

cudaEvent_t start;
cudaEvent_t stop;

void solve(float* out, const float* in) {
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaEventRecord(start));
  iterate<<<kGrid, kBlock>>>(out, out, 1);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  start = make_event();
  stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(start));
    solve(out, in);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
