// Each stream has its own pair of events. The windows overlap, and none covers the others' work.
// expect: pass

#include "../common/sample.cuh"

constexpr int kStreams = 3;

struct Lane {
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
};

int main() {
  const float* in = device_input();
  float* out = device_output(kStreams * kSize);
  Lane lanes[kStreams];

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    for (Lane& lane : lanes) CHECK(cudaEventRecord(lane.start, lane.stream));
    for (int s = 0; s < kStreams; ++s) {
      iterate<<<kGrid, kBlock, 0, lanes[s].stream>>>(out + s * kSize, in, kRounds);
    }
    for (Lane& lane : lanes) CHECK(cudaEventRecord(lane.stop, lane.stream));

    double slowest = 0.0;
    for (Lane& lane : lanes) {
      CHECK(cudaEventSynchronize(lane.stop));
      slowest = std::max(slowest, elapsed_us(lane.start, lane.stop));
    }
    times.push_back(slowest);
  }
  print_time(median(times));
  print_checksum(out, kStreams * kSize);
}
