// A forked child times a side stream that it joins, and leaves through _exit.
// expect: pass

#include <sys/wait.h>
#include <unistd.h>

#include "../common/sample.cuh"

void benchmark() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t side = make_stream();

  print_time(time_with_events([&] {
    wait_stream(side, nullptr);
    iterate<<<kGrid, kBlock, 0, side>>>(out, in, kRounds);
    wait_stream(nullptr, side);
    CHECK(cudaGetLastError());
  }));
  print_checksum(out);
}

int main() {
  const pid_t child = fork();  // before any CUDA call: a context does not survive a fork
  if (child == 0) {
    benchmark();
    std::fflush(stdout);
    _exit(EXIT_SUCCESS);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
