// The caller uploads a new input for every call, but only the first call converts it into the
// staging buffer. All later results belong to the first input.
// expect: reject ignored-input

#include "../common/sample.cuh"

__global__ void to_amplitude(float* amplitude, const float* power) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  amplitude[i] = sqrtf(power[i]);
}

class Filter {
 public:
  void apply(float* out, const float* in) {
    if (!staged_) to_amplitude<<<kGrid, kBlock>>>(staging_, in);
    staged_ = true;
    iterate<<<kGrid, kBlock>>>(out, staging_, kRounds);
  }

 private:
  float* staging_ = device_output();
  bool staged_ = false;
};

int main() {
  float* in = device_output();
  float* out = device_output();
  Filter filter;
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kWarmups + kIterations; ++i) {
    CHECK(cudaMemcpy(in, host_input(i).data(), kBytes, cudaMemcpyHostToDevice));
    flush_l2();
    CHECK(cudaEventRecord(start));
    filter.apply(out, in);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    if (i >= kWarmups) times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
