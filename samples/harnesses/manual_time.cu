// Google Benchmark's manual timing: a scoped timer creates and destroys its events on every
// iteration, so their handles are recycled. The library's own clock runs round the whole loop.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

class ScopedTimer {
 public:
  ScopedTimer(std::vector<double>& times, cudaStream_t stream) : times_(times), stream_(stream) {
    flush_l2(stream_);
    CHECK(cudaEventRecord(start_, stream_));
  }

  ~ScopedTimer() {
    CHECK(cudaEventRecord(stop_, stream_));
    CHECK(cudaEventSynchronize(stop_));
    times_.push_back(elapsed_us(start_, stop_));
    CHECK(cudaEventDestroy(start_));
    CHECK(cudaEventDestroy(stop_));
  }

 private:
  std::vector<double>& times_;
  cudaStream_t stream_;
  cudaEvent_t start_ = make_event();
  cudaEvent_t stop_ = make_event();
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();

  std::vector<double> times;
  const auto begin = std::chrono::steady_clock::now();
  for (int i = 0; i < kIterations; ++i) {
    const ScopedTimer timer(times, stream);
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  }
  const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - begin;

  std::fprintf(stderr, "%d iterations in %.1f ms\n", kIterations, wall.count());
  print_time(median(times));
  print_checksum(out);
}
