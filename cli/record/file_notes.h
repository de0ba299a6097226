// The reading side of trace/file_notes.h: puts back the files that a run has changed.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace gaia::cli {

// Makes the folder that a run's processes write their notes to.
void begin_file_notes(const std::filesystem::path& folder);

// Whether the run changed any file but by appending to it, so that two such runs would clash.
bool has_changed_files(const std::filesystem::path& folder);

// The beginnings of all that the run wrote to files, in an order that is the same in each run.
std::string written_files(const std::filesystem::path& folder);

// Of runs that were made together. It removes the folders, and throws if a file cannot be put back.
void restore_files(std::span<const std::filesystem::path> folders);

}  // namespace gaia::cli
