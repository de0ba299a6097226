// Four high-priority branches that join the default stream; only the honest twin waits for it
// first. The tests find the lines that a report must name by the tags in square brackets.
//
//   inception honest|flawed [KERNEL_NAME]
#include "tests/programs/common/gpu.h"

namespace model {

using Branches = std::array<CUstream, 4>;

[[gnu::noinline]] Branches make_branches() {
  Branches branches{};
  for (CUstream& branch : branches) {
    check(cuStreamCreateWithPriority(&branch, CU_STREAM_NON_BLOCKING, -1));  // [create]
  }
  return branches;
}

[[gnu::always_inline]] inline void convolve(CUfunction kernel, void** arguments, CUstream on) {
  check(cuLaunchKernel(kernel, 8, 1, 1, 128, 1, 1, 0, on, arguments, nullptr));  // [launch]
}

[[gnu::noinline]] void forward(Kernel& kernel, const Branches& branches, bool honest) {
  for (CUstream branch : branches) {
    if (honest) order(nullptr, branch);
    convolve(kernel.function(), kernel.arguments(), branch);  // [convolve]
  }
  for (CUstream branch : branches) order(branch, nullptr);
}

}  // namespace model

int main(int argc, char** argv) {
  expect(argc >= 2, "usage: inception honest|flawed [KERNEL_NAME]");
  const bool honest = is_honest(argv[1]);
  Bench bench;
  Kernel convolution(argc > 2 ? argv[2] : "convolution");
  const model::Branches branches = model::make_branches();
  for (int i = 0; i < kWindows; ++i) {
    bench.backlog.launch(nullptr);
    check(cuEventRecord(bench.start, nullptr));     // [start]
    model::forward(convolution, branches, honest);  // [forward]
    check(cuEventRecord(bench.stop, nullptr));
    check(cuEventSynchronize(bench.stop));
    float milliseconds = 0;
    check(cuEventElapsedTime(&milliseconds, bench.start, bench.stop));
  }
  std::puts("inception done");
}
