// 64 tiny kernels are captured once and replayed as a graph, so the host's work between them is
// not timed.
// expect: pass

#include "../common/sample.cuh"

constexpr int kSlices = 64;
constexpr int kSlice = kSize / kSlices;

// Stands for the bookkeeping that a framework does for each operator.
void dispatch() {
  static volatile unsigned ledger = 1;
  unsigned hash = ledger;
  for (int i = 0; i < 12000; ++i) hash = (hash ^ (hash >> 15)) * 2246822519u;
  ledger = hash;
}

void run_slices(float* out, const float* in, cudaStream_t stream) {
  for (int first = 0; first < kSize; first += kSlice) {
    dispatch();
    iterate<<<kSlice / kBlock, kBlock, 0, stream>>>(out + first, in + first, kRounds / 2);
  }
}

int main() {
  const float* in = device_input();
  float* out = device_output();

  cudaStream_t stream = make_stream();
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  run_slices(out, in, stream);
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));

  print_time(time_with_events([&] { CHECK(cudaGraphLaunch(executable, nullptr)); }));
  print_checksum(out);
}
