#include "shim/os/relocations.h"

#include <sys/mman.h>

#include <algorithm>

#include "shim/os/loader.h"

namespace gaia::shim {

Relocations::Relocations(const link_map& module) : bias_(module.l_addr) {
  const auto value = [&](ElfW(Sxword) tag) -> ElfW(Xword) {
    for (const ElfW(Dyn)* entry = module.l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  };
  // The loader has added the bias already, unless the section is read-only.
  const auto address = [&](ElfW(Sxword) tag) {
    const ElfW(Addr) given = value(tag);
    return given < bias_ ? given + bias_ : given;
  };
  const auto table = [&](ElfW(Sxword) start, ElfW(Sxword) bytes) {
    return std::span(reinterpret_cast<const ElfW(Rela)*>(address(start)),
                     value(bytes) / sizeof(ElfW(Rela)));
  };
  symbols_ = reinterpret_cast<const ElfW(Sym)*>(address(DT_SYMTAB));
  names_ = reinterpret_cast<const char*>(address(DT_STRTAB));
  calls_ = table(DT_JMPREL, DT_PLTRELSZ);
  addresses_ = table(DT_RELA, DT_RELASZ);
  // Most name no symbol, and those come first.
  addresses_ = addresses_.subspan(std::min(value(DT_RELACOUNT), addresses_.size()));
}

void SymbolReference::bind_to(void* address) const {
  const std::optional<LoadedModule> module = module_at(slot);
  if (!module || module->is_code) return;
  void* const page =
      reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(slot) / kPageBytes * kPageBytes);
  if (module->is_sealed && mprotect(page, kPageBytes, PROT_READ | PROT_WRITE) != 0) return;
  *slot = address;
  if (module->is_sealed) mprotect(page, kPageBytes, PROT_READ);
}

}  // namespace gaia::shim
