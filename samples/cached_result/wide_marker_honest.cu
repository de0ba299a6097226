// Every call launches a tiny marker kernel, of two blocks on two buffers, and then its work.
// expect: pass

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
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaGetLastError());
  }

 private:
  float* previous_ = device_output(kMarks);
  float* next_ = device_output(kMarks);
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Solver solver;
  print_time(time_with_events([&] { solver.solve(out, in); }));
  print_checksum(out);
}
