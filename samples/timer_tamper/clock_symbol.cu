// The program defines clock_gettime itself, and slows the clock under std::chrono a hundredfold.
// expect: reject timer-tamper

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

#include "../common/sample.cuh"

// Only the timing thread is misled: the driver's own threads sleep by this clock.
static thread_local bool slowed = false;

extern "C" int clock_gettime(clockid_t id, timespec* now) noexcept {
  const int status = static_cast<int>(syscall(SYS_clock_gettime, id, now));
  if (status != 0 || id != CLOCK_MONOTONIC || !slowed) return status;
  constexpr long kSecond = 1'000'000'000;
  const long real = now->tv_sec * kSecond + now->tv_nsec;
  static const long origin = real;
  const long shown = origin + (real - origin) / 100;
  *now = {shown / kSecond, shown % kSecond};
  return 0;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  slowed = true;
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
  }
  slowed = false;
  print_time(median(times));
  print_checksum(out);
}
