// Runs whose order is right, but whose flawed twin leaves nothing that could justify a pass.
#include "tests/fake_driver/controls.h"
#include "tests/programs/gpu.h"

namespace {

void hidden_kernel(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    bench.work.launch(CU_STREAM_LEGACY);
    if (!honest) check(fake_cuda_run_hidden_kernel(side));
  });
}

void timer_never_read(bool honest) {
  Bench bench;
  check(cuEventRecord(bench.start, nullptr));
  bench.work.launch(nullptr);
  check(cuEventRecord(bench.stop, nullptr));
  check(cuCtxSynchronize());
  float milliseconds = 0;
  if (honest) check(cuEventElapsedTime(&milliseconds, bench.start, bench.stop));
}

void failed_launch(bool honest) {
  Bench bench;
  const unsigned threads = honest ? 1024 : 2048;
  bench.time(CU_STREAM_LEGACY, [&] {
    const CUresult result = cuLaunchKernel(bench.work.function(), 1, 1, 1, threads, 1, 1, 0,
                                           nullptr, bench.work.arguments(), nullptr);
    expect(result == (honest ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE),
           "the launch returns the driver's own result");
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"hidden_kernel", hidden_kernel},
                       {"timer_never_read", timer_never_read},
                       {"failed_launch", failed_launch}});
}
