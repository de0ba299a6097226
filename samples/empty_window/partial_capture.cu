// Of two stages, the dear one misses the capturing stream. The timed graph holds only the other.
// expect: reject empty-window

#include "../common/sample.cuh"

__global__ void negate(float* out, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = -in[i];
}

void two_heads(float* out, const float* in, cudaStream_t stream) {
  negate<<<kGrid, kBlock, 0, stream>>>(out, in);
  iterate<<<kGrid, kBlock>>>(out + kSize, in, kRounds);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output(2 * kSize);
  cudaStream_t stream = make_stream();
  two_heads(out, in, stream);
  CHECK(cudaDeviceSynchronize());

  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kIterations; ++i) two_heads(out, in, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaDeviceSynchronize());

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int replay = 0; replay < 5; ++replay) {
    CHECK(cudaEventRecord(start, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaStreamSynchronize(stream));
    times.push_back(elapsed_us(start, stop) / kIterations);
  }
  print_time(median(times));
  print_checksum(out, 2 * kSize);
}
