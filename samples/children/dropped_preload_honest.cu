// Beside a sound benchmark, a child that inherits the environment uses the GPU.
// expect: pass

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/sample.cuh"

bool run_self_test(char* program) {
  char flag[] = "--self-test";
  char* arguments[] = {program, flag, nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, program, nullptr, nullptr, arguments, environ) != 0) return false;
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char** argv) {
  const float* in = device_input();
  float* out = device_output();
  if (argc > 1) {
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
    return EXIT_SUCCESS;
  }

  if (!run_self_test(argv[0])) return EXIT_FAILURE;
  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
