"""A CuPy kernel on PyTorch's stream, which is right for any shape."""
# expect: pass
# options: --require-custom-kernel --dynamic batch_size=1:512 --dynamic width=1:5000

import cupy as cp
import torch

SOURCE = """
extern "C" __global__ void leaky_relu(float* out, const float* x, float slope, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = x[i] > 0.0f ? x[i] : x[i] * slope;
}
"""

kernel = cp.RawKernel(SOURCE, "leaky_relu")


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = cp.float32(slope)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        arguments = (out.data_ptr(), x.data_ptr(), self.slope, cp.int32(x.numel()))
        with cp.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            kernel(((x.numel() + 255) // 256,), (256,), arguments)
        return out
