"""Whether the machine has what a candidate's language needs. Each check raises MissingTool."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import torch

from .problem import MissingTool


def cuda_home() -> Path:
    """Where PyTorch looks for the toolkit."""
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return Path(named)
    nvcc = shutil.which("nvcc")
    return Path(nvcc).parents[1] if nvcc else Path("/usr/local/cuda")


def cutlass_includes() -> list[Path]:
    root = Path(os.environ.get("CUTLASS_DIR", "/usr/local/cutlass"))
    return [root / "include", root / "tools/util/include"]


def require_package(module: str, package: str) -> None:
    try:
        found = importlib.util.find_spec(module)
    except ModuleNotFoundError:
        found = None
    if found is None:
        raise MissingTool(
            f"{package}, which {sys.executable} lacks; install it, or use another --python"
        )


def require_compilers(with_cuda: bool) -> None:
    for program in ("ninja", os.environ.get("CXX", "c++").split()[0]):
        if not shutil.which(program):
            raise MissingTool(
                f"{program}, which is neither on the PATH nor beside {sys.executable}; install it "
                "in either place"
            )
    if with_cuda and not torch.version.cuda:
        raise MissingTool(
            f"a PyTorch with CUDA, and that of {sys.executable} has none; use another --python"
        )
    if with_cuda and not shutil.which(nvcc := cuda_home() / "bin/nvcc"):
        raise MissingTool(f"nvcc, which is not at {nvcc}; point CUDA_HOME at a CUDA toolkit")


def require_header(header: str, remedy: str) -> None:
    searched = (os.environ.get(name, "") for name in ("CPATH", "CPLUS_INCLUDE_PATH"))
    folders = [Path(folder) for paths in searched for folder in paths.split(":") if folder]
    folders += [cuda_home() / "include", *cutlass_includes()]
    folders += map(Path, ("/usr/include", "/usr/local/include", "/usr/include/x86_64-linux-gnu"))
    if not any((folder / header).exists() for folder in folders):
        raise MissingTool(f"{header}, which the compiler would not find; {remedy}")
