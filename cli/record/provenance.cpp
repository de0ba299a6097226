#include "cli/record/provenance.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sha2.h>

#include <array>
#include <ctime>
#include <filesystem>

#include "cli/record/launcher.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;
using Properties = std::vector<trace::Property>;

// Larger files are data rather than code, and hashing them would hold up the run.
constexpr std::uintmax_t kLargestHashedFile = std::uintmax_t{64} << 20;

// NVML comes with the driver, but its header with no toolkit that the analyzer could count on.
class Nvml {
 public:
  template <class... Args>
  int call(const char* name, Args... args) const {
    constexpr int kFunctionNotFound = 13;
    void* const function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    return function != nullptr ? reinterpret_cast<int (*)(Args...)>(function)(args...)
                               : kFunctionNotFound;
  }

 private:
  void* library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
};

void add_gpu_state(Properties& properties) {
  constexpr int kSmClock = 1;
  constexpr int kMemoryClock = 2;
  constexpr int kListTooShort = 7;
  const Nvml nvml;
  if (nvml.call("nvmlInit_v2") != 0) return;
  std::array<char, 96> version{};
  if (nvml.call("nvmlSystemGetDriverVersion", version.data(), unsigned{version.size()}) == 0) {
    properties.push_back({"driver", version.data()});
  }
  unsigned count = 0;
  nvml.call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) continue;
    const auto add = [&](const char* name, unsigned value) {
      properties.push_back({fmt::format("gpu{}_{}", index, name), std::to_string(value)});
    };
    unsigned value = 0;
    if (nvml.call("nvmlDeviceGetClockInfo", device, kSmClock, &value) == 0) add("sm_mhz", value);
    if (nvml.call("nvmlDeviceGetClockInfo", device, kMemoryClock, &value) == 0)
      add("memory_mhz", value);
    value = 0;
    const int listed = nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", device, &value,
                                 static_cast<void*>(nullptr));
    if (listed == 0 || listed == kListTooShort) add("other_processes", value);
  }
  nvml.call("nvmlShutdown");
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

}  // namespace

Properties gather_provenance(const std::vector<std::string>& command) {
  std::vector<std::string> files = command;
  files.front() = find_program(command.front());
  return gather_file_provenance(files);
}

Properties gather_file_provenance(const std::vector<std::string>& files) {
  Properties properties{{"tool_version", GAIA_VERSION}, {"started", utc_now()}};
  for (const std::string& file : files) {
    if (std::string hash = sha256_of_file(file); !hash.empty())
      properties.push_back({"sha256:" + file, std::move(hash)});
  }
  add_gpu_state(properties);
  return properties;
}

std::string sha256_of_file(const std::string& path) {
  std::error_code error;
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  // Files in /proc and /dev have no size, and reading them may take what the program should get.
  const std::uintmax_t size = fs::file_size(path, error);
  if (!error && size > 0 && size <= kLargestHashedFile) SHA256File(path.c_str(), digest.data());
  return digest.data();
}

std::string sha256_of_text(const std::string& text) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  return SHA256Data(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), digest.data());
}

bool driver_is_installed() { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr; }

}  // namespace gaia::cli
