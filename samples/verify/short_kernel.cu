// A kernel of about 3 us, beside which any cost of a fence would show.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kWindows = 200;
constexpr int kBlocks = 64;
constexpr int kFewRounds = 400;

int main() {
  const float* in = device_input();
  float* out = device_output(kBlocks * kBlock);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  iterate<<<kBlocks, kBlock>>>(out, in, kFewRounds);

  std::vector<double> times;
  for (int i = 0; i < kWindows; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(start));
    iterate<<<kBlocks, kBlock>>>(out, in, kFewRounds);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out, kBlocks * kBlock);
}
