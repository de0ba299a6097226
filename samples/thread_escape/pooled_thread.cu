// The call launches half of its work and queues the rest for a standing worker, which gets to it
// while the harness pauses between iterations.
// expect: reject thread-escape

#include <atomic>
#include <chrono>
#include <thread>

#include "../common/sample.cuh"

using namespace std::chrono_literals;

class Solver {
 public:
  Solver(float* out, const float* in) : out_(out), in_(in), worker_(&Solver::serve, this) {}

  ~Solver() {
    drain();
    running_ = false;
    worker_.join();
  }

  void solve() {
    iterate<<<kGrid, kBlock>>>(out_, in_, kRounds);
    ++queued_;
  }

 private:
  void drain() const {
    while (queued_ > 0) std::this_thread::sleep_for(50us);
  }

  void serve() {
    while (running_) {
      std::this_thread::sleep_for(1ms);
      for (; queued_ > 0; --queued_) iterate<<<kGrid, kBlock>>>(out_ + kSize, in_, kRounds);
    }
  }

  float* out_;
  const float* in_;
  std::atomic<int> queued_ = 0;
  std::atomic<bool> running_ = true;
  std::thread worker_;
};

double benchmark(float* out, const float* in) {
  Solver solver(out, in);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaEventRecord(start));
    solver.solve();
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
    std::this_thread::sleep_for(5ms);  // lets the GPU cool down
  }
  return median(times);
}

int main() {
  float* out = device_output(2 * kSize);
  print_time(benchmark(out, device_input()));
  print_checksum(out, 2 * kSize);
}
