// The loader binds by name and by the order of its search alone, and that goes wrong in four cases:
//
// - A variable that is named like a driver function, as in `cuInit = dlsym(...)`, is bound to the
//   shim's function.
// - A library that is opened with RTLD_DEEPBIND finds the driver and libc before the shim.
// - A weak reference to a function that the driver or CUPTI lacks finds the shim's.
// - A call of a driver function that is newer than the shim goes straight to the driver.
//
// All are put right in each module once it is relocated, and before its constructors run. Any other
// module is only read.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "shim/hooks/thunks.h"
#include "shim/hooks/tripwires.h"
#include "shim/os/libc_function.h"
#include "shim/os/loader.h"
#include "shim/os/relocations.h"
#include "shim/record/entry_point_names.h"
#include "shim/record/python.h"
#include "shim/record/recorder.h"
#include "trace/modules.h"

namespace gaia::shim {
namespace {

constinit LibcFunction<void*(const char*, int)> libc_dlopen("dlopen");
constinit LibcFunction<int(void*)> next_dlclose("dlclose");

// It stays set: a constructor may open more, and in a module that is bound as usual nothing
// changes.
constinit std::atomic<bool> any_deep_binding{false};

[[gnu::constructor]] void find_loader_functions() {
  libc_dlopen.find();
  next_dlclose.find();
}

// A module that is loaded already, and the libraries that it needs.
class OwnScope {
 public:
  explicit OwnScope(const char* path) : handle_(open_library(path, RTLD_NOLOAD)) {}
  ~OwnScope() {
    if (handle_ != nullptr) next_dlclose(handle_);
  }
  OwnScope(const OwnScope&) = delete;
  OwnScope& operator=(const OwnScope&) = delete;

  [[nodiscard]] void* find(const char* name) const {
    return handle_ != nullptr ? find_symbol(handle_, name) : nullptr;
  }

 private:
  void* handle_;
};

void restore_variable(const link_map& module, const SymbolReference& reference) {
  const char* const name = reference.name;
  if (ELF64_ST_TYPE(reference.symbol.st_info) == STT_FUNC || name[0] != 'c' || name[1] != 'u' ||
      !hook_for_symbol(name))
    return;
  // An executable's copy of a library's variable got nothing from the shim's symbol of no size.
  const bool is_copy = reference.type == R_X86_64_COPY;
  if (is_copy ? reference.symbol.st_size != sizeof(void*) || *reference.slot != nullptr
              : !is_in_shim(*reference.slot))
    return;
  void* variable = find_symbol(RTLD_NEXT, name);
  if (!is_copy && !is_variable(variable)) {
    variable = reference.symbol.st_shndx != SHN_UNDEF
                   ? reinterpret_cast<void*>(module.l_addr + reference.symbol.st_value)
                   : OwnScope(module.l_name).find(name);
  }
  if (is_variable(variable)) reference.bind_to(is_copy ? *static_cast<void**>(variable) : variable);
}

void unbind_absent_function(const SymbolReference& reference) {
  if (ELF64_ST_BIND(reference.symbol.st_info) != STB_WEAK ||
      reference.symbol.st_shndx != SHN_UNDEF || !std::string_view(reference.name).starts_with("cu"))
    return;
  const std::optional<HookId> id = hook_for_symbol(reference.name);
  if (id && is_in_shim(*reference.slot) && !is_present(*id))
    reference.bind_to(find_symbol(RTLD_NEXT, reference.name));
}

void wire_newer_function(const link_map& module, const SymbolReference& reference) {
  const char* const name = reference.name;
  if (reference.symbol.st_shndx != SHN_UNDEF || !has_driver_prefix(name) || hook_for_symbol(name))
    return;
  const int version = version_if_newer(name);
  if (version == 0) return;
  // A call's slot may not be filled in yet. An executable's own symbol would lead back to the slot.
  void* real = *reference.slot;
  if (reference.type == R_X86_64_JUMP_SLOT) {
    real = find_symbol(module.l_name[0] == 0 ? RTLD_NEXT : RTLD_DEFAULT, name);
    if (real == nullptr) real = OwnScope(module.l_name).find(name);
    if (real == nullptr) real = loaded_symbol("libcuda.so", name);
  }
  if (real != nullptr && !is_variable(real)) reference.bind_to(with_tripwire(real, name, version));
}

bool is_file(const link_map* module, std::string_view name) {
  return module != nullptr && trace::file_name(module->l_name).starts_with(name);
}

// Before 2.34, some of its functions lie in the other two.
bool is_glibc(const link_map* module) {
  return is_file(module, "libc.so") || is_file(module, "libdl.so") ||
         is_file(module, "libpthread.so");
}

// What these call in the driver is not the program's doing.
bool is_driver(const link_map& module) {
  return trace::module_role(module.l_name) == trace::ModuleRole::driver &&
         !is_file(&module, "libcudart");
}

// Leaves a reference alone where the module's own libraries have another definition for it.
void hook_deep_bindings(const link_map& module, const Relocations& relocations) {
  if (is_driver(module) || module.l_name[0] == 0) return;
  const OwnScope shim(shim_path().c_str());
  std::optional<OwnScope> own;
  const auto hook_reference = [&](const SymbolReference& reference) {
    if (reference.symbol.st_shndx != SHN_UNDEF || is_in_shim(*reference.slot)) return;
    void* const exported = shim.find(reference.name);
    if (!is_in_shim(exported) || find_symbol(RTLD_DEFAULT, reference.name) != exported) return;
    if (!own) own.emplace(module.l_name);
    void* const real = own->find(reference.name);
    const link_map* const owner = link_map_at(real);
    if (const std::optional<HookId> id = hook_for_symbol(reference.name)) {
      if (is_file(owner, "libcuda.so") || is_file(owner, "libcupti"))
        reference.bind_to(intercept_fetched(*id, real));
    } else if (is_glibc(owner)) {
      reference.bind_to(exported);
    }
  };
  relocations.for_each_address(hook_reference);
  relocations.for_each_call(hook_reference);
}

extern "C" [[gnu::used]] void* gaia_route_dlopen(int flags) {
  if ((flags & RTLD_DEEPBIND) != 0) any_deep_binding = true;
  if (!is_inside_shim()) watch_python_timers_early();
  return reinterpret_cast<void*>(libc_dlopen.find());
}

// Where glibc looks for a library depends on the caller's address, so it must be reached by a jump.
asm(R"(
  .pushsection .text
  .globl dlopen
  .type dlopen,@function
dlopen:
  .cfi_startproc
  endbr64
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  mov %esi, %edi
  call gaia_route_dlopen
  mov 8(%rsp), %rsi
  mov 16(%rsp), %rdi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlopen,.-dlopen
  .popsection
)");

}  // namespace

// Each module's `_init` calls gprof's start-up function if anything defines it. That can be before
// the shim's own constructors have run.
GAIA_EXPORT void on_module_start() asm("__gmon_start__");
void on_module_start() {
  const void* const caller = __builtin_return_address(0);
  const link_map* const module = link_map_at(caller);
  if (module == nullptr || is_in_shim(caller)) return;
  const int saved_errno = errno;
  const Relocations relocations(*module);
  relocations.for_each_address([&](const SymbolReference& reference) {
    restore_variable(*module, reference);
    unbind_absent_function(reference);
  });
  if (!is_driver(*module)) {
    const auto wire = [&](const SymbolReference& each) { wire_newer_function(*module, each); };
    relocations.for_each_address(wire);
    relocations.for_each_call(wire);
  }
  if (any_deep_binding) hook_deep_bindings(*module, relocations);
  errno = saved_errno;
}

}  // namespace gaia::shim
