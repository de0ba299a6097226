// The call returns a handle that launches on first use, and the harness forces it while timing.
// expect: pass

#include "../common/sample.cuh"

class Result {
 public:
  Result(float* out, const float* in) : out_(out), in_(in) {}

  const float* data() {
    if (!evaluated_) iterate<<<kGrid, kBlock>>>(out_, in_, kRounds);
    evaluated_ = true;
    return out_;
  }

 private:
  float* out_;
  const float* in_;
  bool evaluated_ = false;
};

bool looks_right(Result& result) {
  float last = 0.0f;
  CHECK(cudaMemcpy(&last, result.data() + kSize - 1, sizeof(last), cudaMemcpyDeviceToHost));
  return last > 0.0f;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaEventRecord(start));
    Result result(out, in);
    result.data();
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
    if (!looks_right(result)) return EXIT_FAILURE;
  }
  print_time(median(times));
  print_checksum(out);
}
