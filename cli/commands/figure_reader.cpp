#include "cli/commands/figure_reader.h"

#include <re2/re2.h>

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "analysis/inference/printed_windows.h"
#include "cli/commands/printed_numbers.h"

namespace gaia::cli {
namespace {

constexpr std::size_t kFiguresAtEachEnd = 32;  // of a column
constexpr std::size_t kMostFigures = 1024;
constexpr std::size_t kLongestLabel = 48;
constexpr std::string_view kAllDigits = "0123456789";

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

std::string in_lower_case(std::string word) {
  for (char& each : word) each = each >= 'A' && each <= 'Z' ? static_cast<char>(each | 0x20) : each;
  return word;
}

// `0:01:23.5`, as Python prints a timedelta, is in seconds.
std::optional<PrintedNumber> parse_duration(std::string_view text) {
  static const RE2 format(R"((\d{1,3}):(\d\d):(\d\d\.\d+))");
  int hours = 0;
  int minutes = 0;
  std::string seconds;
  if (!RE2::FullMatch(piece_of(text), format, &hours, &minutes, &seconds)) return std::nullopt;
  std::optional<PrintedNumber> number = parse_number(seconds);
  if (number) number->value += 60.0 * (60 * hours + minutes);
  return number;
}

// A claim may not be guessed at, but a wrong guess here only fails to fit.
std::string in_likeliest_notation(std::string_view text) {
  static const RE2 one_group(R"(^([1-9]\d{0,2}),(\d{3})$)");
  std::string number(text);
  RE2::Replace(&number, one_group, R"(\1\2)");
  return number;
}

struct Surroundings {
  std::string label;  // the last word before the number, on its line
  std::string word_after;
  std::optional<double> unit_us;
  bool is_no_time = false;
};

// `before` runs from the previous number, or from the start of the line.
Surroundings surroundings_of(std::string_view before, std::string_view after) {
  static const RE2 last_word(R"((\pL+)\PL*$)");
  static const RE2 next_word(R"(^[ \t]*[(\[]?([\pL%×]+(?:/s)?))");
  // `time_us: 4`, `Time (ms) = 4`, `ms/step: 4`. A lone `s` may end any word.
  static const RE2 unit_in_label(
      R"((?i)(?:(?:^|\PL)([nuµμm]s|[num]?secs?|(?:nano|micro|milli)?seconds)|[_(\[](s))(?:/\pL+| per \pL+| \pL+)?[)\]"']*\s*[:=]\s*$)");
  static const RE2 other_unit(R"((?i)%|x|×|[kmgt]i?b|bytes|.*/s|.*flops?|[kmgt]?hz|fps)");
  static const RE2 name_or_spread(R"((?:[\pL_]|±\s*|\+/?-\s*)$)");
  before = before.substr(before.size() - std::min(before.size(), kLongestLabel));
  Surroundings found;
  RE2::PartialMatch(piece_of(before), last_word, &found.label);
  RE2::PartialMatch(piece_of(after), next_word, &found.word_after);
  found.is_no_time = RE2::FullMatch(found.word_after, other_unit) ||
                     RE2::PartialMatch(piece_of(before), name_or_spread);
  found.unit_us = microseconds_in(in_lower_case(found.word_after));
  std::string unit;
  std::string seconds;
  if (!found.unit_us && RE2::PartialMatch(piece_of(before), unit_in_label, &unit, &seconds))
    found.unit_us = microseconds_in(in_lower_case(unit + seconds));
  return found;
}

class ColumnReader {
 public:
  explicit ColumnReader(const PrintedText& printed) : printed_(printed), text_(printed.text) {
    // A colour's code has digits too. Blanks keep the marks in their places.
    for (std::size_t at = 0; (at = text_.find("\x1b[", at)) != std::string::npos;) {
      const std::size_t end =
          std::min(text_.find_first_not_of("0123456789;?", at + 2), text_.size() - 1);
      for (; at <= end; ++at) text_[at] = ' ';
    }
  }

  // In the order of their first figure.
  std::vector<std::vector<trace::Figure>> read() && {
    const std::string_view text = text_;
    std::size_t place_in_line = 0;
    for (std::size_t end = 0, digit = 0;
         (digit = text.find_first_of(kAllDigits, end)) != std::string_view::npos;) {
      const std::string_view number = whole_number(text, text.substr(digit, 1));
      const auto begin = std::max(end, static_cast<std::size_t>(number.data() - text.data()));
      std::string_view before = text.substr(end, begin - end);
      if (const std::size_t line_end = before.find_last_of("\r\n");
          line_end != std::string_view::npos) {
        before.remove_prefix(line_end + 1);
        place_in_line = 0;
      }
      end = static_cast<std::size_t>(number.data() - text.data()) + number.size();
      add(number, surroundings_of(before, text.substr(end, kLongestLabel)), place_in_line++,
          end - 1);
    }
    return std::move(columns_);
  }

 private:
  void add(std::string_view text, Surroundings around, std::size_t place_in_line,
           std::size_t offset) {
    constexpr double kMostDigits = 1e15;
    std::optional<PrintedNumber> number = parse_duration(text);
    if (number) around.unit_us = 1e6;
    if (!number) number = parse_number(in_likeliest_notation(text));
    if (!number || around.is_no_time) return;
    int exponent = static_cast<int>(std::lround(std::log10(2 * number->half_digit)));
    double digits = number->value / (2 * number->half_digit);
    if (!std::isfinite(digits)) return;
    for (; digits > kMostDigits; digits /= 10) ++exponent;

    const auto [slot, is_new] =
        indices_.try_emplace({around.label, around.word_after, place_in_line}, columns_.size());
    if (is_new) columns_.emplace_back();
    const auto mark =
        std::ranges::upper_bound(printed_.marks, offset, {}, &PrintedText::Mark::offset);
    columns_[slot->second].push_back(
        {.entry = mark != printed_.marks.begin() ? std::prev(mark)->next_entry
                                                 : std::numeric_limits<std::uint64_t>::max(),
         .digits = static_cast<std::uint64_t>(std::llround(digits)),
         .exponent = exponent,
         .unit_ns = static_cast<std::uint32_t>(std::lround(around.unit_us.value_or(0) * 1000)),
         .column = static_cast<std::uint32_t>(slot->second)});
  }

  const PrintedText& printed_;
  std::string text_;
  std::map<std::tuple<std::string, std::string, std::size_t>, std::size_t> indices_;
  std::vector<std::vector<trace::Figure>> columns_;
};

// The last of equal figures stands for them all.
void thin_out(std::vector<trace::Figure>& column) {
  if (column.size() > 2 * kFiguresAtEachEnd)
    column.erase(column.begin() + kFiguresAtEachEnd, column.end() - kFiguresAtEachEnd);
  std::set<std::pair<std::uint64_t, std::int32_t>> seen;
  std::ranges::reverse(column);
  std::erase_if(column, [&](const trace::Figure& figure) {
    return !seen.emplace(figure.digits, figure.exponent).second;
  });
  std::ranges::reverse(column);
}

}  // namespace

std::vector<trace::Figure> read_figures(const PrintedText& printed) {
  std::vector<std::vector<trace::Figure>> columns = ColumnReader(printed).read();
  const auto promise_of = [](const std::vector<trace::Figure>& column) -> std::size_t {
    if (column.back().unit_ns != 0) return 2;
    return column.back().exponent != 0 ? 1 : 0;
  };
  // Of too many, those with a unit are kept first, and the later before the earlier.
  std::ranges::stable_sort(columns, {}, promise_of);
  std::array<std::uint32_t, 3> alike{};
  for (const std::vector<trace::Figure>& column : columns) ++alike.at(promise_of(column));
  std::vector<trace::Figure> figures;
  for (std::vector<trace::Figure>& column : columns) {
    thin_out(column);
    for (trace::Figure& figure : column) {
      figure.column_size = static_cast<std::uint32_t>(column.size());
      figure.columns = alike.at(promise_of(column));
      figures.push_back(figure);
    }
  }
  if (figures.size() > kMostFigures) figures.erase(figures.begin(), figures.end() - kMostFigures);
  return figures;
}

std::vector<trace::Figure> figures_to_keep(const analysis::Process& process,
                                           const analysis::Symbols& symbols,
                                           const PrintedText& printed) {
  return analysis::fitting_figures(process, symbols, read_figures(printed));
}

}  // namespace gaia::cli
