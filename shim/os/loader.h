// Questions to the dynamic loader, answered without passing through the shim's own hooks.
#pragma once

#include <link.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gaia::shim {

inline constexpr std::size_t kPageBytes = 4096;

using Dlsym = void* (*)(void*, const char*);

// glibc's dlsym. RTLD_NEXT means "after the shim" when the shim calls it.
Dlsym real_dlsym();

// Leaves no error behind for the program's next dlerror.
void* find_symbol(void* library, const char* name);
void* open_library(const char* path, int flags);

template <class Function>
Function find_function(void* library, const char* name) {
  return reinterpret_cast<Function>(find_symbol(library, name));
}

// From any library that is loaded already, in whatever scope, and whose file's name starts so.
void* loaded_symbol(std::string_view library, const char* name);

struct LoadedModule {
  std::string_view path;  // empty for the executable
  std::uintptr_t bias = 0;
  std::string_view build_id;  // raw bytes
  bool is_code = false;       // at the address that was asked for
  bool is_sealed = false;     // the loader made it read-only there, once it had relocated it
};

std::optional<LoadedModule> module_at(const void* address);
bool is_variable(const void* address);

// These allocate nothing, so signal handlers and allocators can pass through them. Before
// glibc 2.35 they take the recursive lock of dl_iterate_phdr.
const link_map* link_map_at(const void* address);
bool same_module(const void* left, const void* right);
bool is_in_shim(const void* address);

// Empty without /proc.
std::string executable_path();
std::string shim_path();
std::string shim_folder();
std::vector<std::string> loaded_paths();

}  // namespace gaia::shim
