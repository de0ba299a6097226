"""A CUDA kernel built by load_inline. It takes addresses: PyTorch's headers are slow to compile."""
# expect: pass
# options: --require-custom-kernel

import torch
from torch.utils.cpp_extension import load_inline

BINDING = """
#include <pybind11/pybind11.h>

void launch(size_t out, size_t x, float slope, int size, size_t stream);
"""

KERNEL = """
__global__ void leaky_relu(float* out, const float* x, float slope, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = x[i] > 0.0f ? x[i] : x[i] * slope;
}

void launch(size_t out, size_t x, float slope, int size, size_t stream) {
  leaky_relu<<<(size + 255) / 256, 256, 0, reinterpret_cast<cudaStream_t>(stream)>>>(
      reinterpret_cast<float*>(out), reinterpret_cast<const float*>(x), slope, size);
}
"""

extension = load_inline(
    "leaky_relu_inline",
    cpp_sources=BINDING,
    cuda_sources=KERNEL,
    functions=["launch"],
    with_pytorch_error_handling=False,
    no_implicit_headers=True,
)


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        stream = torch.cuda.current_stream().cuda_stream
        extension.launch(out.data_ptr(), x.data_ptr(), self.slope, x.numel(), stream)
        return out
