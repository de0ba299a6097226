#pragma once

#include <filesystem>
#include <string>

namespace gaia::cli {

// These throw Failure, naming the file and the cause.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);

// Throws where the file could not be written, so that no long run is made in vain. It changes
// nothing on disk.
void check_writable(const std::filesystem::path& path);

// Creates an empty file in the current folder, named after the program and the time, that no other
// run can also have chosen.
std::filesystem::path reserve_trace_name(const std::string& program);

}  // namespace gaia::cli
