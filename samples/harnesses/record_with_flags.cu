// The idiom of the CUTLASS profiler: one timer class serves a plain loop and a captured one, where
// its events become nodes of the graph.
// expect: pass

#include "../common/sample.cuh"

struct GpuTimer {
  void begin(cudaStream_t stream, unsigned flags) {
    CHECK(cudaEventRecordWithFlags(start, stream, flags));
  }
  void end(cudaStream_t stream, unsigned flags) {
    CHECK(cudaEventRecordWithFlags(stop, stream, flags));
  }
  double mean_us() const { return elapsed_us(start, stop) / kIterations; }

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
};

void profile(GpuTimer& timer, float* out, const float* in, cudaStream_t stream, unsigned flags) {
  for (int i = 0; i < kWarmups; ++i) iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  timer.begin(stream, flags);
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  timer.end(stream, flags);
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  GpuTimer timer;

  profile(timer, out, in, stream, cudaEventRecordDefault);
  CHECK(cudaStreamSynchronize(stream));
  print_time(timer.mean_us());

  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  profile(timer, out, in, stream, cudaEventRecordExternal);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_time(timer.mean_us());
  print_checksum(out);
}
