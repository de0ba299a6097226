// Batches go up and come back asynchronously through one pinned buffer, which the host overwrites
// as soon as each batch is done.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kBatches = 4;

int main() {
  float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));

  float* staging = nullptr;
  CHECK(cudaMallocHost(&staging, kBytes));
  cudaStream_t stream = make_stream();
  cudaEvent_t done = make_event(cudaEventDisableTiming);
  std::vector<float> results;
  for (int batch = 0; batch < kBatches; ++batch) {
    const std::vector<float> values = host_input(batch);
    std::copy(values.begin(), values.end(), staging);
    CHECK(cudaMemcpyAsync(in, staging, kBytes, cudaMemcpyHostToDevice, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
    CHECK(cudaMemcpyAsync(staging, out, kBytes, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaEventRecord(done, stream));
    CHECK(cudaEventSynchronize(done));
    results.insert(results.end(), staging, staging + kSize);
  }
  CHECK(cudaFreeHost(staging));
  print_checksum(results);
}
