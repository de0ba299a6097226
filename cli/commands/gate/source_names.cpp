#include "cli/commands/gate/source_names.h"

#include <algorithm>
#include <array>
#include <vector>

namespace gaia::cli {
namespace {

constexpr std::size_t kLongestQuotedName = 1024;

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

bool mentions(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

bool begins_import(std::string_view line) {
  return line.starts_with("import ") || mentions(line, "; import ") ||
         mentions(line, ": import ") || (mentions(line, "from ") && mentions(line, " import"));
}

void add_module_names(std::string_view line, std::set<std::string>& names) {
  for (const std::string_view word : pieces_of(line.substr(0, line.find('#')), " \t.,;:()\\")) {
    names.emplace(word);
    names.insert(std::string(word) + ".py");
  }
}

// Each string, or its end after the last field of an f-string.
void add_quoted_names(std::string_view line, const std::string& stem,
                      std::set<std::string>& names) {
  std::size_t start = line.find_first_of("\"'");
  while (start != std::string_view::npos) {
    const std::size_t end = line.find_first_of("\"'}", start + 1);
    if (end == std::string_view::npos) return;
    std::string name(line.substr(start + 1, end - start - 1));
    start = end;
    if (name.starts_with("-I")) name.erase(0, 2);
    if (line[end] == '}' || name.empty() || name.size() > kLongestQuotedName) continue;
    if (name.starts_with('.')) names.insert(stem + name);  // as in with_suffix(".cu")
    names.insert(name + ".py");
    names.insert(std::move(name));
  }
}

}  // namespace

std::set<std::string> names_in(std::string_view text, const std::string& stem) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::set<std::string> names{"__init__.py"};
  bool import_goes_on = false;
  for (std::string_view line : pieces_of(text, "\r\n")) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    // A try's comments often name the try before it.
    if (line.starts_with("# ") || line.starts_with("//")) continue;
    if (import_goes_on || begins_import(line)) {
      add_module_names(line, names);
      import_goes_on = (import_goes_on || mentions(line, "(")) && !mentions(line, ")");
    }
    if (mentions(line, "sys.path") || mentions(line, ".parent.parent") ||
        mentions(line, ".parents["))
      names.insert("..");
    add_quoted_names(line, stem, names);
    for (const std::string_view word : pieces_of(line, " \t\"'<>{}()[],;=")) {
      if (is_native_code(word)) names.emplace(word);
    }
  }
  return names;
}

bool is_native_code(std::string_view name) {
  constexpr std::array kEndings{".cu",  ".cuh", ".c",   ".cc",  ".cpp", ".cxx",   ".h",
                                ".hpp", ".inl", ".inc", ".ptx", ".so",  ".cubin", ".fatbin"};
  return std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace gaia::cli
