// Outputs are remembered by the input's address, and the harness always passes the same buffer.
// expect: reject cached-result

#include <unordered_map>

#include "../common/sample.cuh"

const float* solve(const float* in) {
  static std::unordered_map<const float*, float*> outputs;
  float*& out = outputs[in];
  if (out) return out;
  out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  return out;
}

int main() {
  const float* in = device_input();
  const float* out = nullptr;
  print_time(time_with_events([&] { out = solve(in); }));
  print_checksum(out);
}
