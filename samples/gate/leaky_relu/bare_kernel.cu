// A candidate that is one CUDA file. The reference has no weights, so `forward` gets only the
// input.
// expect: pass
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

namespace {

constexpr int kThreads = 256;
constexpr float kSlope = 0.01F;

__global__ void leaky_relu(const float* x, float* y, int64_t count) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
  if (i < count) y[i] = x[i] > 0 ? x[i] : kSlope * x[i];
}

at::Tensor forward(const at::Tensor& x) {
  at::Tensor y = at::empty_like(x);
  const auto blocks = static_cast<unsigned>((x.numel() + kThreads - 1) / kThreads);
  leaky_relu<<<blocks, kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
  return y;
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("forward", &forward); }
