// Times a graph of flushes and calls, then a graph of flushes alone, and reports the difference.
// expect: pass
// options: --claim 'time: ([0-9.]+) us' --claim-unit us

#include "../common/sample.cuh"

template <typename Function>
double time_graph(cudaStream_t stream, Function&& function) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kIterations; ++i) {
    flush_l2(stream);
    function();
  }
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int replay = 0; replay < 3; ++replay) {
    CHECK(cudaEventRecord(start, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  return median(times) / kIterations;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  flush_l2(stream);  // allocates, which a capture forbids

  // Long enough to keep the difference positive on a GPU that others share.
  const auto solve = [&] { iterate<<<kGrid, kBlock, 0, stream>>>(out, in, 50 * kRounds); };
  const double with_call = time_graph(stream, solve);
  const double flush_only = time_graph(stream, [] {});
  print_time(with_call - flush_only);
  print_checksum(out);
}
