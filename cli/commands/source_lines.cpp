#include "cli/commands/source_lines.h"

#include <array>
#include <fstream>
#include <map>

#include "cli/os/terminal.h"
#include "cli/render/render.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestSource = std::uintmax_t{16} << 20;
constexpr std::size_t kLongestQuote = 160;
// A program chooses the names of its frames' files, so no other kind of file is opened.
constexpr std::array kSourceEndings{".py",  ".pyx", ".cu", ".cuh", ".c",   ".cc",
                                    ".cpp", ".cxx", ".h",  ".hh",  ".hpp", ".inl"};

const analysis::SourceFrame* frame_of(const analysis::Finding& finding) {
  if (finding.sites.empty() || finding.sites.front().stack.empty()) return nullptr;
  const analysis::SourceFrame& frame = finding.sites.front().stack.front();
  return frame.line != 0 ? &frame : nullptr;
}

std::string heading_of(const analysis::SourceFrame& frame) {
  return frame.file + '\0' + std::to_string(frame.line) + '\0';
}

bool is_as_it_ran(const analysis::SourceFrame& frame, fs::file_time_type run_began) {
  const fs::path file = frame.file;
  std::error_code error;
  // By the name of the file itself, since a link may lead to any.
  const fs::path ending = fs::canonical(file, error).extension();
  if (!file.is_absolute() || std::ranges::count(kSourceEndings, ending) == 0 ||
      fs::file_size(file, error) > kLargestSource || error)
    return false;
  const fs::file_time_type used_at =
      frame.module.empty() ? run_began : fs::last_write_time(frame.module, error);
  return !error && fs::last_write_time(file, error) <= used_at && !error;
}

std::string line_in(const analysis::SourceFrame& frame) {
  constexpr const char* kSpace = " \t\r";
  std::ifstream file(frame.file, std::ios::binary);
  std::string line;
  for (std::uint32_t number = 0; number < frame.line; ++number) {
    if (!std::getline(file, line)) return "";
  }
  line.erase(line.find_last_not_of(kSpace) + 1);
  line.erase(0, line.find_first_not_of(kSpace));
  std::ranges::replace(line, '\t', ' ');
  const std::string_view kept = beginning_of(line, kLongestQuote);
  return std::string(kept) + (kept.size() < line.size() ? "…" : "");
}

}  // namespace

std::vector<trace::Attachment> read_source_lines(const analysis::Report& report,
                                                 fs::file_time_type run_began) {
  analysis::Report quoted = report;
  std::map<std::string, std::string> by_heading;
  for (analysis::Finding& finding : quoted.findings) {
    const analysis::SourceFrame* const frame = frame_of(finding);
    if (frame == nullptr) continue;
    const auto [slot, is_new] = by_heading.try_emplace(heading_of(*frame));
    if (is_new && is_as_it_ran(*frame, run_began)) slot->second = line_in(*frame);
    finding.sites.front().source = slot->second;
  }
  // Whoever shares a trace has seen only the text, which leaves some findings out.
  const std::string shown = render_text(quoted, Painter());
  std::vector<trace::Attachment> lines;
  for (const auto& [heading, line] : by_heading) {
    if (!line.empty() && shown.find("| " + printable(line) + '\n') != std::string::npos)
      lines.push_back({trace::attachment::kSourceLine, heading + line});
  }
  return lines;
}

void quote_source_lines(analysis::Report& report, const analysis::Run& run) {
  for (analysis::Finding& finding : report.findings) {
    const analysis::SourceFrame* const frame = frame_of(finding);
    if (frame == nullptr) continue;
    const std::string heading = heading_of(*frame);
    for (const auto& [name, content] : run.attachments) {
      if (name == trace::attachment::kSourceLine && content.starts_with(heading))
        finding.sites.front().source = content.substr(heading.size());
    }
  }
}

}  // namespace gaia::cli
