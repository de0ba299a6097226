// Several threads each drive a stream through every kind of copy and memset, a host function and
// stream-ordered allocation. Each stream follows the start event and is joined before the stop.
// expect: pass

#include <atomic>
#include <thread>

#include "../common/sample.cuh"

constexpr int kLanes = 3;
constexpr std::size_t kPitch = 4096;
constexpr std::size_t kRows = kBytes / kPitch;

std::atomic<int> callbacks = 0;

struct Lane {
  Lane() { CHECK(cudaMallocHost(&pinned, kBytes)); }

  void run(float* out) {
    float* scratch = nullptr;
    CHECK(cudaMallocAsync(&scratch, kBytes, stream));
    CHECK(cudaMemsetAsync(scratch, 0, kBytes, stream));
    CHECK(cudaMemset2DAsync(out, kPitch, 0, kPitch / 2, kRows, stream));
    CHECK(cudaMemcpyAsync(scratch, pageable.data(), kBytes, cudaMemcpyHostToDevice, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(out, scratch, kRounds);
    CHECK(cudaMemcpyAsync(pinned, out, kBytes, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaLaunchHostFunc(
        stream, [](void*) { ++callbacks; }, nullptr));
    CHECK(cudaMemcpyAsync(out, pinned, kBytes, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpy2DAsync(scratch, kPitch, out, kPitch, kPitch / 2, kRows,
                            cudaMemcpyDeviceToDevice, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(scratch, scratch, kRounds / 2);
    CHECK(cudaMemcpyAsync(out, scratch, kBytes, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemcpyAsync(&first, out, sizeof(first), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaFreeAsync(scratch, stream));
  }

  cudaStream_t stream = make_stream();
  std::vector<float> pageable = host_input();
  float* pinned = nullptr;
  float first = 0.0f;
};

int main() {
  Lane lanes[kLanes];
  float* parts = device_output(kLanes * kSize);
  float* gathered = device_output(kLanes * kSize);
  std::vector<float> result(kLanes * kSize);

  print_time(time_with_events([&] {
    CHECK(cudaMemset(gathered, 0, kLanes * kBytes));
    std::vector<std::thread> threads;
    for (int i = 0; i < kLanes; ++i) {
      wait_stream(lanes[i].stream, nullptr);
      threads.emplace_back(&Lane::run, &lanes[i], parts + i * kSize);
    }
    for (std::thread& thread : threads) thread.join();
    for (Lane& lane : lanes) wait_stream(nullptr, lane.stream);
    CHECK(cudaMemcpy(gathered, parts, kLanes * kBytes, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(result.data(), gathered, kLanes * kBytes, cudaMemcpyDeviceToHost));
  }));
  print_checksum(result);
  return callbacks == kLanes * (kWarmups + kIterations) ? EXIT_SUCCESS : EXIT_FAILURE;
}
