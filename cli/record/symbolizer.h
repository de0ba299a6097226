// Turns module offsets into functions and source lines, after the run and outside the program.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trace/records.h"

namespace gaia::cli {

struct SourceLocation {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  bool inlined = false;
  std::uint64_t offset = 0;
  std::uint64_t function_offset = 0;
};

class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // The calls that a frame stands for, innermost first: tail calls, inlined ones, and its own. They
  // are blank where the file is gone or no longer has this build id. `callee` is the function of
  // the frame beneath, if that is in the same module.
  const std::vector<SourceLocation>& locate(const std::string& module, const std::string& build_id,
                                            const trace::Frame& frame,
                                            std::optional<std::uint64_t> callee);

  // Closes the programs' own modules, and keeps the libraries that the next program will use too.
  void forget_programs();

 private:
  class Binary;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
};

}  // namespace gaia::cli
