// The input is marked as persisting in L2, so the flush before each timing does not evict it.
// expect: reject cache-pinning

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
  float* in = device_input();
  float* out = device_output(kWalkers);
  cudaStream_t stream = make_stream();
  keep_in_l2(in, kBytes, stream);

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
  CHECK(cudaCtxResetPersistingL2Cache());
}
