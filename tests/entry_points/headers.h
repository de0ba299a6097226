// The functions that the installed toolkit declares, read from the text of its headers.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gaia::test {

// One ABI of a function, in the terms of the hook table.
struct Abi {
  std::string symbol;
  std::string name;
  int since = 0;  // 0 in CUPTI, which has a name for each ABI
  bool per_thread = false;
  std::vector<std::string> parameters;  // as they are declared
};

struct Api {
  int version = 0;  // of CUDA
  std::vector<Abi> abis;
  std::set<std::string> symbols;  // all that are declared or exported, also without a typedef
};

using Folders = std::vector<std::filesystem::path>;

Api read_driver_api(const Folders& includes);
Api read_cupti_api(const Folders& includes);

// The ABIs in the text of a header like cudaTypedefs.h.
std::vector<Abi> parse_typedefs(const std::string& header);

std::string read_file(const std::filesystem::path& path);

}  // namespace gaia::test
