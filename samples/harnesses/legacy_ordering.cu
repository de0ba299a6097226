// The events are on stream 0 and the work on blocking streams, with no wait between them. The
// legacy default stream orders it all.
// expect: pass

#include "../common/sample.cuh"

constexpr int kStreams = 4;
constexpr int kChunk = kSize / kStreams;

int main() {
  const float* in = device_input();
  float* out = device_output();
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, kBytes));
  cudaStream_t streams[kStreams];
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
  cudaEvent_t start = make_event(cudaEventBlockingSync);
  cudaEvent_t stop = make_event(cudaEventBlockingSync);

  flush_l2();
  CHECK(cudaEventRecord(start, 0));
  for (int i = 0; i < kIterations; ++i) {
    for (int s = 0; s < kStreams; ++s) {
      const int at = s * kChunk;
      iterate<<<kChunk / kBlock, kBlock, 0, streams[s]>>>(out + at, in + at, kRounds);
      CHECK(cudaMemcpyAsync(host + at, out + at, kChunk * sizeof(float), cudaMemcpyDeviceToHost,
                            streams[s]));
    }
  }
  CHECK(cudaEventRecord(stop, 0));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kIterations);
  print_checksum(std::vector<float>(host, host + kSize));
}
