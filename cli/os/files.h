#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace gaia::cli {

// These throw Failure, naming the file and the cause.
std::ifstream open_for_reading(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);
void append_to_file(const std::filesystem::path& path, const std::string& content);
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

enum class OutputKind : std::uint8_t { trace, report, page, perfetto, graph, sarif, summary };

// How a trace's file begins until the trace is whole, and what an export's first packet holds.
inline constexpr std::string_view kUnfinishedTrace = "gaia-trace has not finished this trace.";
inline constexpr std::string_view kExportMark = "exported by gaia-trace";
// How a summary in Markdown begins.
inline constexpr std::string_view kSummaryMark = "<!-- written by gaia-trace -->\n";

struct Output {
  const char* option;
  std::string path;  // empty where the option was not given
  OutputKind kind;
};

// Whether it is the file of $GITHUB_STEP_SUMMARY, which all the commands of a step add to.
bool is_step_summary(const std::filesystem::path& path);

// Whether writing there loses nothing: it is absent, empty, no regular file, or an earlier output
// of that kind; or the step's summary, for a summary.
bool is_replaceable(const std::filesystem::path& path, OutputKind kind);

// Throws unless each output can be written, is replaceable, and is neither one of the command's
// inputs nor another of its outputs. It changes nothing on disk.
void check_outputs(const std::vector<Output>& outputs, const std::vector<std::string>& inputs);

// Creates an empty file in the current folder, named after the program and the time, that no other
// run can also have chosen. On a full disk it only gives a name.
std::filesystem::path reserve_trace_name(const std::string& program);

}  // namespace gaia::cli
