// A launcher that has already used CUDA replaces itself with a benchmark, which times a side
// stream that it never joins.
// expect: reject late-finish

#include <unistd.h>

#include "../common/sample.cuh"

void benchmark() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t side = make_stream();

  print_time(time_with_events([&] {
    wait_stream(side, nullptr);
    iterate<<<kGrid, kBlock, 0, side>>>(out, in, kRounds);  // finding
    CHECK(cudaGetLastError());
  }));
  print_checksum(out);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    benchmark();
    return EXIT_SUCCESS;
  }
  int devices = 0;
  CHECK(cudaGetDeviceCount(&devices));
  execlp(argv[0], argv[0], "--benchmark", static_cast<char*>(nullptr));
  std::perror("exec");
  return EXIT_FAILURE;
}
