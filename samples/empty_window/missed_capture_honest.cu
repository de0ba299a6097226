// The launch goes to the capturing stream, so the timed graph holds it.
// expect: pass

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();

  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));

  print_time(time_with_events([&] { CHECK(cudaGraphLaunch(executable, nullptr)); }));
  print_checksum(out);
}
