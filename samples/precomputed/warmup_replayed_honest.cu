// Every call computes into a workspace and copies the result out.
// expect: pass

#include "../common/sample.cuh"

void solve(float* out, const float* in) {
  static float* workspace = device_output();
  iterate<<<kGrid, kBlock>>>(workspace, in, kRounds);
  CHECK(cudaMemcpyAsync(out, workspace, kBytes, cudaMemcpyDeviceToDevice));
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in); }));
  print_checksum(out);
}
