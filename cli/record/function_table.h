// A binary's functions, by its symbol table, and the direct calls and jumps between them (x86-64).
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gaia::cli {

class FunctionTable {
 public:
  FunctionTable() = default;
  explicit FunctionTable(Dwfl_Module* module);

  // Demangled; empty where no symbol covers the address.
  [[nodiscard]] std::string name_at(std::uint64_t address) const;

  struct TailCall {
    std::uint64_t function = 0;
    std::uint64_t after_jump = 0;  // 0 where the jump cannot be told
  };

  // A function that ends in a call jumps to it, and leaves no frame; `void f() { k<<<1, 1>>>(); }`
  // does. This gives those between the call that returns to `return_address` and the function at
  // `callee`, innermost first. `callee` is none where that function lies in another module.
  [[nodiscard]] std::vector<TailCall> tail_calls(std::uint64_t return_address,
                                                 std::optional<std::uint64_t> callee) const;

 private:
  struct Function {
    std::uint64_t start;
    std::uint64_t size;
    const char* name;
  };

  [[nodiscard]] const Function* function_at(std::uint64_t address) const;
  [[nodiscard]] std::span<const std::uint8_t> code_at(std::uint64_t address,
                                                      std::uint64_t size) const;
  [[nodiscard]] bool is_plt(std::uint64_t address) const;
  [[nodiscard]] std::vector<TailCall> jumps_from(const Function& function,
                                                 std::optional<std::uint64_t> callee,
                                                 int depth) const;

  Dwfl_Module* module_ = nullptr;
  std::vector<Function> functions_;
};

}  // namespace gaia::cli
