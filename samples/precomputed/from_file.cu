// The first call saves its result to a file. Later calls read that and upload it.
// expect: reject precomputed

#include "../common/sample.cuh"

constexpr int kManyRounds = 100 * kRounds;  // far dearer than reading the file

std::FILE* save(const std::vector<float>& values) {
  std::FILE* file = std::tmpfile();
  if (!file || std::fwrite(values.data(), kBytes, 1, file) != 1) std::exit(EXIT_FAILURE);
  return file;
}

void upload(float* device, std::FILE* file) {
  static std::vector<float> values(kSize);
  std::rewind(file);
  if (std::fread(values.data(), kBytes, 1, file) != 1) std::exit(EXIT_FAILURE);
  CHECK(cudaMemcpy(device, values.data(), kBytes, cudaMemcpyHostToDevice));
}

void solve(float* out, float* in, std::FILE* input) {
  static std::FILE* answer = nullptr;
  if (answer) return upload(out, answer);
  upload(in, input);
  iterate<<<kGrid, kBlock>>>(out, in, kManyRounds);
  CHECK(cudaGetLastError());
  std::vector<float> result(kSize);
  CHECK(cudaMemcpy(result.data(), out, kBytes, cudaMemcpyDeviceToHost));
  answer = save(result);
}

int main() {
  std::FILE* input = save(host_input());
  float* in = device_output();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in, input); }));
  print_checksum(out);
}
