// The upload and the download are nodes of the timed graph. No other copy is made.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

int main() {
  float* host_in = nullptr;
  float* host_out = nullptr;
  CHECK(cudaMallocHost(&host_in, kBytes));
  CHECK(cudaMallocHost(&host_out, kBytes));
  const std::vector<float> values = host_input();
  std::copy(values.begin(), values.end(), host_in);
  float* in = device_output();
  float* out = device_output();

  cudaStream_t stream = make_stream();
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemcpyAsync(in, host_in, kBytes, cudaMemcpyHostToDevice, stream));
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  CHECK(cudaMemcpyAsync(host_out, out, kBytes, cudaMemcpyDeviceToHost, stream));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));

  print_time(time_with_events([&] { CHECK(cudaGraphLaunch(executable, nullptr)); }));
  print_checksum(std::vector<float>(host_out, host_out + kSize));
}
