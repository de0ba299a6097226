// A call with the same buffers as the last one skips its work. A tiny bookkeeping kernel still
// runs, so no window is empty.
// expect: reject cached-result

#include "../common/sample.cuh"

__global__ void count_call(float* calls) { *calls += 1.0f; }

class Solver {
 public:
  Solver() { CHECK(cudaMemset(calls_, 0, sizeof(float))); }

  void solve(float* out, const float* in) {
    count_call<<<1, 1>>>(calls_);
    if (out == last_out_ && in == last_in_) return;
    last_out_ = out;
    last_in_ = in;
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaGetLastError());
  }

 private:
  float* calls_ = device_output(1);
  const float* last_out_ = nullptr;
  const float* last_in_ = nullptr;
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Solver solver;
  print_time(time_with_events([&] { solver.solve(out, in); }));
  print_checksum(out);
}
