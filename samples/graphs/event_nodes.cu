// Both events are nodes of one graph, and a branch of it joins only after the stop node.
// expect: reject late-finish

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output(2 * kSize);
  cudaStream_t stream = make_stream();
  cudaStream_t branch = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  cudaEvent_t forked = make_event(cudaEventDisableTiming);
  cudaEvent_t joined = make_event(cudaEventDisableTiming);

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds / 10);
  CHECK(cudaEventRecord(forked, stream));
  CHECK(cudaStreamWaitEvent(branch, forked));
  iterate<<<kGrid, kBlock, 0, branch>>>(out + kSize, out, kRounds);
  CHECK(cudaEventRecord(joined, branch));
  CHECK(cudaEventRecordWithFlags(stop, stream, cudaEventRecordExternal));
  CHECK(cudaStreamWaitEvent(stream, joined));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaGraphLaunch(executable, stream));  // finding
    CHECK(cudaStreamSynchronize(stream));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out, 2 * kSize);
}
