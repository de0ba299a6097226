#include "cli/render/ci/markdown_text.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <sstream>

#include "cli/render/ci/labelled_report.h"

namespace gaia::cli::markdown {
namespace {

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestProse = 1000;
constexpr std::size_t kMostOutputLines = 30;

std::string replaced(std::string text, std::string_view part, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += with.size())
    text.replace(at, part.size(), with);
  return text;
}

// The file may be printed in a job's log, where a runner obeys `##[command]` anywhere in a line.
std::string harmless(std::string_view text, std::size_t most_bytes) {
  return replaced(shortened(text, most_bytes), "##[", "##\\x5b");
}

std::string span_of(const std::string& text) {
  if (text.find_first_not_of(' ') == std::string::npos) return "";
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  const std::string pad = fence.size() > 1 ? " " : "";
  return fence + pad + text + pad + fence;
}

bool is_plain(std::string_view word) {
  const auto is_digit_at = [&](std::size_t i) {
    return i < word.size() && std::isdigit(static_cast<unsigned char>(word[i])) != 0;
  };
  for (std::size_t i = 0; i < word.size(); ++i) {
    const auto byte = static_cast<unsigned char>(word[i]);
    const bool is_inner_mark = (byte == '-' && i > 0 && !is_digit_at(i + 1)) ||
                               (byte == '.' && i > 0 && is_digit_at(i - 1) && is_digit_at(i + 1));
    if (byte < 0x80 && std::isalnum(byte) == 0 && !is_inner_mark &&
        std::string_view(",'%?").find(word[i]) == std::string_view::npos)
      return false;
  }
  return true;
}

// Words that need a span, with the spaces between them, share one: two would read as one fence.
std::string prose_of(std::string_view text) {
  std::string shown;
  std::string pending;
  const auto add = [&](std::string_view plain) {
    shown += span_of(std::exchange(pending, {}));
    shown += plain;
  };
  for (bool is_first = true; !text.empty(); is_first = false) {
    std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const std::string space = is_first ? "" : " ";
    const std::string_view stop = word.substr(word.find_last_not_of(".,;:") + 1);
    word.remove_suffix(stop.size());
    std::string_view bare = word.substr(word.starts_with('(') ? 1 : 0);
    if (bare.ends_with(')')) bare.remove_suffix(1);
    if (is_plain(bare) && (!word.empty() || stop.empty())) {
      add(space + std::string(word) + std::string(stop));
      continue;
    }
    (pending.empty() ? shown : pending) += space;
    pending += word.empty() ? stop : word;
    if (!word.empty() && !stop.empty()) add(stop);
  }
  add("");
  return shown;
}

}  // namespace

std::string code(std::string_view text) { return span_of(harmless(text, kLongestName)); }

std::string prose(std::string_view text) { return prose_of(harmless(text, kLongestProse)); }

std::string advice(std::string_view text) {
  const std::size_t open = text.find(" `");
  const std::size_t close = open == std::string_view::npos ? open : text.find('`', open + 2);
  if (close == std::string_view::npos || close + 1 != text.size()) return prose(text);
  return prose(text.substr(0, open)) + ' ' + code(text.substr(open + 2, close - open - 2));
}

std::string table_head(const std::vector<std::string>& names) {
  return '\n' + table_row(names) + table_row(std::vector<std::string>(names.size(), "---"));
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += ' ' + replaced(cell, "|", "\\|") + " |";
  return row + '\n';
}

// Behind its bar, no line can close the block or be a runner's `::command::`.
std::string quoted_output(const std::string& output) {
  std::deque<std::string> last;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    last.push_back("| " + harmless(line, kLongestName) + '\n');
    if (last.size() > kMostOutputLines) last.pop_front();
  }
  std::string block;
  for (const std::string& line : last) block += line;
  return block.empty() ? "" : "\n```\n" + block + "```\n";
}

}  // namespace gaia::cli::markdown
