#include "shim/hooks/lookup.h"

#include <dlfcn.h>

#include <cstring>
#include <tuple>

#include "shim/hooks/thunks.h"
#include "shim/hooks/tripwires.h"
#include "shim/os/loader.h"
#include "shim/record/entry_point_names.h"
#include "trace/modules.h"

namespace gaia::shim {
namespace {

constexpr int kFirstPerThreadVersion = 7000;

// The newest row of this name that the request allows. A request for a version from before
// per-thread streams gets such a row only if the driver answered with that very function.
std::optional<HookId> choose_hook(const char* name, int version, bool per_thread, void* real) {
  std::optional<HookId> newest;
  const auto rank = [](HookId id) { return std::tuple(hook(id).since, hook(id).per_thread); };
  for (std::size_t index = 0; index < kHookCount; ++index) {
    const auto id = static_cast<HookId>(index);
    const Hook& row = hook(id);
    if (std::strcmp(row.name, name) != 0 || row.since > version) continue;
    if (row.per_thread &&
        (!per_thread || (version < kFirstPerThreadVersion && driver_symbol(row.symbol) != real))) {
      continue;
    }
    if (!newest || rank(id) > rank(*newest)) newest = id;
  }
  return newest;
}

// `ask` repeats the request for another version.
void intercept_request(const char* name, void** function, int version, cuuint64_t flags,
                       auto&& ask) {
  if (*function == nullptr) return;
  if (version > kNewestKnownVersion) {
    void* known = nullptr;
    ask(&known, kNewestKnownVersion);
    if (known != *function) {
      // A hook would call it through the wrong ABI. A new ABI of a name that needs no hook needs
      // none either.
      if (is_hooked_name(name) || (known == nullptr && !only_asks(name))) {
        *function = with_tripwire(*function, name, version);
      }
      return;
    }
  }
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  if (const std::optional<HookId> id = choose_hook(name, version, per_thread, *function)) {
    *function = intercept_fetched(*id, *function);
  }
}

bool lies_in(const void* address, std::string_view library) {
  const std::optional<LoadedModule> module = module_at(address);
  return module && trace::file_name(module->path).starts_with(library);
}

bool in_driver_or_cupti(const void* address) {
  return lies_in(address, "libcuda.so") || lies_in(address, "libcupti");
}

// Null unless the driver answers the request with a function that is newer than the table.
void* newer_export(void* library, const char* symbol) {
  if (library == RTLD_NEXT || !has_driver_prefix(symbol)) return nullptr;
  void* const real = find_symbol(library, symbol);
  const int version = real != nullptr && lies_in(real, "libcuda.so") ? version_if_newer(symbol) : 0;
  return version != 0 ? with_tripwire(real, symbol, version) : nullptr;
}

// Either the answer, or the function to which the request is passed on.
struct DlsymRoute {
  void* answer;
  Dlsym pass_to;
};

extern "C" [[gnu::used]] DlsymRoute gaia_route_dlsym(void* library, const char* symbol,
                                                     const void* caller) {
  const DlsymRoute pass_on{nullptr, real_dlsym()};
  if (symbol == nullptr || symbol[0] != 'c' || symbol[1] != 'u') return pass_on;
  const std::optional<HookId> id = hook_for_symbol(symbol);
  if (in_driver_or_cupti(caller)) return pass_on;
  if (!id) {
    void* const newer = newer_export(library, symbol);
    return newer != nullptr ? DlsymRoute{newer, nullptr} : pass_on;
  }

  if (library == RTLD_DEFAULT || library == RTLD_NEXT) {
    return is_present(*id) ? pass_on : DlsymRoute{real_dlsym()(RTLD_NEXT, symbol), nullptr};
  }
  // Some other library's function of the same name reaches the driver by its own look-up.
  void* const real = real_dlsym()(library, symbol);
  return {in_driver_or_cupti(real) ? intercept_fetched(*id, real) : real, nullptr};
}

// RTLD_NEXT and RTLD_DEFAULT depend on the caller's address, so other requests must reach glibc by
// a jump. No compiler here guarantees that for C++.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym,@function
dlsym:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  push %rdx
  .cfi_adjust_cfa_offset 8
  call gaia_route_dlsym
  mov 8(%rsp), %rsi
  mov 16(%rsp), %rdi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  test %rdx, %rdx
  jz 1f
  jmp *%rdx
1:
  ret
  .cfi_endproc
  .size dlsym,.-dlsym
  .popsection
)");

}  // namespace

CUresult get_proc_address_v1(Forward<const char*, void**, int, cuuint64_t> forward,
                             const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = forward(name, function, version, flags);
  if (result == CUDA_SUCCESS) {
    intercept_request(name, function, version, flags,
                      [&](void** out, int other) { forward(name, out, other, flags); });
  }
  return result;
}

CUresult get_proc_address(Forward<const char*, void**, int, cuuint64_t, Word> forward,
                          const char* name, void** function, int version, cuuint64_t flags,
                          Word status) {
  const CUresult result = forward(name, function, version, flags, status);
  if (result == CUDA_SUCCESS) {
    intercept_request(name, function, version, flags,
                      [&](void** out, int other) { forward(name, out, other, flags, 0); });
  }
  return result;
}

}  // namespace gaia::shim
