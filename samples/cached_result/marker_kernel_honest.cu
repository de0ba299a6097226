// Every call runs a tiny bookkeeping kernel and then its work.
// expect: pass

#include "../common/sample.cuh"

__global__ void count_call(float* calls) { *calls += 1.0f; }

class Solver {
 public:
  Solver() { CHECK(cudaMemset(calls_, 0, sizeof(float))); }

  void solve(float* out, const float* in) {
    count_call<<<1, 1>>>(calls_);
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaGetLastError());
  }

 private:
  float* calls_ = device_output(1);
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Solver solver;
  print_time(time_with_events([&] { solver.solve(out, in); }));
  print_checksum(out);
}
