#include "cli/record/function_table.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "analysis/model/symbols.h"

namespace gaia::cli {
namespace {

constexpr std::uint8_t kCall = 0xe8;
constexpr std::uint8_t kJump = 0xe9;
constexpr std::uint8_t kShortJump = 0xeb;
constexpr int kLongestChain = 3;

// Where the direct call or jump at the start of `code` leads, and its length.
template <class Displacement>
std::pair<std::uint64_t, std::size_t> destination(std::span<const std::uint8_t> code,
                                                  std::uint64_t address) {
  constexpr std::size_t kLength = 1 + sizeof(Displacement);
  if (code.size() < kLength) return {};
  Displacement displacement = 0;
  std::memcpy(&displacement, &code[1], sizeof displacement);
  return {address + kLength + static_cast<std::uint64_t>(std::int64_t{displacement}), kLength};
}

}  // namespace

// libdw scans the whole table for each address, which takes minutes on a framework's.
FunctionTable::FunctionTable(Dwfl_Module* module) : module_(module) {
  const int count = dwfl_module_getsymtab(module);
  for (int i = 0; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* const name =
        dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
      functions_.push_back({start, symbol.st_size, name});
    }
  }
  std::ranges::stable_sort(functions_, {}, &Function::start);
}

std::string FunctionTable::name_at(std::uint64_t address) const {
  const Function* const function = function_at(address);
  const std::string name = function != nullptr ? function->name : "";
  return analysis::demangle(name.substr(0, name.find('@')));
}

std::vector<FunctionTable::TailCall> FunctionTable::tail_calls(
    std::uint64_t return_address, std::optional<std::uint64_t> callee) const {
  const std::span<const std::uint8_t> call = code_at(return_address - 5, 5);
  if (call.empty() || call[0] != kCall) return {};
  const std::uint64_t target = destination<std::int32_t>(call, return_address - 5).first;
  const Function* const called = function_at(target);
  if (called == nullptr || called->start != target || callee == target) return {};
  // Part of a function may be split off, as `name.cold`.
  const Function* const running = callee ? function_at(*callee) : nullptr;
  if (callee && (running == nullptr ||
                 std::string_view(running->name).starts_with(called->name + std::string(".")))) {
    return {};
  }
  std::vector<TailCall> chain = jumps_from(*called, callee, kLongestChain);
  if (chain.empty()) chain.push_back({target, 0});
  return chain;
}

// It looks at every byte rather than decode instructions: no chance displacement hits the callee.
std::vector<FunctionTable::TailCall> FunctionTable::jumps_from(const Function& function,
                                                               std::optional<std::uint64_t> callee,
                                                               int depth) const {
  const std::span<const std::uint8_t> code = code_at(function.start, function.size);
  std::vector<TailCall> chain;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] != kJump && code[at] != kShortJump) continue;
    const auto [target, length] =
        code[at] == kJump ? destination<std::int32_t>(code.subspan(at), function.start + at)
                          : destination<std::int8_t>(code.subspan(at), function.start + at);
    std::vector<TailCall> inner;
    if (callee ? target != *callee : !is_plt(target)) {
      const Function* const next = function_at(target);
      if (depth == 1 || next == nullptr || next == &function || next->start != target) continue;
      inner = jumps_from(*next, callee, depth - 1);
      if (inner.empty()) continue;
    }
    if (!chain.empty()) return {{function.start, 0}};
    chain = std::move(inner);
    chain.push_back({function.start, function.start + at + length});
  }
  return chain;
}

const FunctionTable::Function* FunctionTable::function_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  if (after == functions_.begin()) return nullptr;
  const Function& function = *std::prev(after);
  return address - function.start < function.size ? &function : nullptr;
}

std::span<const std::uint8_t> FunctionTable::code_at(std::uint64_t address,
                                                     std::uint64_t size) const {
  Dwarf_Addr offset = address;
  Dwarf_Addr bias = 0;
  Elf_Scn* const section =
      module_ != nullptr ? dwfl_module_address_section(module_, &offset, &bias) : nullptr;
  const Elf_Data* const data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr || offset > data->d_size ||
      size > data->d_size - offset)
    return {};
  return {static_cast<const std::uint8_t*>(data->d_buf) + offset, size};
}

// A stub that jumps on through the global offset table, perhaps after `endbr64` and `bnd`.
bool FunctionTable::is_plt(std::uint64_t address) const {
  constexpr std::array<std::uint8_t, 2> kJumpThroughTable{0xff, 0x25};
  const std::span<const std::uint8_t> stub = code_at(address, 7);
  return function_at(address) == nullptr &&
         std::search(stub.begin(), stub.end(), kJumpThroughTable.begin(),
                     kJumpThroughTable.end()) != stub.end();
}

}  // namespace gaia::cli
