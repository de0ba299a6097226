// Turns module offsets into functions and source lines, after the run and outside the program.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace gaia::cli {

struct SourceLocation {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // The calls that a return address stands for, inlined ones first, and always at least one. They
  // are blank where the file is gone or no longer has this build id.
  const std::vector<SourceLocation>& locate(const std::string& module, const std::string& build_id,
                                            std::uint64_t offset);

 private:
  class Binary;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
};

}  // namespace gaia::cli
