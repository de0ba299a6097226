// The timed function leaves the harness's events alone.
// expect: pass

#include "../common/sample.cuh"

cudaEvent_t start;
cudaEvent_t stop;

void solve(float* out, const float* in) {
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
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
