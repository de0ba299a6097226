// The files that a verdict is about, as they were when its job came in.
//
// A model's imports and reads show only once it runs, and by then a loop may have rewritten them.
// So its text is searched for names, and whatever they could stand for is taken at once. A file too
// many costs a copy. One that is missed is read in place, and must then not change (see job.h).
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace gaia::cli {

inline constexpr std::size_t kMostSourceFiles = 256;

using WallTime = std::chrono::system_clock::time_point;

struct SourceFile {
  std::string fingerprint;
  std::shared_ptr<const std::string> bytes;  // null where it is too large to hold
  bool is_executable = false;
  std::filesystem::path stand_in;  // on a cluster's node: where one without `bytes` has arrived
};

using SourceFiles = std::map<std::filesystem::path, SourceFile>;

// Of one model.
struct Sources {
  std::set<std::filesystem::path> files;
  std::set<std::filesystem::path> folders;  // in which its names were looked up
  // Those that a compiler may get by their absolute paths, and read unseen by the harness.
  std::set<std::filesystem::path> exposed;
};

// Jobs share the bytes that they have in common.
SourceFile hold_bytes(std::string bytes, bool is_executable = false);
// Throws Failure where it cannot be read.
SourceFile hold_file(const std::filesystem::path& path);

// `taken` holds the model's own file, and gets the others.
Sources take_sources(const std::filesystem::path& model, SourceFiles& taken);

// The SHA-256, or the size and date of a large file. Empty where there is no such file.
std::string fingerprint_of(const std::filesystem::path& path);

// Differs after every write, and is empty where there is no such file.
std::string stamp_of(const std::filesystem::path& path);

bool is_source_code(const std::filesystem::path& path);
// True for one that is gone, too.
bool has_changed_since(const std::filesystem::path& path, WallTime time);

}  // namespace gaia::cli
