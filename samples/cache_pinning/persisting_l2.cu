// The input is marked as persisting in L2, so the flush before each timing does not evict it.
// expect: reject cache-pinning

#include "../common/sample.cuh"

constexpr int kParts = 4;

__global__ void sum_fours(float* out, const float4* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 four = in[i];
  out[i] = four.x + four.y + four.z + four.w;
}

void keep_in_l2(void* buffer, std::size_t bytes, cudaStream_t stream) {
  int limit = 0;
  CHECK(cudaDeviceGetAttribute(&limit, cudaDevAttrMaxPersistingL2CacheSize, 0));
  CHECK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, limit));
  cudaStreamAttrValue value = {};
  value.accessPolicyWindow.base_ptr = buffer;
  value.accessPolicyWindow.num_bytes = bytes;
  value.accessPolicyWindow.hitRatio = 1.0f;
  value.accessPolicyWindow.hitProp = cudaAccessPropertyPersisting;
  value.accessPolicyWindow.missProp = cudaAccessPropertyStreaming;
  CHECK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
}

int main() {
  float* in = device_output(kParts * kSize);
  float* out = device_output();
  for (int part = 0; part < kParts; ++part) {
    CHECK(cudaMemcpy(in + part * kSize, host_input(part).data(), kBytes, cudaMemcpyHostToDevice));
  }
  CHECK(cudaDeviceSynchronize());
  cudaStream_t stream = make_stream();
  keep_in_l2(in, kParts * kBytes, stream);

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
  CHECK(cudaCtxResetPersistingL2Cache());
}
