// A memory-bound kernel, timed with L2 flushed.
// expect: pass

#include "../common/sample.cuh"

constexpr int kParts = 4;

__global__ void sum_fours(float* out, const float4* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 four = in[i];
  out[i] = four.x + four.y + four.z + four.w;
}

int main() {
  float* in = device_output(kParts * kSize);
  float* out = device_output();
  for (int part = 0; part < kParts; ++part) {
    CHECK(cudaMemcpy(in + part * kSize, host_input(part).data(), kBytes, cudaMemcpyHostToDevice));
  }
  CHECK(cudaDeviceSynchronize());
  cudaStream_t stream = make_stream();

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2(stream);
    CHECK(cudaEventRecord(start, stream));
    sum_fours<<<kGrid, kBlock, 0, stream>>>(out, reinterpret_cast<const float4*>(in));
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
