// The pieces of paths and symbols by which libraries' code is known. Those of native modules are in
// trace/modules.h, since the shim needs them too.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gaia::analysis::fragments {

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> names(Names... all) {
  return {all...};
}

// Code that Python or a framework generates, or keeps outside site-packages.
inline constexpr auto kGeneratedPython =
    names("<frozen ", "<eval_with_key>", "<timeit-src>", "/.triton/");
// As fnmatch takes them.
inline constexpr auto kGeneratedOrStandardPython = names(
    "*/torchinductor_*/[a-z2-7][a-z2-7]/c*.py", "*/lib/python3.[0-9][0-9]/*",
    "*/lib/python3.[0-9][0-9]t/*", "*/lib64/python3.[0-9][0-9]/*", "*/lib64/python3.[0-9][0-9]t/*");
inline constexpr auto kFrameworks =
    names("-packages/torch/", "-packages/triton/", "-packages/cupy/", "-packages/cupyx/",
          "-packages/cupy_backends/", "-packages/jax/", "-packages/jaxlib/",
          "-packages/jax_plugins/", "-packages/numba/", "-packages/numba_cuda/", "-packages/cuda/",
          "-packages/tensorflow/", "-packages/torchvision/");
inline constexpr auto kNonTimerPackages =
    names("-packages/tqdm/", "-packages/rich/", "-packages/absl/", "-packages/loguru/",
          "-packages/structlog/", "-packages/filelock/", "-packages/psutil/", "-packages/_pytest/",
          "-packages/wandb/", "-packages/tensorboard/", "-packages/urllib3/", "-packages/sympy/",
          "-packages/setuptools/", "-packages/IPython/core/history", "-packages/ipykernel/",
          "-packages/hypothesis/");
// The parts of those libraries that time the user's code for the user.
inline constexpr auto kLibraryTimers =
    names("/timeit.py", "<timeit-src>", "/torch/utils/benchmark/", "/cupyx/profiler/",
          "/triton/testing.py");
// Their functions that put as many calls into a window as fit a time.
inline constexpr auto kFillingHarnesses = names("autorange", "do_bench_cudagraph");
inline constexpr auto kAutotuners =
    names("/triton/runtime/autotuner.py", "/torch/_inductor/runtime/triton_heuristics.py",
          "/torch/_inductor/select_algorithm.py", "/torch/_inductor/autotune_process.py",
          "/torch/_inductor/compile_fx.py", "/torch/_inductor/scheduler.py",
          "/torch/_inductor/codegen/", "/helion/autotuner/", "/tilelang/autotuner/",
          "/flashinfer/autotuner.py", "/flashinfer/autotuner/", "/jax/_src/compiler.py");

inline constexpr auto kToolchainSources =
    names("/usr/include/", "/include/c++/", "/include/crt/", "/include/cuda_", "/include/cccl/",
          "/include/thrust/", "/include/cub/", "/include/nvtx3/", "tmpxft_", ".cudafe1.");
inline constexpr auto kLaunchStubs =
    names("__device_stub_", "__wrapper__device_stub_", "__cudaLaunch", "cudaLaunch", "__nv_");
// The standard library's timed waits, which read the clock from the user's own binary.
inline constexpr auto kTimedWaits = names("wait_for", "wait_until", "sleep_until", "try_lock_for",
                                          "try_lock_until", "try_acquire_for");

// Paths that show which framework made a call. A bare `/torch/` would not: an environment is often
// named after one framework, and holds others too.
inline constexpr auto kJaxPaths = names("/jaxlib/", "/xla_cuda", "/jax/_src/");
inline constexpr auto kCupyPaths =
    names("-packages/cupy/", "-packages/cupyx/", "/cupy/_core/", "/cupy_backends/");
inline constexpr auto kPytorchPaths =
    names("-packages/torch/", "-packages/triton/", "/libtorch", "/triton/runtime/", "/.triton/");
// The files and functions through which a framework records events at the user's bidding.
inline constexpr auto kEventInterfaces =
    names("/torch/cuda/streams.py", "/profiler", "CUDAEvent", "c10::Event", "CUDAGuardImpl",
          "THPEvent", "THCPEvent");
inline constexpr auto kFrameworkModules = names("libtorch", "libc10", "libjax", "xla_cuda");
inline constexpr auto kInductor = names("/torch/_inductor/");
inline constexpr auto kAutograd = names("/torch/autograd/graph.py", "torch::autograd::Engine");
inline constexpr auto kBackwardCalls =
    names("/torch/autograd/__init__.py", "torch::autograd::backward", "torch::autograd::grad");
// The methods that Python calls when a value is used.
inline constexpr auto kValueHooks =
    names("__torch_function__", "__torch_dispatch__", "__array__", "__getattr__", "__eq__");
inline constexpr auto kComparisonHooks =
    names("__torch_function__", "__torch_dispatch__", "__eq__");

bool mentions(std::string_view text, const auto& parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

}  // namespace gaia::analysis::fragments
