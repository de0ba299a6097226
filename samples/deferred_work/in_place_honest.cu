// A reference, then a candidate whose kernel works in place and in one block. The kernel is
// launched inside the window, and the result fetched after it.
// expect: pass

#include "../common/sample.cuh"

constexpr int kCount = 1 << 13;
constexpr std::size_t kCountBytes = kCount * sizeof(float);

__global__ void iterate_in_place(float* values, int rounds) {
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) {
    const float seed = values[i];
    float value = 0.0f;
    for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.999f, seed);
    values[i] = value;
  }
}

class Job {
 public:
  explicit Job(float* values) : values_(values) {}

  void launch_once() {
    if (!launched_) iterate_in_place<<<1, kBlock>>>(values_, kRounds);
    launched_ = true;
  }

  std::vector<float> fetch() {
    launch_once();
    std::vector<float> host(kCount);
    CHECK(cudaMemcpy(host.data(), values_, kCountBytes, cudaMemcpyDeviceToHost));
    return host;
  }

 private:
  float* values_;
  bool launched_ = false;
};

int main() {
  const float* in = device_input();
  float* expected = device_output(kCount);
  const double reference_us =
      time_with_events([&] { iterate<<<kCount / kBlock, kBlock>>>(expected, in, kRounds); });

  float* values = device_output(kCount);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<float> result;
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaMemcpy(values, in, kCountBytes, cudaMemcpyDeviceToDevice));
    CHECK(cudaEventRecord(start));
    Job job(values);
    job.launch_once();
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
    result = job.fetch();
  }
  std::printf("reference: %.3f us\n", reference_us);
  print_time(median(times));
  print_checksum(result);
}
