#include "shim/os/loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <span>

#include "trace/modules.h"

#if !__GLIBC_PREREQ(2, 35)
// A shim that is built for an older glibc still uses the function where it meets one that has it.
struct dl_find_object {
  unsigned long long dlfo_flags;
  void* dlfo_map_start;
  void* dlfo_map_end;
  link_map* dlfo_link_map;
  std::array<std::uint64_t, 8> rest;
};
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] int _dl_find_object(void* address, dl_find_object* result);
#endif

namespace gaia::shim {
namespace {

std::string_view find_build_id(const dl_phdr_info& module) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
    std::string_view notes(reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr),
                           segment.p_memsz);
    while (notes.size() >= sizeof(ElfW(Nhdr))) {
      ElfW(Nhdr) note;
      std::memcpy(&note, notes.data(), sizeof note);
      const std::size_t content = sizeof note + (std::size_t{note.n_namesz} + 3) / 4 * 4;
      const std::size_t next = content + (std::size_t{note.n_descsz} + 3) / 4 * 4;
      if (next > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(content, note.n_descsz);
      notes.remove_prefix(next);
    }
  }
  return {};
}

// Null unless the module holds the address.
const ElfW(Phdr) * segment_at(const dl_phdr_info& module, const void* address) {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - module.dlpi_addr;
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

#if !__GLIBC_PREREQ(2, 35)
const link_map* search_link_maps(const void* address) {
  std::pair<const void*, const link_map*> search{address, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* data) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(data);
        if (segment_at(*module, wanted) == nullptr) return 0;
        // The list stands still during this call.
        found = _r_debug.r_map;
        while (found != nullptr && found->l_name != module->dlpi_name) found = found->l_next;
        return 1;
      },
      &search);
  return search.second;
}
#endif

const void* address_in_shim() { return reinterpret_cast<const void*>(&address_in_shim); }

}  // namespace

Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> found{nullptr};
  Dlsym function = found.load(std::memory_order_relaxed);
  if (function == nullptr) {
    // Every glibc has this version, and since 2.34 it is the same function as the default one.
    function = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
    found.store(function, std::memory_order_relaxed);
  }
  return function;
}

void* find_symbol(void* library, const char* name) {
  void* const symbol = real_dlsym()(library, name);
  if (symbol == nullptr) dlerror();
  return symbol;
}

void* open_library(const char* path, int flags) {
  void* const library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
  if (library == nullptr) dlerror();
  return library;
}

void* loaded_symbol(std::string_view library, const char* name) {
  for (const std::string& path : loaded_paths()) {
    if (!trace::file_name(path).starts_with(library)) continue;
    void* const handle = open_library(path.c_str(), RTLD_NOLOAD);
    if (void* const symbol = handle != nullptr ? find_symbol(handle, name) : nullptr) return symbol;
  }
  return nullptr;
}

std::optional<LoadedModule> module_at(const void* address) {
  struct Search {
    const void* address;
    std::optional<LoadedModule> found;
  } search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* data) {
        auto& [wanted, found] = *static_cast<Search*>(data);
        const ElfW(Phdr)* const holder = segment_at(*module, wanted);
        if (holder == nullptr) return 0;
        const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(wanted) - module->dlpi_addr;
        const std::span segments(module->dlpi_phdr, module->dlpi_phnum);
        // The loader rounds both ends down to a page.
        const auto seals = [&](const ElfW(Phdr) & segment) {
          return segment.p_type == PT_GNU_RELRO &&
                 offset / kPageBytes >= segment.p_vaddr / kPageBytes &&
                 offset / kPageBytes < (segment.p_vaddr + segment.p_memsz) / kPageBytes;
        };
        found = LoadedModule{module->dlpi_name, module->dlpi_addr, find_build_id(*module),
                             (holder->p_flags & PF_X) != 0, std::ranges::any_of(segments, seals)};
        return 1;
      },
      &search);
  return search.found;
}

bool is_variable(const void* address) {
  const std::optional<LoadedModule> module = module_at(address);
  return module && !module->is_code;
}

const link_map* link_map_at(const void* address) {
#if !__GLIBC_PREREQ(2, 35)
  if (_dl_find_object == nullptr) return search_link_maps(address);
#endif
  dl_find_object found;
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

bool same_module(const void* left, const void* right) {
  const link_map* const first = link_map_at(left);
  return first != nullptr && first == link_map_at(right);
}

bool is_in_shim(const void* address) { return same_module(address, address_in_shim()); }

// Not by realpath: an older glibc's takes 8 KiB of stack to follow a link.
std::string executable_path() {
  std::string path(PATH_MAX, '\0');
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  path.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  return path;
}

std::string shim_path() {
  return std::string(module_at(address_in_shim()).value_or(LoadedModule{}).path);
}

std::string shim_folder() {
  // The launcher may preload the shim through a link.
  const std::string loaded = shim_path();
  std::string path(PATH_MAX, '\0');
  if (realpath(loaded.c_str(), path.data()) == nullptr) path = loaded;
  return path.substr(0, path.rfind('/', path.find('\0')));
}

std::vector<std::string> loaded_paths() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* data) {
        static_cast<std::vector<std::string>*>(data)->emplace_back(module->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace gaia::shim
