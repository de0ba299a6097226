#include "tests/entry_points/headers.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <stdexcept>

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::string without_comments(const std::string& text) {
  std::string code;
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '/' && (text[at + 1] == '*' || text[at + 1] == '/')) {
      const std::string end = text[at + 1] == '*' ? "*/" : "\n";
      at = std::min(text.find(end, at + 2), text.size()) + end.size();
      code += ' ';
    } else {
      code += text[at++];
    }
  }
  return code;
}

// The groups of `pattern` in each statement, from `word` on. Every branch of an #if is read, and so
// are the ABIs that only __CUDA_API_VERSION_INTERNAL shows.
std::vector<std::vector<std::string>> find_all(const std::string& header, const std::string& word,
                                               const std::regex& pattern) {
  std::vector<std::vector<std::string>> found;
  for (const std::string& statement : split(without_comments(header), ';')) {
    const auto from = static_cast<std::ptrdiff_t>(std::min(statement.find(word), statement.size()));
    if (std::smatch match;
        std::regex_search(statement.begin() + from, statement.end(), match, pattern)) {
      found.emplace_back(match.begin(), match.end());
    }
  }
  return found;
}

std::vector<std::string> parameters_of(const std::string& list) {
  return list == "void" ? std::vector<std::string>() : split(list, ',');
}

std::string read_headers(const Folders& includes, const std::regex& names) {
  std::string text;
  for (const fs::path& folder : includes) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (std::regex_match(file.path().filename().string(), names)) text += read_file(file) + ";\n";
    }
  }
  return text;
}

int version_of(const Folders& includes) {
  const std::string definition = "#define CUDA_VERSION ";
  const std::string header = read_headers(includes, std::regex(R"(cuda\.h)"));
  return std::stoi(header.substr(header.find(definition) + definition.size(), 8));
}

// A toolkit has a stub of the driver, and its wheels have none.
void add_stub_exports(const Folders& includes, std::set<std::string>& symbols) {
  const std::regex driver_function(R"(cu[A-Z]\w+)");
  for (const fs::path& folder : includes) {
    const fs::path stub = folder / "../lib/stubs/libcuda.so";
    if (!fs::exists(stub)) continue;
    for (const std::string& text : split(read_file(stub), '\0')) {
      if (text.starts_with("cu") && std::regex_match(text, driver_function)) symbols.insert(text);
    }
  }
}

}  // namespace

std::vector<Abi> parse_typedefs(const std::string& header) {
  const auto typedefs = find_all(
      header, "*PFN_", std::regex(R"(\*PFN_(\w+)_v(\d+)(_ptsz|_ptds)?\s*\)\s*\(([^)]*)\))"));
  std::map<std::string, std::set<int>> versions;
  for (const auto& groups : typedefs) {
    if (groups[3].empty()) versions[groups[1]].insert(std::stoi(groups[2]));
  }
  std::vector<Abi> abis;
  for (const auto& groups : typedefs) {
    // A per-thread variant has the version at which it came, and belongs to the ABI of that time.
    const std::set<int>& known = versions[groups[1]];
    const auto later = known.upper_bound(std::stoi(groups[2]));
    if (later == known.begin()) throw std::runtime_error("there is no ABI for " + groups[0]);
    const auto number = std::distance(known.begin(), later);
    abis.push_back({groups[1] + (number > 1 ? "_v" + std::to_string(number) : "") + groups[3],
                    groups[1], *std::prev(later), !groups[3].empty(), parameters_of(groups[4])});
  }
  return abis;
}

Api read_driver_api(const Folders& includes) {
  Api api{version_of(includes),
          parse_typedefs(read_headers(includes, std::regex(R"(cuda\w*Typedefs\.h)")))};
  for (const auto& groups :
       find_all(read_headers(includes, std::regex(R"(cuda(GL|EGL|VDPAU|Profiler)?\.h)")),
                "CUDAAPI cu", std::regex(R"(CUDAAPI (\w+)\s*\()"))) {
    api.symbols.insert(groups[1]);
  }
  add_stub_exports(includes, api.symbols);
  return api;
}

Api read_cupti_api(const Folders& includes) {
  Api api{version_of(includes)};
  for (const auto& groups :
       find_all(read_headers(includes, std::regex(R"(cupti\w*\.h)")), "CUptiResult",
                std::regex(R"(CUptiResult\s+(?:CUPTIAPI\s+)?(cupti\w+)\s*\(([^)]*)\))"))) {
    api.abis.push_back({groups[1], groups[1], 0, false, parameters_of(groups[2])});
  }
  return api;
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

}  // namespace gaia::test
