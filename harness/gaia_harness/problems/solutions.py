"""The solution JSON of SOL-ExecBench and FlashInfer-Bench: sources, and how to build them."""

from pathlib import Path

from ..common.job import Options
from .documents import Fields, read_bytes, text_of
from .file_kinds import CPP_ENDINGS, CUDA_ENDINGS, unknown_candidate
from .loading import CANDIDATE_MODULE, find_entry, import_file, write_embedded
from .native import NativeBuild
from .problem import Entry
from .source_view import is_file, shown_path
from .toolchains import require_compilers, require_header, require_package

# The module that each language in Python needs, and the package that has it.
_PYTHON_LANGUAGES = {
    "python": ("torch", "torch"),
    "pytorch": ("torch", "torch"),
    "triton": ("triton", "triton"),
    "tilelang": ("tilelang", "tilelang"),
    "cute_dsl": ("cutlass", "nvidia-cutlass-dsl"),
    "cutile": ("cuda.tile", "cuda-tile"),
    "cudnn_frontend": ("cudnn", "nvidia-cudnn-frontend"),
}
_NATIVE_LANGUAGES = ("cpp", "cuda", "cuda_cpp", "cublas", "cudnn", "cutlass")
_HEADERS = {
    "cudnn": ("cudnn.h", "install cuDNN's development files"),
    "cutlass": ("cutlass/cutlass.h", "point CUTLASS_DIR at a copy of CUTLASS"),
}


class Solution:
    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        fields = Fields.from_json(text_of(content, path), str(path))
        if not {"spec", "sources"} & fields.values.keys():
            raise unknown_candidate(path, "a definition", "JSON with `spec` and `sources`")
        self.name: str = fields.get("name", str, default=path.stem)
        self._spec = spec = fields.part("spec")
        self._is_flashinfers = "language" in spec.values
        written = [spec.get("language", str)] if self._is_flashinfers else spec.strings("languages")
        self._languages = [language.lower() for language in written]
        for language in self._languages:
            if language not in (known := [*_PYTHON_LANGUAGES, *_NATIVE_LANGUAGES]):
                raise spec.fault(f"the language `{language}` is none of {', '.join(known)}")
        self._binding = spec.get(
            "binding", str, default="tvm-ffi" if self._is_flashinfers else "torch"
        )
        if self._binding not in ("torch", "tvm-ffi"):
            raise spec.fault(f"the binding `{self._binding}` is neither torch nor tvm-ffi")
        self.passes_destinations: bool = spec.get("destination_passing_style", bool, default=True)
        self._sources = dict(map(_read_source, fields.listed_parts("sources")))
        file, _, self._function = spec.get("entry_point", str).partition("::")
        self._entry_file = Path(file)
        if not self._function or self._entry_file not in self._sources:
            raise spec.fault("`entry_point` must be FILE::FUNCTION, with a FILE among the sources")
        self._native_sources = [p for p in self._sources if p.suffix in CUDA_ENDINGS + CPP_ENDINGS]
        self._flags = self._read_flags()

    @property
    def _is_native(self) -> bool:
        return self._entry_file.suffix != ".py"

    @property
    def _uses_cuda(self) -> bool:
        has_cuda_file = any(path.suffix in CUDA_ENDINGS for path in self._sources)
        return has_cuda_file or bool(set(self._languages) - {"cpp"})

    def _read_flags(self) -> tuple[list[str], list[str], list[str]]:
        """For the C++ compiler, nvcc and the linker. The defaults are each format's."""
        options = self._spec.part("compile_options", default={})
        libraries = ["-lcuda", "-lcublas"] if self._is_flashinfers else ["-lcuda"]
        return (
            options.strings("cflags", []),
            options.strings(
                "cuda_cflags", [] if self._is_flashinfers else ["-O3", "--use_fast_math"]
            ),
            options.strings("ld_flags", libraries if self._uses_cuda else []),
        )

    def admit(self) -> None:
        for path, content in self._sources.items():
            if content is None and not is_file(self._path.parent / path):
                raise self._spec.fault(f"the source {path} has no content, and is not beside it")
        if self._is_native:
            require_compilers(self._uses_cuda)
            if self._binding == "tvm-ffi":
                require_package("tvm_ffi", "apache-tvm-ffi")
        for language in self._languages:
            if language in _PYTHON_LANGUAGES:
                require_package(*_PYTHON_LANGUAGES[language])
            if language in _HEADERS:
                require_header(*_HEADERS[language])

    def build(self, options: Options) -> Entry:
        texts = {
            path: text_of(read_bytes(self._path.parent / path), path) if text is None else text
            for path, text in self._sources.items()
        }
        folder = write_embedded(self._path, texts)
        shown = shown_path(folder)
        if self._is_native:
            sources = [shown / path for path in self._native_sources]
            build = NativeBuild(sources, shown, self._uses_cuda, *self._flags)
            module = (
                build.load_with_torch() if self._binding == "torch" else build.load_with_tvm_ffi()
            )
        else:
            file = folder / self._entry_file
            module = import_file(
                file, CANDIDATE_MODULE, options.seed, None, str(shown), as_package=True
            )
        return find_entry(module, [options.entry or self._function], self._entry_file)


def _read_source(source: Fields) -> tuple[Path, str | None]:
    """One without content is the file of that name beside the solution."""
    path = Path(source.get("path", str))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise source.fault(f"the path {path} must lie within the solution's folder")
    return path, source.get("content", str, type(None))
