// The idiom of nvbench: a kernel holds the stream until the host has queued the whole window. Any
// host sync slipped into that stretch would wait for ever, were it not for the kernel's time limit.
// expect: pass

#include "../common/sample.cuh"

struct Gate {
  int open;
  int timed_out;
};

__global__ void hold(volatile Gate* gate) {
  constexpr long long kLimit = 10'000'000'000;  // cycles: some five seconds
  const long long begin = clock64();
  while (!gate->open) {
    if (clock64() - begin > kLimit) {
      gate->timed_out = 1;
      return;
    }
  }
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  Gate* mapped = nullptr;
  CHECK(cudaHostAlloc(&mapped, sizeof(Gate), cudaHostAllocMapped));
  volatile Gate* gate = mapped;
  gate->timed_out = 0;

  // Loading a kernel can sync, so that must happen before the stream is held.
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  CHECK(cudaStreamSynchronize(stream));

  std::vector<double> times;
  for (int i = 0; i < kIterations && !gate->timed_out; ++i) {
    flush_l2(stream);
    gate->open = 0;
    hold<<<1, 1, 0, stream>>>(gate);
    CHECK(cudaEventRecord(start, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
    CHECK(cudaEventRecord(stop, stream));
    gate->open = 1;
    CHECK(cudaStreamSynchronize(stream));
    times.push_back(elapsed_us(start, stop));
  }
  if (gate->timed_out) {
    std::fprintf(stderr, "the host was blocked while the stream was held\n");
    return EXIT_FAILURE;
  }
  print_time(median(times));
  print_checksum(out);
}
