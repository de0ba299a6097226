#include "cli/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <unordered_map>

#include "analysis/symbols.h"
#include "trace/modules.h"

namespace gaia::cli {
namespace {

// By build id alone: the standard search would also ask debuginfod servers.
constexpr Dwfl_Callbacks kCallbacks{dwfl_build_id_find_elf, dwfl_build_id_find_debuginfo,
                                    dwfl_offline_section_address, nullptr};

std::string function_name(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    if (const char* const text =
            dwarf_formstring(dwarf_attr_integrate(&function, name, &attribute))) {
      // Lambdas share this name, and only their lines tell them apart.
      int line = 0;
      const bool is_lambda =
          std::string_view(text) == "operator()" && dwarf_decl_line(&function, &line) == 0;
      return is_lambda ? "{lambda at line " + std::to_string(line) + '}' : analysis::demangle(text);
    }
  }
  return {};
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* const folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  const bool join = folder != nullptr && folder[0] == '/';
  return (std::filesystem::path(join ? folder : "") / file).lexically_normal();
}

// Appends the functions that hold the address, outermost first. dwarf_getscopes would miss those
// that are defined inside another function, as lambdas are.
bool find_functions(Dwarf_Die parent, Dwarf_Addr address, std::vector<Dwarf_Die>& found) {
  Dwarf_Die child;
  for (int more = dwarf_child(&parent, &child); more == 0; more = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_function && dwarf_haspc(&child, address) == 1) {
      found.push_back(child);
      find_functions(child, address, found);
      return true;
    }
    const bool may_hold = tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
                          tag == DW_TAG_subprogram || tag == DW_TAG_structure_type ||
                          tag == DW_TAG_class_type;
    if (may_hold && find_functions(child, address, found)) return true;
  }
  return false;
}

}  // namespace

class Symbolizer::Binary {
 public:
  Binary(const std::string& path, const std::string& build_id)
      : session_(dwfl_begin(&kCallbacks), dwfl_end),
        // Nothing points at a line of the system's or the driver's, and their DWARF is slow.
        wants_lines_(trace::module_role(path) == trace::ModuleRole::user) {
    std::error_code ignored;
    if (!session_ || !std::filesystem::is_regular_file(path, ignored)) return;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (module_ != nullptr && own_build_id() != build_id) module_ = nullptr;
    if (module_ != nullptr) index_symbols();
  }

  const std::vector<SourceLocation>& locate(std::uint64_t return_address) {
    std::vector<SourceLocation>& locations = located_[return_address];
    if (locations.empty()) {
      const Dwarf_Addr call = return_address - 1;
      if (module_ != nullptr && wants_lines_) locations = from_debug_information(call);
      if (locations.empty()) locations.emplace_back();
      if (locations.back().function.empty()) locations.back().function = symbol_at(call);
    }
    return locations;
  }

 private:
  struct Symbol {
    GElf_Addr start;
    GElf_Xword size;
    const char* name;
  };

  [[nodiscard]] std::string own_build_id() const {
    const unsigned char* bits = nullptr;
    GElf_Addr address = 0;
    const int length = std::max(0, dwfl_module_build_id(module_, &bits, &address));
    return trace::hexadecimal(
        {reinterpret_cast<const char*>(bits), static_cast<std::size_t>(length)});
  }

  // libdw scans the whole table for each address, which takes minutes on a framework's.
  void index_symbols() {
    const int count = dwfl_module_getsymtab(module_);
    for (int i = 0; i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr start = 0;
      const char* const name =
          dwfl_module_getsym_info(module_, i, &symbol, &start, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
        symbols_.push_back({start, symbol.st_size, name});
      }
    }
    std::ranges::stable_sort(symbols_, {}, &Symbol::start);
  }

  [[nodiscard]] std::string symbol_at(Dwarf_Addr address) const {
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
    if (after == symbols_.begin()) return {};
    const Symbol& symbol = *std::prev(after);
    if (address - symbol.start >= symbol.size) return {};
    const std::string name = symbol.name;
    return analysis::demangle(name.substr(0, name.find('@')));
  }

  std::vector<SourceLocation> from_debug_information(Dwarf_Addr address) {
    // By the units' own ranges: clang writes no table of them.
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = nullptr;
    do {
      unit = dwfl_module_nextcu(module_, unit, &bias);
    } while (unit != nullptr && dwarf_haspc(unit, address - bias) != 1);
    Dwarf_Line* const line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    if (line == nullptr) return {};
    int number = 0;
    dwarf_lineno(line, &number);
    std::vector<SourceLocation> locations{
        {"", source_path(*unit, dwarf_linesrc(line, nullptr, nullptr)),
         static_cast<std::uint32_t>(number)}};

    std::vector<Dwarf_Die> functions;
    find_functions(*unit, address - bias, functions);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
      locations.back().function = function_name(*function);
      if (dwarf_tag(&*function) != DW_TAG_inlined_subroutine) break;
      const char* const file =
          dwarf_filesrc(files, number_of(*function, DW_AT_call_file), nullptr, nullptr);
      locations.push_back({"", source_path(*unit, file),
                           static_cast<std::uint32_t>(number_of(*function, DW_AT_call_line))});
    }
    return locations;
  }

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  bool wants_lines_;
  Dwfl_Module* module_ = nullptr;
  std::vector<Symbol> symbols_;
  std::unordered_map<std::uint64_t, std::vector<SourceLocation>> located_;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

const std::vector<SourceLocation>& Symbolizer::locate(const std::string& module,
                                                      const std::string& build_id,
                                                      std::uint64_t offset) {
  std::unique_ptr<Binary>& binary = binaries_[{module, build_id}];
  if (!binary) binary = std::make_unique<Binary>(module, build_id);
  return binary->locate(offset);
}

}  // namespace gaia::cli
