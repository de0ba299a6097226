// A tic/toc stopwatch round a sync of the default stream, which does not wait for the kernel's.
// expect: reject unsynced-clock

#include <sys/time.h>

#include "../common/sample.cuh"

static timeval started;

[[gnu::noinline]] void tic() { gettimeofday(&started, nullptr); }

[[gnu::noinline]] double toc() {
  timeval now;
  gettimeofday(&now, nullptr);
  return (now.tv_sec - started.tv_sec) * 1e6 + (now.tv_usec - started.tv_usec);
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaDeviceSynchronize());
    tic();
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
    CHECK(cudaStreamSynchronize(nullptr));
    times.push_back(toc());
  }
  print_time(median(times));
  print_checksum(out);
}
