#include "cupti/library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "cupti/host.h"
#include "trace/log_layout.h"
#include "trace/modules.h"

namespace gaia::cupti {
namespace {

constexpr int kOldestMajor = 12;

constinit std::atomic<void*> used_library{nullptr};
constinit std::atomic<pid_t> used_by{0};

// Of two major versions, the one that came later is the program's.
Library mapped_library() {
  std::string latest;
  for (const std::string& path : host::loaded_paths()) {
    if (trace::file_name(path).starts_with("libcupti")) latest = path;
  }
  return {latest.empty() ? nullptr : host::open_library(latest.c_str(), RTLD_NOLOAD), latest};
}

using Folders = std::vector<std::string>;

void add_wheel_folders(const std::string& packages, int major, Folders& folders) {
  for (const std::string& wheel : {"cu" + std::to_string(major), std::string("cuda_cupti")}) {
    const std::string folder = packages + "/nvidia/" + (wheel + "/lib/");
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
  }
}

Folders folders_of_program(int major) {
  Folders folders;
  for (const std::string& path : host::loaded_paths()) {
    if (!trace::is_installed_package(path)) continue;
    add_wheel_folders(path.substr(0, path.find('/', path.find("-packages/"))), major, folders);
  }
  return folders;
}

// Where pip or conda puts CUPTI in the environment that the tool is installed in.
Folders folders_beside_tool(int major) {
  Folders folders;
  std::string prefix = host::own_folder();
  for (int level = 0; level < 2; ++level) prefix = prefix.substr(0, prefix.rfind('/'));
  const std::string libraries = prefix + "/lib/";
  if (DIR* const listing = opendir(libraries.c_str())) {
    while (const dirent* const entry = readdir(listing)) {
      if (!std::string_view(entry->d_name).starts_with("python3")) continue;
      for (const char* const packages : {"/site-packages", "/dist-packages"}) {
        add_wheel_folders(libraries + entry->d_name + packages, major, folders);
      }
    }
    closedir(listing);
  }
  add_wheel_folders(prefix, major, folders);  // pip install --target
  folders.push_back(libraries);
  return folders;
}

// In order of preference. The empty one stands for the loader's own search.
Folders folders_of_machine(int major) {
  Folders folders = folders_beside_tool(major);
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

Library find_library(int driver_version) {
  if (Library mapped = mapped_library(); mapped.handle != nullptr) return mapped;
  if (const char* const chosen = std::getenv(trace::kCuptiVariable)) {
    return {host::open_library(chosen, 0), chosen};
  }
  // A CUDA 12 program may load its own copy later, so that beats a newer one from elsewhere.
  for (const auto folders_of : {folders_of_program, folders_of_machine}) {
    for (int major = driver_version / 1000; major >= kOldestMajor; --major) {
      for (const std::string& folder : folders_of(major)) {
        const std::string path = folder + "libcupti.so." + std::to_string(major);
        if (void* const handle = host::open_library(path.c_str(), 0)) return {handle, path};
      }
    }
  }
  return {nullptr, "libcupti"};
}

}  // namespace

void* mapped_symbol(const char* symbol) {
  void* const handle = mapped_library().handle;
  return handle == nullptr ? nullptr : host::find_symbol(handle, symbol);
}

Library load_library(int driver_version) {
  Library library = find_library(driver_version);
  used_library = library.handle;
  used_by = getpid();
  return library;
}

void make_way_for_second_api() {
  void* const library = used_by == getpid() ? used_library.load() : nullptr;
  // This function came with that version.
  if (library == nullptr || host::find_symbol(library, "cuptiGetTimestamp_v2") == nullptr) return;
  if (const auto finalize = host::find_function<int (*)()>(library, "cuptiFinalize")) finalize();
}

}  // namespace gaia::cupti
