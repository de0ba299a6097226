#include "cli/record/printed_text.h"

#include <fmt/core.h>

#include <charconv>
#include <fstream>
#include <limits>
#include <memory>

#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

using trace::OutputCopy;

void add_marked_text(PrintedText& printed, std::string_view rest) {
  for (std::size_t mark = 0; (mark = rest.find('\0')) != std::string_view::npos;) {
    printed.text += rest.substr(0, mark);
    const std::string_view digits = rest.substr(mark + 1, OutputCopy::kMarkBytes - 1);
    std::uint64_t entry = std::numeric_limits<std::uint64_t>::max();
    std::from_chars(digits.begin(), digits.end(), entry, 16);
    printed.marks.push_back({printed.text.size(), entry});
    rest.remove_prefix(mark + 1 + digits.size());
  }
  printed.text += rest;
}

}  // namespace

PrintedText read_printed_text(const std::filesystem::path& logs,
                              const trace::ProcessBegin& process) {
  const std::string path =
      fmt::format("{}{}{}-{}", logs.string(), trace::kOutputInfix, process.pid, process.time_ns);
  const auto copy = std::make_unique<OutputCopy>();
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      !std::ifstream(path, std::ios::binary)
           .read(reinterpret_cast<char*>(copy.get()), sizeof(OutputCopy))) {
    return {};
  }
  const std::string_view all(copy->text.data(), copy->text.size());
  PrintedText printed;
  if (copy->written <= all.size()) {
    add_marked_text(printed, all.substr(0, copy->written));
    return printed;
  }
  // The lines on either side of the gap are cut, and may hold pieces of numbers.
  add_marked_text(printed, all.substr(0, all.rfind('\n', OutputCopy::kHalf - 1) + 1));
  const std::size_t oldest = OutputCopy::place_of(copy->written);
  std::string end(all.substr(oldest));
  end += all.substr(OutputCopy::kHalf, oldest - OutputCopy::kHalf);
  printed.marks.push_back({printed.text.size(), std::numeric_limits<std::uint64_t>::max()});
  add_marked_text(printed, std::string_view(end).substr(std::min(end.find('\n'), end.size())));
  return printed;
}

}  // namespace gaia::cli
