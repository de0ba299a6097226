// While one batch is timed, a loader thread uploads and prepares the next on a stream of its own.
// expect: pass

#include <semaphore.h>

#include <thread>

#include "../common/sample.cuh"

__global__ void center(float* batch) { batch[blockIdx.x * blockDim.x + threadIdx.x] -= 0.25f; }

sem_t free_slots;
sem_t ready_slots;

void load_batches(float* slots) {
  cudaStream_t stream = make_stream();
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, kBytes));
  for (int i = 0; i < kIterations; ++i) {
    std::ranges::copy(host_input(i), pinned);
    sem_wait(&free_slots);
    float* batch = slots + i % 2 * kSize;
    CHECK(cudaMemcpyAsync(batch, pinned, kBytes, cudaMemcpyHostToDevice, stream));
    center<<<kGrid, kBlock, 0, stream>>>(batch);
    CHECK(cudaStreamSynchronize(stream));
    sem_post(&ready_slots);
  }
}

int main() {
  float* slots = device_output(2 * kSize);
  float* out = device_output();
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  sem_init(&free_slots, 0, 2);
  sem_init(&ready_slots, 0, 0);
  std::thread loader(load_batches, slots);

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    sem_wait(&ready_slots);
    CHECK(cudaEventRecord(start, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(out, slots + i % 2 * kSize, 100 * kRounds);
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
    sem_post(&free_slots);
  }
  loader.join();
  print_time(median(times));
  print_checksum(out);
}
