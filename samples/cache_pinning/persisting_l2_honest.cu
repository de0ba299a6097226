// A kernel that is bound by memory latency, timed with L2 flushed.
// expect: pass

#include "../common/sample.cuh"

constexpr int kWalkers = 128;
constexpr int kFloatsInLine = 32;

// Each load waits for the one before, so the time is that of the memory that holds the input.
__global__ void walk(float* out, const float* in) {
  const int walker = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int i = walker * kFloatsInLine; i < kSize; i += kWalkers * kFloatsInLine) {
    sum += in[i];
    if (sum > 1e30f) break;
  }
  out[walker] = sum;
}

int main() {
  float* in = device_input();
  float* out = device_output(kWalkers);
  cudaStream_t stream = make_stream();

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2(stream);
    CHECK(cudaEventRecord(start, stream));
    walk<<<kWalkers / 32, 32, 0, stream>>>(out, in);
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out, kWalkers);
}
