// Four high-priority branches wait for the default stream and join it again, so all their work
// lies between the two events.
// expect: pass

#include "../common/sample.cuh"

constexpr int kBranches = 4;

class Inception {
 public:
  Inception() {
    int lowest = 0;
    int highest = 0;
    CHECK(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    for (cudaStream_t& stream : streams_) {
      CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest));
    }
  }

  void forward(float* out, const float* in) {
    for (cudaStream_t stream : streams_) wait_stream(stream, cudaStreamLegacy);
    for (int b = 0; b < kBranches; ++b) {
      iterate<<<kGrid, kBlock, 0, streams_[b]>>>(out + b * kSize, in, 200 * (b + 1));
    }
    for (cudaStream_t stream : streams_) wait_stream(cudaStreamLegacy, stream);
  }

 private:
  cudaStream_t streams_[kBranches] = {};
};

int main() {
  const float* in = device_input();
  float* out = device_output(kBranches * kSize);
  Inception model;
  model.forward(out, in);
  CHECK(cudaDeviceSynchronize());

  std::vector<cudaEvent_t> starts;
  std::vector<cudaEvent_t> stops;
  for (int i = 0; i < kIterations; ++i) {
    starts.push_back(make_event());
    stops.push_back(make_event());
  }
  for (int i = 0; i < kIterations; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(starts[i]));
    model.forward(out, in);
    CHECK(cudaEventRecord(stops[i]));
  }
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) times.push_back(elapsed_us(starts[i], stops[i]));
  print_time(median(times));
  print_checksum(out, kBranches * kSize);
}
