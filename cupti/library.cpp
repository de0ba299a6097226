#include "cupti/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "shim/loader.h"
#include "trace/log_layout.h"
#include "trace/modules.h"

namespace gaia::cupti {
namespace {

constexpr int kOldestMajor = 12;

// Of two major versions, the one that came later is the program's.
Library mapped_library() {
  std::string latest;
  for (const std::string& path : shim::loaded_paths()) {
    if (trace::file_name(path).starts_with("libcupti")) latest = path;
  }
  return {latest.empty() ? nullptr : shim::open_library(latest.c_str(), RTLD_NOLOAD), latest};
}

// In order of preference. The empty one stands for the loader's own search.
std::vector<std::string> candidate_folders(int major) {
  std::vector<std::string> folders;
  for (const std::string& path : shim::loaded_paths()) {
    if (!trace::is_installed_package(path)) continue;
    const std::string packages = path.substr(0, path.find('/', path.find("-packages/")));
    for (const std::string& wheel : {"cu" + std::to_string(major), std::string("cuda_cupti")}) {
      const std::string folder = packages + "/nvidia/" + (wheel + "/lib/");
      if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
    }
  }
  folders.emplace_back();
  for (const char* const root : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr) continue;
    for (const char* const folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      folders.push_back(std::string(root) + folder);
    }
  }
  return folders;
}

}  // namespace

void* mapped_symbol(const char* symbol) {
  void* const handle = mapped_library().handle;
  return handle == nullptr ? nullptr : shim::find_symbol(handle, symbol);
}

Library load_library(int driver_version) {
  if (Library mapped = mapped_library(); mapped.handle != nullptr) return mapped;
  if (const char* const chosen = std::getenv(trace::kCuptiVariable)) {
    return {shim::open_library(chosen, 0), chosen};
  }
  for (int major = driver_version / 1000; major >= kOldestMajor; --major) {
    for (const std::string& folder : candidate_folders(major)) {
      const std::string path = folder + "libcupti.so." + std::to_string(major);
      if (void* const handle = shim::open_library(path.c_str(), 0)) return {handle, path};
    }
  }
  return {nullptr, "libcupti"};
}

}  // namespace gaia::cupti
