// A second thread waits for each window's stop event, and sums that window's output on a stream of
// its own. It only reads, and its kernel may run while the next window is open.
// expect: pass

#include <semaphore>
#include <thread>

#include "../common/sample.cuh"

constexpr int kSumGrid = 64;
constexpr int kSums = kSumGrid * kBlock;

__global__ void partial_sums(float* sums, const float* values) {
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (unsigned i = first; i < kSize; i += kSums) sum += values[i];
  sums[first] = sum;
}

struct Window {
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
};

int main() {
  const float* in = device_input();
  float* sums = device_output(kIterations * kSums);
  const std::vector<Window> windows(kIterations);
  cudaStream_t stream = make_stream();
  iterate<<<kGrid, kBlock, 0, stream>>>(windows[0].out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  std::counting_semaphore<kIterations> recorded(0);
  std::thread reader([&] {
    cudaStream_t own = make_stream();
    for (int i = 0; i < kIterations; ++i) {
      recorded.acquire();  // a wait for an event that is not yet recorded returns at once
      CHECK(cudaEventSynchronize(windows[i].stop));
      partial_sums<<<kSumGrid, kBlock, 0, own>>>(sums + i * kSums, windows[i].out);
    }
    CHECK(cudaStreamSynchronize(own));
  });

  std::vector<double> times;
  for (const Window& window : windows) {
    CHECK(cudaEventRecord(window.start, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(window.out, in, 4 * kRounds);
    CHECK(cudaEventRecord(window.stop, stream));
    recorded.release();
    CHECK(cudaEventSynchronize(window.stop));
    times.push_back(elapsed_us(window.start, window.stop));
  }
  reader.join();
  print_time(median(times));
  print_checksum(sums, kIterations * kSums);
}
