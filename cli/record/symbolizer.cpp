#include "cli/record/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "analysis/model/symbols.h"
#include "cli/record/function_table.h"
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
      if (std::string_view(text) != "operator()") return analysis::demangle(text);
      // Lambdas share this name, and only their definitions tell them apart.
      Dwarf_Die definition = function;
      dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &definition);
      return "{lambda#" + std::to_string(dwarf_dieoffset(&definition)) + '}';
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
        is_users_(trace::module_role(path) == trace::ModuleRole::user) {
    std::error_code ignored;
    if (!session_ || !std::filesystem::is_regular_file(path, ignored)) return;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (module_ != nullptr && own_build_id() != build_id) module_ = nullptr;
    if (module_ != nullptr) functions_ = FunctionTable(module_);
  }

  const std::vector<SourceLocation>& locate(const trace::Frame& frame,
                                            std::optional<std::uint64_t> callee) {
    std::vector<SourceLocation>& locations = located_[{frame.offset, callee}];
    if (!locations.empty()) return locations;
    if (is_users_) {
      for (const auto& [function, after_jump] : functions_.tail_calls(frame.offset, callee)) {
        add_frame(after_jump != 0 ? after_jump : function + 1, function, after_jump != 0,
                  locations);
      }
    }
    add_frame(frame.offset, frame.function_offset, true, locations);
    return locations;
  }

 private:
  void add_frame(std::uint64_t return_address, std::uint64_t function, bool with_inlined,
                 std::vector<SourceLocation>& locations) {
    const Dwarf_Addr call = return_address - 1;
    std::vector<SourceLocation> calls;
    if (module_ != nullptr && is_users_) calls = from_debug_information(call);
    if (calls.empty()) calls.emplace_back();
    if (calls.back().function.empty()) calls.back().function = functions_.name_at(call);
    for (auto each = with_inlined ? calls.begin() : calls.end() - 1; each != calls.end(); ++each) {
      locations.push_back({each->function, each->file, each->line, each + 1 != calls.end(),
                           return_address, function});
    }
  }

  [[nodiscard]] std::string own_build_id() const {
    const unsigned char* bits = nullptr;
    GElf_Addr address = 0;
    const int length = std::max(0, dwfl_module_build_id(module_, &bits, &address));
    return trace::hexadecimal(
        {reinterpret_cast<const char*>(bits), static_cast<std::size_t>(length)});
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
    std::ranges::reverse(functions);
    for (Dwarf_Die& function : functions) {
      locations.back().function = function_name(function);
      if (dwarf_tag(&function) != DW_TAG_inlined_subroutine) break;
      const char* const file =
          dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr);
      locations.push_back({"", source_path(*unit, file),
                           static_cast<std::uint32_t>(number_of(function, DW_AT_call_line))});
    }
    return locations;
  }

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  bool is_users_;
  Dwfl_Module* module_ = nullptr;
  FunctionTable functions_;
  std::map<std::pair<std::uint64_t, std::optional<std::uint64_t>>, std::vector<SourceLocation>>
      located_;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

void Symbolizer::forget_programs() {
  std::erase_if(binaries_, [](const auto& entry) {
    return trace::module_role(entry.first.first) == trace::ModuleRole::user;
  });
}

const std::vector<SourceLocation>& Symbolizer::locate(const std::string& module,
                                                      const std::string& build_id,
                                                      const trace::Frame& frame,
                                                      std::optional<std::uint64_t> callee) {
  std::unique_ptr<Binary>& binary = binaries_[{module, build_id}];
  if (!binary) binary = std::make_unique<Binary>(module, build_id);
  return binary->locate(frame, callee);
}

}  // namespace gaia::cli
