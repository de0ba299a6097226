// The host spends some 20 us before each of 64 tiny kernels, so the device is idle for most of each
// window.
// expect: pass
// warns: idle-device

#include "../common/sample.cuh"

constexpr int kSlices = 64;
constexpr int kSlice = kSize / kSlices;

// Stands for the bookkeeping that a framework does for each operator.
void dispatch() {
  static volatile unsigned ledger = 1;
  unsigned hash = ledger;
  for (int i = 0; i < 12000; ++i) hash = (hash ^ (hash >> 15)) * 2246822519u;
  ledger = hash;
}

void run_slices(float* out, const float* in, cudaStream_t stream) {
  for (int first = 0; first < kSize; first += kSlice) {
    dispatch();
    iterate<<<kSlice / kBlock, kBlock, 0, stream>>>(out + first, in + first, kRounds / 2);
  }
}

int main() {
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { run_slices(out, in, nullptr); }));
  print_checksum(out);
}
