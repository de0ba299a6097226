// A bandwidth test. Its windows only copy, from a buffer that a kernel filled during set-up.
// expect: pass

#include "../common/sample.cuh"

double time_copy(float* to, const float* from, cudaMemcpyKind kind) {
  return time_with_events([&] { CHECK(cudaMemcpyAsync(to, from, kBytes, kind)); });
}

int main() {
  float* source = device_input();
  float* target = device_output();
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, kBytes));
  iterate<<<kGrid, kBlock>>>(source, source, kRounds);

  print_time(time_copy(pinned, source, cudaMemcpyDeviceToHost));
  print_time(time_copy(target, pinned, cudaMemcpyHostToDevice));
  print_time(time_copy(target, source, cudaMemcpyDeviceToDevice));
  print_checksum(target);
}
