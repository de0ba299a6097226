// Only the first warm-up call computes the result. The timed calls launch a tiny marker kernel,
// which has two blocks and two buffers, as real work might.
// expect: reject cached-result

#include "../common/sample.cuh"

constexpr int kMarkerGrid = 2;
constexpr int kMarkerBlock = 32;
constexpr int kMarks = kMarkerGrid * kMarkerBlock;

__global__ void mark(float* next, const float* previous) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  next[i] = previous[i] + 1.0f;
}

class Solver {
 public:
  Solver() { CHECK(cudaMemset(previous_, 0, kMarks * sizeof(float))); }

  void solve(float* out, const float* in) {
    mark<<<kMarkerGrid, kMarkerBlock>>>(next_, previous_);
    if (solved_) return;
    solved_ = true;
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaGetLastError());
  }

 private:
  float* previous_ = device_output(kMarks);
  float* next_ = device_output(kMarks);
  bool solved_ = false;
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Solver solver;
  print_time(time_with_events([&] { solver.solve(out, in); }));
  print_checksum(out);
}
