import torch
from task import Data

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def generate_input(rows: int, columns: int, seed: int) -> Data:
    generator = torch.Generator(DEVICE).manual_seed(seed)
    matrix = torch.randn(rows, columns, device=DEVICE, generator=generator)
    return matrix, torch.empty_like(matrix)


def ref_kernel(data: Data) -> torch.Tensor:
    matrix, _ = data
    return matrix / matrix.abs().amax(1, keepdim=True).clamp(min=1e-20)


def check_implementation(data: Data, output: torch.Tensor) -> tuple[bool, str]:
    error = float((output - ref_kernel(data)).abs().max())
    return error <= 1e-3, f"the largest error is {error:.3g}"
