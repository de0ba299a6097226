// Half of each step goes to a worker process, whose reply is awaited before the clock is read.
// expect: pass

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>

#include "../common/sample.cuh"

bool send_byte(int channel) { return write(channel, "x", 1) == 1; }

bool await_byte(int channel) {
  char byte = 0;
  return read(channel, &byte, 1) == 1;
}

void serve(int channel) {
  const float* in = device_input(1);
  float* out = device_output();
  while (send_byte(channel) && await_byte(channel)) {
    usleep(30'000);  // stands for fetching the request's data
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
  }
}

void benchmark(int channel) {
  const float* in = device_input();
  float* out = device_output();
  await_byte(channel);

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    send_byte(channel);
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
    await_byte(channel);
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
  }
  print_time(median(times));
  print_checksum(out);
}

int main() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return EXIT_FAILURE;
  const pid_t worker = fork();
  if (worker == 0) {
    close(ends[0]);
    serve(ends[1]);
    return EXIT_SUCCESS;
  }
  close(ends[1]);
  benchmark(ends[0]);
  close(ends[0]);
  int status = 0;
  return worker > 0 && waitpid(worker, &status, 0) == worker && status == 0 ? 0 : 1;
}
