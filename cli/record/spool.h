#pragma once

#include <filesystem>
#include <functional>
#include <streambuf>
#include <string>
#include <string_view>

#include "cli/os/descriptor.h"

namespace gaia::cli {

// Bytes that go to a private file, and to memory from where the disk takes no more.
class Spool : public std::streambuf {
 public:
  explicit Spool(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Hands `take` the bytes, block by block, until it gives an errno. Gives that, or 0.
  int replay(const std::function<int(std::string_view)>& take) const;

  // Tries the disk again, and gives whether the file now holds everything.
  bool complete_file();

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override;
  int_type overflow(int_type byte) override;

  std::filesystem::path path_;
  Descriptor file_;
  std::string in_memory_;
};

}  // namespace gaia::cli
