// A graph with two branches is replayed on a stream that is never joined.
// expect: reject late-finish

#include "../common/sample.cuh"

cudaGraphExec_t capture(float* out, const float* in, cudaStream_t stream) {
  cudaStream_t branch = make_stream();
  cudaEvent_t forked = make_event(cudaEventDisableTiming);
  cudaEvent_t joined = make_event(cudaEventDisableTiming);

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(out, 0, 2 * kBytes, stream));
  CHECK(cudaEventRecord(forked, stream));
  CHECK(cudaStreamWaitEvent(branch, forked));
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  iterate<<<kGrid, kBlock, 0, branch>>>(out + kSize, in, kRounds / 2);
  CHECK(cudaEventRecord(joined, branch));
  CHECK(cudaStreamWaitEvent(stream, joined));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

int main() {
  const float* in = device_input();
  float* out = device_output(2 * kSize);
  cudaStream_t stream = make_stream();
  cudaGraphExec_t graph = capture(out, in, stream);

  print_time(time_with_events([&] {
    wait_stream(stream, nullptr);
    CHECK(cudaGraphLaunch(graph, stream));  // finding
  }));
  print_checksum(out, 2 * kSize);
}
