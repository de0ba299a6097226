#include "cli/commands/printed_numbers.h"

#include <re2/re2.h>

#include <array>
#include <cmath>
#include <map>

namespace gaia::cli {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
// What locales and languages put between groups of digits, besides commas, points and plain spaces.
constexpr auto kGroupMarks =
    std::to_array<std::string_view>({"_", "'", "\u2019", "\u00a0", "\u2009", "\u202f"});
constexpr std::string_view kUnicodeMinus = "\u2212";
// A longer row of digits and commas is a list.
constexpr std::size_t kLongestGrouped = 64;

// Widens a stretch of digits in a text to the number that they are part of.
class Widening {
 public:
  Widening(std::string_view text, std::string_view spelled, std::string_view separators)
      : text_(text), spelled_(spelled), separators_(separators) {}

  [[nodiscard]] std::string_view from_digits(std::size_t begin, std::size_t end) const {
    Span number = plain({begin, end});
    if (const Span row = joined(number); is_one_number(row, number)) number = row;
    // Only a group of a longer number is padded like this: 12 004.5.
    static const RE2 padded(R"(0\d\d(\D.*)?)");
    if (RE2::FullMatch(piece(number), padded)) {
      const std::size_t mark = at(number.begin - 1) == ' ' ? 1 : mark_before(number.begin);
      if (mark > 0 && is_digit(number.begin - mark - 1))
        number.begin = plain({number.begin - mark - 1, number.end}).begin;
    }
    number.begin -= sign_before(number.begin);
    return text_.substr(number.begin, number.end - number.begin);
  }

 private:
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  // Any place may be asked for, also one before the start.
  [[nodiscard]] char at(std::size_t i) const { return i < text_.size() ? text_[i] : '\n'; }
  [[nodiscard]] bool is_digit(std::size_t i) const { return at(i) >= '0' && at(i) <= '9'; }
  [[nodiscard]] bool is_letter(std::size_t i) const {
    return (at(i) | 0x20) >= 'a' && (at(i) | 0x20) <= 'z';
  }
  [[nodiscard]] bool is_sign(std::size_t i) const { return at(i) == '-' || at(i) == '+'; }
  [[nodiscard]] re2::StringPiece piece(Span span) const {
    return {text_.data() + span.begin, span.end - span.begin};
  }

  [[nodiscard]] bool begins_exponent(std::size_t i) const {
    return (at(i) == 'e' || at(i) == 'E') &&
           (is_digit(i - 1) || (at(i - 1) == '.' && is_digit(i - 2))) &&
           (is_digit(i + 1) || (is_sign(i + 1) && is_digit(i + 2)));
  }

  // A full stop and a row of dots are no decimal points.
  [[nodiscard]] bool is_numeric(std::size_t i) const {
    if (at(i) == '.') {
      return is_digit(i + 1) ? at(i - 1) != '.' && !is_letter(i - 1) : begins_exponent(i + 1);
    }
    return is_digit(i) || begins_exponent(is_sign(i) ? i - 1 : i);
  }

  [[nodiscard]] Span plain(Span span) const {
    while (is_numeric(span.begin - 1)) --span.begin;
    while (is_numeric(span.end)) ++span.end;
    return span;
  }

  // The length of what may join two groups of digits here, or 0.
  [[nodiscard]] std::size_t mark_at(std::size_t i) const {
    if (i >= text_.size()) return 0;
    if (at(i) == ',' || at(i) == ':') {
      const char* const place = &text_[i];
      const bool is_spelled =
          !spelled_.empty() && place >= spelled_.data() && place <= &spelled_.back();
      return is_spelled && separators_.find(at(i)) != std::string_view::npos ? 0 : 1;
    }
    for (const std::string_view mark : kGroupMarks) {
      if (text_.substr(i).starts_with(mark)) return mark.size();
    }
    return 0;
  }

  [[nodiscard]] std::size_t mark_before(std::size_t i) const {
    for (std::size_t length = 1; length <= 3; ++length) {
      if (mark_at(i - length) == length) return length;
    }
    return 0;
  }

  // With the digits that marks join to it on either side.
  [[nodiscard]] Span joined(Span span) const {
    while (span.end - span.begin <= kLongestGrouped) {
      const std::size_t before = mark_before(span.begin);
      const std::size_t after = mark_at(span.end);
      if (before > 0 && is_digit(span.begin - before - 1)) {
        span.begin -= before + 1;
      } else if (after > 0 && is_digit(span.end + after)) {
        span.end += after + 1;
      } else {
        break;
      }
      span = plain(span);
    }
    return span;
  }

  // Otherwise the row is a list, as in 1.5,2.5 or 1024,3.5.
  [[nodiscard]] bool is_one_number(Span row, Span part) const {
    static const RE2 notations(
        R"((?:[1-9]\d{0,2}(?:[^\d.:]\d{2,3})*[^\d.:]\d{3}(?:[.,]\d*)?)"  // 12,004.5 and 1,20,004.5
        R"(|(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+)"                       // 4,5 and 12.004,5
        R"(|\d+(?::\d\d)+(?:[.,]\d+)?)"                                  // 1:23.5
        R"()(?:[eE][-+]?\d+)?)");
    return row.end - row.begin > part.end - part.begin && RE2::FullMatch(piece(row), notations);
  }

  // A hyphen after a word or a number, and a row of dashes, are no signs.
  [[nodiscard]] std::size_t sign_before(std::size_t i) const {
    if (text_.substr(0, i).ends_with(kUnicodeMinus)) return kUnicodeMinus.size();
    return at(i - 1) == '-' && at(i - 2) != '-' && !is_digit(i - 2) && !is_letter(i - 2) ? 1 : 0;
  }

  std::string_view text_;
  std::string_view spelled_;
  std::string_view separators_;
};

}  // namespace

std::optional<double> microseconds_in(std::string unit) {
  static const std::map<std::string, double> units{
      {"ns", 1e-3}, {"nsec", 1e-3}, {"nanosecond", 1e-3}, {"us", 1},
      {"µs", 1},    {"μs", 1},      {"usec", 1},          {"microsecond", 1},
      {"ms", 1e3},  {"msec", 1e3},  {"millisecond", 1e3}, {"s", 1e6},
      {"sec", 1e6}, {"second", 1e6}};
  if (!units.contains(unit) && unit.ends_with('s')) unit.pop_back();
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PrintedNumber> parse_number(const std::string& text) {
  static const RE2 format(R"(\s*\+?(\d*|\d{1,3}(?:[,_'\x{2019}\x{a0}\x{2009}\x{202f}]\d{3})+))"
                          R"((?:\.(\d*))?(?:[eE]([-+]?\d{1,3}))?\.?\s*)");
  std::string whole;
  std::string fraction;
  std::string exponent;
  if (!RE2::FullMatch(text, format, &whole, &fraction, &exponent) || (whole + fraction).empty())
    return std::nullopt;
  // A last comma may be a decimal one, unless it is one of several.
  if (std::erase(whole, ',') == 1 && fraction.empty()) return std::nullopt;
  std::erase_if(whole, [](char each) { return each < '0' || each > '9'; });
  const double last_digit = std::pow(
      10.0, (exponent.empty() ? 0 : std::stod(exponent)) - static_cast<double>(fraction.size()));
  const double value = std::strtod((whole + fraction).c_str(), nullptr) * last_digit;
  return std::isfinite(value) ? std::optional(PrintedNumber{value, last_digit / 2}) : std::nullopt;
}

std::string_view whole_number(std::string_view text, std::string_view part,
                              std::string_view spelled, std::string_view separators) {
  const std::size_t first = part.find_first_of(kDecimalDigits);
  if (first == std::string_view::npos) return part;
  const std::size_t last = part.find_last_of(kDecimalDigits);
  // Other things round the digits, such as a unit or `<`, may change what they mean.
  constexpr std::string_view kHarmless = " \t\n.,+-eE";
  if (part.find_first_not_of(kHarmless) < first || part.find_last_not_of(kHarmless) > last)
    return part;
  const auto offset = static_cast<std::size_t>(part.data() - text.data());
  return Widening(text, spelled, separators).from_digits(offset + first, offset + last + 1);
}

}  // namespace gaia::cli
