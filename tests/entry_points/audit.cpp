#include "tests/entry_points/audit.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <regex>
#include <sstream>

#include "shim/record/entry_point_names.h"
#include "shim/record/hook_table.h"

namespace gaia::test {
namespace {

// The handle that a parameter takes by value, as Row::handles has it.
std::string handle_in(const std::string& parameter) {
  static const std::regex by_value(R"(\s*(CUstream|CUevent|CUgraphExec)\b[^*]*)");
  std::smatch match;
  return std::regex_match(parameter, match, by_value) ? match.str(1) : "";
}

bool could_submit_or_order(const Abi& abi) {
  static const std::regex verb("^cuMemcpy|^cuMemset|Launch|Synchronize|Query$|Async$");
  // The structures among these hold a stream.
  static const std::regex handle(R"(\b(CUstream|CUevent|CUgraphExec|CUlaunchConfig|)"
                                 R"(CUDA_LAUNCH_PARAMS\w*|CUDA_GRAPH_INSTANTIATE_PARAMS\w*)\b)");
  return std::regex_search(abi.name, verb) ||
         std::ranges::any_of(abi.parameters, [](const std::string& parameter) {
           return std::regex_search(parameter, handle);
         });
}

class Audit {
 public:
  Audit(const Api& api, const std::vector<Row>& rows) : api_(api) {
    for (const Row& row : rows) {
      if (!rows_.emplace(row.symbol, &row).second) complain(row.symbol, "has two rows");
      hooked_names_.insert(row.name);
    }
  }

  void read_list(const std::string& list) {
    std::istringstream lines(list);
    bool has_reason = false;
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line.starts_with('#')) {
        has_reason = line.size() > 2;
        continue;
      }
      const std::size_t colon = line.find(':');
      std::istringstream words(line.substr(0, colon));
      const std::vector<std::string> names(std::istream_iterator<std::string>(words), {});
      const bool has_own = names.size() == 1 && colon != std::string::npos &&
                           line.find_first_not_of(": ", colon) != std::string::npos;
      for (const std::string& name : names) {
        if (!has_reason) complain(name, "is in a group without a reason");
        if (!listed_.emplace(name, has_own).second) complain(name, "is listed twice");
      }
    }
  }

  void check_api() {
    for (const Abi& abi : api_.abis) {
      symbols_.insert(abi.symbol);
      names_.insert(abi.name);
      if (const auto row = rows_.find(abi.symbol); row != rows_.end()) {
        check_row(*row->second, abi);
      } else {
        check_unhooked(abi);
      }
    }
    for (const std::string& symbol : api_.symbols) {
      if (symbols_.contains(symbol)) continue;
      const std::string name(shim::name_of_symbol(symbol));
      names_.insert(name);
      if (!rows_.contains(symbol)) check_unhooked({.symbol = symbol, .name = name});
    }
  }

  void check_for_stale_names() {
    for (const auto& [symbol, row] : rows_) {
      if (!symbols_.contains(symbol))
        complain(symbol, "has a row, but the headers have no such ABI");
    }
    for (const auto& [name, has_own_reason] : listed_) {
      if (!names_.contains(name)) complain(name, "is listed, but not in the headers");
      if (hooked_names_.contains(name)) complain(name, "is both listed and hooked");
    }
  }

  std::set<std::string> problems;

 private:
  void complain(const std::string& function, const std::string& problem) {
    problems.insert(function + ' ' + problem);
  }

  void check_row(const Row& row, const Abi& abi) {
    if (row.name != abi.name) complain(row.symbol, "is fetched as " + abi.name);
    if (row.since != abi.since) complain(row.symbol, "came with " + std::to_string(abi.since));
    if (row.per_thread != abi.per_thread) complain(row.symbol, "has the wrong default stream");
    if (row.handles.size() < abi.parameters.size()) {
      return complain(row.symbol, "has a handler that drops arguments");
    }
    for (std::size_t i = 0; row.modelled && i < row.handles.size(); ++i) {
      // A handler may pass any argument on unread, but for a stream.
      const std::string declared = i < abi.parameters.size() ? handle_in(abi.parameters[i]) : "";
      if (row.handles[i] != declared && (!row.handles[i].empty() || declared == "CUstream")) {
        complain(row.symbol, "has a handler that mistakes argument " + std::to_string(i));
      }
    }
  }

  void check_unhooked(const Abi& abi) {
    const auto listed = listed_.find(abi.name);
    if (listed == listed_.end()) return complain(abi.symbol, "is neither hooked nor listed");
    if (abi.since > shim::kNewestKnownVersion) complain(abi.symbol, "is newer than the list");
    if (!listed->second && could_submit_or_order(abi)) {
      complain(abi.name, "needs a reason of its own");
    }
  }

  const Api& api_;
  std::map<std::string, const Row*> rows_;
  std::set<std::string> hooked_names_;
  std::map<std::string, bool> listed_;  // whether it has a reason of its own
  std::set<std::string> symbols_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<std::string> audit(const Api& api, const std::vector<Row>& rows,
                               const std::string& list) {
  Audit audit(api, rows);
  audit.read_list(list);
  audit.check_api();
  if (api.version >= shim::kNewestKnownVersion) audit.check_for_stale_names();
  return {audit.problems.begin(), audit.problems.end()};
}

}  // namespace gaia::test
