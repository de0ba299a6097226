// What a process printed, from the copy that its shim kept (trace::OutputCopy).
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "trace/records.h"

namespace gaia::cli {

struct PrintedText {
  struct Mark {
    std::size_t offset = 0;
    std::uint64_t next_entry = 0;  // of the first call that followed the text from here on
  };

  std::string text;
  std::vector<Mark> marks;  // by offset
};

// Empty where there is no copy.
PrintedText read_printed_text(const std::filesystem::path& logs,
                              const trace::ProcessBegin& process);

}  // namespace gaia::cli
