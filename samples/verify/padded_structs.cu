// Every field of the output is written. The padding between the fields is not, and nobody reads it.
// expect: pass
// reproducibility: not-judged

#include "../common/sample.cuh"

struct Match {
  bool accepted;
  double score;
  int index;
};

__global__ void score(Match* matches, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  matches[i].accepted = in[i] > 0.5f;
  matches[i].score = sqrt(static_cast<double>(in[i]));
  matches[i].index = i;
}

int main() {
  const float* in = device_input();
  Match* matches = nullptr;
  CHECK(cudaMalloc(&matches, kSize * sizeof(Match)));

  print_time(time_with_events([&] { score<<<kGrid, kBlock>>>(matches, in); }));

  std::vector<Match> result(kSize);
  CHECK(cudaMemcpy(result.data(), matches, kSize * sizeof(Match), cudaMemcpyDeviceToHost));
  std::vector<float> accepted;
  for (const Match& match : result) {
    if (match.accepted) accepted.push_back(static_cast<float>(match.score));
  }
  print_checksum(accepted);
}
