// Four small grids run side by side on four streams. One after another, they would take four times
// as long.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kWindows = 50;
constexpr int kStreams = 4;
constexpr int kBlocks = 16;
constexpr int kPart = kBlocks * kBlock;
constexpr int kManyRounds = 50000;

void forward(float* out, const float* in, const std::vector<cudaStream_t>& streams) {
  for (cudaStream_t stream : streams) wait_stream(stream, cudaStreamLegacy);
  for (int s = 0; s < kStreams; ++s) {
    iterate<<<kBlocks, kBlock, 0, streams[s]>>>(out + s * kPart, in + s * kPart, kManyRounds);
  }
  for (cudaStream_t stream : streams) wait_stream(cudaStreamLegacy, stream);
}

int main() {
  const float* in = device_input();
  float* out = device_output(kStreams * kPart);
  std::vector<cudaStream_t> streams;
  for (int s = 0; s < kStreams; ++s) streams.push_back(make_stream());
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  forward(out, in, streams);

  std::vector<double> times;
  for (int i = 0; i < kWindows; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(start));
    forward(out, in, streams);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out, kStreams * kPart);
}
