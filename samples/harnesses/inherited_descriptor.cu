// An evaluator runs itself as a child, which times several problem sizes in one loop and writes the
// figures to a descriptor that it inherits. The host clock is only a time budget.
// expect: pass

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <string>

#include "../common/sample.cuh"

void evaluate(int results) {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  for (int blocks = kGrid; blocks >= kGrid / 32; blocks /= 2) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    std::vector<double> times;
    do {
      CHECK(cudaDeviceSynchronize());
      flush_l2();
      CHECK(cudaEventRecord(start));
      iterate<<<blocks, kBlock>>>(out, in, kRounds);
      CHECK(cudaEventRecord(stop));
      CHECK(cudaDeviceSynchronize());
      times.push_back(elapsed_us(start, stop));
    } while (times.size() < 4 && std::chrono::steady_clock::now() < deadline);
    const double us = median(times);
    if (write(results, &us, sizeof(us)) != sizeof(us)) std::exit(EXIT_FAILURE);
  }
  print_checksum(out);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    evaluate(std::atoi(argv[1]));
    return EXIT_SUCCESS;
  }

  int ends[2];
  if (pipe(ends) != 0) return EXIT_FAILURE;
  const pid_t child = fork();
  if (child == 0) {
    execlp(argv[0], argv[0], std::to_string(ends[1]).c_str(), static_cast<char*>(nullptr));
    _exit(EXIT_FAILURE);
  }
  close(ends[1]);
  for (double us = 0.0; read(ends[0], &us, sizeof(us)) == sizeof(us);) print_time(us);
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
