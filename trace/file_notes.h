// How a later run of `verify` leaves the program's files as they were. Before a process changes a
// file, it writes a note: this header, the file's absolute path, and then its content. What it only
// appends goes to a file beside the notes instead. Notes never outlive the run.
#pragma once

#include <cstdint>

namespace gaia::trace {

struct FileNote {
  static constexpr const char* kSuffix = ".note";
  static constexpr const char* kAppendedSuffix = ".appended";
  // An empty file that is made before the run. Whatever is newer is the run's own.
  static constexpr const char* kStartName = "start";

  std::int64_t noted_ns = 0;
  std::int64_t modified_s = 0;
  std::int64_t modified_ns = 0;
  std::uint32_t mode = 0;  // 0 where there was no such file
  std::uint32_t path_bytes = 0;
  // Created exclusively, or as a folder for its owner alone: no other run can be using it.
  std::uint64_t is_private = 0;
};

}  // namespace gaia::trace
