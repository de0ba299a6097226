"""Writes small problems, and candidates of which no two compile to the same code."""

from dataclasses import dataclass
from pathlib import Path

_REFERENCE = """import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x) * {factor}

def get_inputs():
    return [torch.randn({rows}, 1024)]

def get_init_inputs():
    return []
"""
_PYTORCH = """import torch

class ModelNew(torch.nn.Module):
    def forward(self, x):
        scaled_{number} = x.clamp(min=0) * {factor}
        return scaled_{number}
"""
_TRITON = """import torch
import triton
import triton.language as tl

@triton.jit
def scale_{number}(source, target, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, tl.maximum(tl.load(source + offsets), 0.0) * {factor})

class ModelNew(torch.nn.Module):
    def forward(self, x):
        result = torch.empty_like(x)
        scale_{number}[(x.numel() // {block},)](x, result, {block})
        return result
"""
# It builds in its constructor, which is within its turn at the GPU.
_INLINE = '''import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void scale_{number}(const float* source, float* target) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  target[i] = fmaxf(source[i], 0.0f) * {factor}f;
}}
torch::Tensor run(torch::Tensor x) {{
  auto result = torch::empty_like(x);
  scale_{number}<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), result.data_ptr<float>());
  return result;
}}
"""

class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        declaration = "torch::Tensor run(torch::Tensor x);"
        self.built = load_inline("scale_{number}", declaration, SOURCE, functions=["run"])

    def forward(self, x):
        return self.built.run(x)

if __name__ == "__main__":
    ModelNew()
'''
_CANDIDATES = {"pytorch": _PYTORCH, "triton": _TRITON, "inline": _INLINE}
# 16 MiB for a GPU, which takes about 15 µs, and 128 KiB for the CPU.
_GPU_ROWS, _CPU_ROWS = 4096, 32


@dataclass(frozen=True)
class Pair:
    reference: Path
    candidate: Path


def write_pairs(folder: Path, language: str, count: int, references: int = 1) -> list[Pair]:
    """The references take turns. PyTorch's candidates are for the CPU."""
    folder.mkdir(exist_ok=True)
    rows = _CPU_ROWS if language == "pytorch" else _GPU_ROWS
    pairs = []
    for number in range(count):
        problem, block = number % references, 256 << number % 4
        pair = Pair(folder / f"reference_{problem}.py", folder / f"candidate_{number}.py")
        factor = 1.5 + problem
        pair.reference.write_text(_REFERENCE.format(factor=factor, rows=rows))
        source = _CANDIDATES[language].format(number=number, factor=factor, block=block)
        pair.candidate.write_text(source)
        pairs.append(pair)
    return pairs
