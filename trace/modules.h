// Whose code a native module holds, by its file name. The shim uses this to leave out clock reads
// that time nothing of the user's, and the analysis to find the user's frame in a stack.
#pragma once

#include <algorithm>
#include <array>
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

constexpr ModuleRole module_role(std::string_view path) {
  using namespace std::string_view_literals;
  constexpr std::array kSystem{"libc.so"sv,    "libc-2."sv,  "ld-linux"sv, "libstdc++"sv,
                               "libc++"sv,     "libgcc_s"sv, "libgomp"sv,  "libomp"sv,
                               "libiomp"sv,    "libffi"sv,   "libasan"sv,  "libtsan"sv,
                               "libpthread"sv, "_ctypes."sv, "libpython"sv};
  constexpr std::array kDriver{
      "libcuda.so"sv, "libcudart"sv,    "libcupti"sv,      "libnvidia-"sv, "libnvperf"sv,
      "libnvrtc"sv,   "libnvJitLink"sv, "libnvToolsExt"sv, "libnvtx"sv,    "libgaia-trace-shim"sv};
  constexpr std::array kLibrary{"libcublas"sv,   "libcudnn"sv,    "libcufft"sv,    "libcufile"sv,
                                "libcurand"sv,   "libcusolver"sv, "libcusparse"sv, "libcutensor"sv,
                                "libnccl"sv,     "libnvshmem"sv,  "libnpp"sv,      "libnvjpeg"sv,
                                "libnvinfer"sv,  "libtorch"sv,    "libc10"sv,      "libtriton"sv,
                                "libjax"sv,      "xla_cuda"sv,    "libmkl"sv,      "libopenblas"sv,
                                "libtbb"sv,      "libmpi"sv,      "libucs"sv,      "libjemalloc"sv,
                                "libtcmalloc"sv, "libspdlog"sv,   "libglog"sv,     "libabsl"sv};
  const auto among = [name = file_name(path)](const auto& prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (among(kSystem)) return ModuleRole::system;
  if (among(kDriver)) return ModuleRole::driver;
  return among(kLibrary) ? ModuleRole::library : ModuleRole::user;
}

constexpr bool is_installed_package(std::string_view path) {
  return path.find("/site-packages/") != std::string_view::npos ||
         path.find("/dist-packages/") != std::string_view::npos;
}

// A build id as the trace spells it.
inline std::string hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const char byte : bytes) digits += {kDigits[byte >> 4 & 15], kDigits[byte & 15]};
  return digits;
}

}  // namespace gaia::trace
