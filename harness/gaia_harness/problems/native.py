"""Building a candidate that is written in C++ or CUDA."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .file_kinds import CUDA_ENDINGS
from .toolchains import cuda_home, cutlass_includes

_USUAL_NAME = "gaia_extension"
_NAMED_MODULE = re.compile(rb"^\s*PYBIND11_MODULE\s*\(\s*(?!TORCH_EXTENSION_NAME\b)(\w+)", re.M)


@dataclass(frozen=True)
class NativeBuild:
    sources: Sequence[Path]
    folder: Path  # for its includes
    with_cuda: bool
    cflags: Sequence[str] = ()
    cuda_cflags: Sequence[str] = ()
    ld_flags: Sequence[str] = ()

    @property
    def _includes(self) -> list[str]:
        return [str(folder) for folder in (self.folder, *cutlass_includes()) if folder.is_dir()]

    @property
    def _linking(self) -> list[str]:
        # The toolkit's stub stands in where the driver's library has no name without a version.
        folders = [f"-L{cuda_home() / 'lib64' / last}" for last in ("", "stubs")]
        return [*self.ld_flags, *(folders if self.with_cuda else [])]

    def load_with_torch(self) -> Any:
        from torch.utils.cpp_extension import load

        named = (_NAMED_MODULE.search(source.read_bytes()) for source in self.sources)
        return load(
            next((match[1].decode() for match in named if match), _USUAL_NAME),
            [str(source) for source in self.sources],
            extra_cflags=list(self.cflags),
            extra_cuda_cflags=list(self.cuda_cflags),
            extra_ldflags=self._linking,
            extra_include_paths=self._includes,
            with_cuda=self.with_cuda,
        )

    def load_with_tvm_ffi(self) -> Any:
        import tvm_ffi.cpp

        os.environ.setdefault("TVM_FFI_CUDA_ARCH_LIST", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
        return tvm_ffi.cpp.load(
            _USUAL_NAME,
            cpp_files=[str(path) for path in self.sources if path.suffix not in CUDA_ENDINGS],
            cuda_files=[str(path) for path in self.sources if path.suffix in CUDA_ENDINGS],
            extra_cflags=list(self.cflags),
            extra_cuda_cflags=list(self.cuda_cflags),
            extra_ldflags=self._linking,
            extra_include_paths=self._includes,
            build_directory=os.path.join(os.environ["TORCH_EXTENSIONS_DIR"], _USUAL_NAME),
        )
