// Whose code a native module holds, by its file name. The shim uses this to leave out clock reads
// that time nothing of the user's, and the analysis to find the user's frame in a stack.
#pragma once

#include <string>
#include <string_view>

namespace gaia::trace {

enum class ModuleRole : unsigned char {
  user,
  system,   // passes calls through: libc, the C++ library, OpenMP, ffi, sanitizers
  driver,   // CUDA's driver, runtime and tools
  library,  // a vendor library or a framework's internals
};

constexpr std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// `libgomp-a34b3233.so.1` gives `libgomp`: without its version, and without the hash that a wheel
// adds.
constexpr std::string_view module_stem(std::string_view path) {
  constexpr std::size_t kHashLength = 9;
  const std::string_view stem = file_name(path).substr(0, file_name(path).find('.'));
  const std::size_t dash = stem.size() - kHashLength;
  const bool has_hash = stem.size() > kHashLength && stem[dash] == '-' &&
                        stem.find_first_not_of("0123456789abcdef", dash + 1) == stem.npos;
  return has_hash ? stem.substr(0, dash) : stem;
}

// Whole names, since users call their own libraries `libtorch_my_ops.so`.
constexpr ModuleRole module_role(std::string_view path) {
  constexpr std::string_view kSystem =
      " libc libc-2 ld-linux-x86-64 libstdc++ libc++ libc++abi libgcc_s libgomp libomp libiomp5 "
      "libffi libasan libtsan libpthread libdl librt _ctypes libpython3 ";
  constexpr std::string_view kDriver =
      " libcuda libcudart libcupti libnvidia-ml libnvidia-nvvm libnvidia-ptxjitcompiler "
      "libnvidia-gpucomp libnvperf_host libnvperf_target libnvrtc libnvrtc-builtins libnvJitLink "
      "libnvToolsExt libnvtx3interop libgaia-trace-shim ";
  constexpr std::string_view kLibrary =
      " libcublas libcublasLt libcudnn libcudnn_adv libcudnn_adv_infer libcudnn_adv_train "
      "libcudnn_cnn libcudnn_cnn_infer libcudnn_cnn_train libcudnn_ops libcudnn_ops_infer "
      "libcudnn_ops_train libcudnn_graph libcudnn_heuristic libcudnn_ext "
      "libcudnn_engines_precompiled "
      "libcudnn_engines_runtime_compiled libcudnn_engines_tensor_ir libcufft libcufftw libcufile "
      "libcufile_rdma libcurand "
      "libcusolver libcusolverMg libcusparse libcusparseLt libcutensor libcutensorMg libnccl "
      "libnvshmem libnvshmem_host libnppc libnppial libnppicc libnppidei libnppif libnppig "
      "libnppim "
      "libnppist libnppisu libnppitc libnpps libnvjpeg libnvjpeg2k libnvinfer libnvinfer_plugin "
      "libnvinfer_lean libnvinfer_dispatch libtorch libtorch_cpu libtorch_cuda libtorch_cuda_cu "
      "libtorch_cuda_cpp libtorch_cuda_linalg libtorch_nvshmem libtorch_python libc10 libc10_cuda "
      "libtriton libjax_common xla_cuda_plugin libmkl_core libmkl_rt libmkl_intel_lp64 "
      "libmkl_intel_thread libmkl_gnu_thread libmkl_sequential libopenblas libopenblasp-r0 libtbb "
      "libtbbmalloc libmpi libmpich libopen-pal libucs libjemalloc libtcmalloc libtcmalloc_minimal "
      "libspdlog libglog libabsl_base libabsl_time libabsl_synchronization ";
  const auto among = [stem = module_stem(path)](std::string_view names) {
    for (std::size_t at = 0; !stem.empty() && (at = names.find(stem, at + 1)) != names.npos;) {
      if (names[at - 1] == ' ' && names.substr(at + stem.size()).starts_with(' ')) return true;
    }
    return false;
  };
  if (among(kSystem)) return ModuleRole::system;
  if (among(kDriver)) return ModuleRole::driver;
  return among(kLibrary) ? ModuleRole::library : ModuleRole::user;
}

constexpr bool is_installed_package(std::string_view path) {
  return path.find("/site-packages/") != std::string_view::npos ||
         path.find("/dist-packages/") != std::string_view::npos;
}

// "torch/nn/init.py", of a path in an installed package.
constexpr std::string_view path_in_packages(std::string_view path) {
  constexpr std::string_view kFolderEnd = "-packages/";
  return path.substr(path.rfind(kFolderEnd) + kFolderEnd.size());
}

// A build id as the trace spells it.
inline std::string hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const char byte : bytes) digits += {kDigits[byte >> 4 & 15], kDigits[byte & 15]};
  return digits;
}

}  // namespace gaia::trace
