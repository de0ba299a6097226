#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace gaia::cli {

// These throw Failure, naming the file and the cause.
std::ifstream open_for_reading(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);
void empty_if_present(const std::filesystem::path& path);

// Gives 0, or an errno with what is still unwritten left in `rest`.
int write_out(int descriptor, std::string_view& rest);
bool is_out_of_space(int error);
// The first need not exist.
bool on_one_disk(const std::filesystem::path& file, const std::filesystem::path& folder);

// Empty where the file cannot be read.
std::string first_bytes(const std::filesystem::path& path, std::size_t most_bytes);

// The end of a file, without white space round it. Empty where it cannot be read.
std::string last_words(const std::filesystem::path& path, std::size_t most_bytes);
std::string last_line_of(const std::filesystem::path& path, std::size_t most_bytes);

// Throws where the file could not be written, so that no long run is made in vain. It changes
// nothing on disk.
void check_writable(const std::filesystem::path& path);
// Throws where the file that an option names for writing is this input.
void check_spared(const std::string& input, const char* option, const std::string& output);
// Like `check_writable`, for -o, which is empty where the trace is to get a name in the current
// folder.
void check_trace_writable(const std::string& path);

// Creates an empty file in the current folder, named after the program and the time, that no other
// run can also have chosen. On a full disk it only gives a name.
std::filesystem::path reserve_trace_name(const std::string& program);

}  // namespace gaia::cli
