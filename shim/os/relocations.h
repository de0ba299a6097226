// A loaded module's references to symbols, as the loader has filled them in.
#pragma once

#include <link.h>

#include <span>

namespace gaia::shim {

struct SymbolReference {
  const char* name;
  const ElfW(Sym) & symbol;
  unsigned type;  // R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_64 or R_X86_64_COPY
  void** slot;

  void bind_to(void* address) const;
};

class Relocations {
 public:
  explicit Relocations(const link_map& module);

  // Those that take a symbol's address, or copy a variable.
  void for_each_address(auto&& visit) const { for_each_of(addresses_, visit); }
  // Those of calls, which the loader may fill in only at the first.
  void for_each_call(auto&& visit) const { for_each_of(calls_, visit); }

 private:
  void for_each_of(std::span<const ElfW(Rela)> table, auto&& visit) const {
    for (const ElfW(Rela) & entry : table) {
      const auto type = static_cast<unsigned>(ELF64_R_TYPE(entry.r_info));
      if (entry.r_addend != 0 || (type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT &&
                                  type != R_X86_64_64 && type != R_X86_64_COPY))
        continue;
      const ElfW(Sym)& symbol = symbols_[ELF64_R_SYM(entry.r_info)];
      visit(SymbolReference{names_ + symbol.st_name, symbol, type,
                            reinterpret_cast<void**>(bias_ + entry.r_offset)});
    }
  }

  ElfW(Addr) bias_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  std::span<const ElfW(Rela)> addresses_;
  std::span<const ElfW(Rela)> calls_;
};

}  // namespace gaia::shim
