#include "cli/commands/claim_reader.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <cmath>
#include <sstream>

#include "cli/commands/printed_numbers.h"
#include "cli/os/errors.h"

namespace gaia::cli {
namespace {

// What one of this unit is, in bytes or operations a second.
std::optional<double> rate_of(const std::string& unit) {
  static const RE2 format(R"((?i)([kmgtp]?)(i?)(?:(?:b|bytes?|flops?|ops?)/s(?:ec)?|flops|ops))");
  std::string prefix;
  std::string binary;
  if (!RE2::FullMatch(unit, format, &prefix, &binary)) return std::nullopt;
  const auto power =
      prefix.empty() ? 0 : std::string_view("kmgtp").find(static_cast<char>(prefix[0] | 0x20)) + 1;
  return std::pow(binary.empty() ? 1000.0 : 1024.0, static_cast<double>(power));
}

// Gives what is wrong with the unit, or nothing.
std::optional<std::string> fault_in(const std::string& unit, bool has_work) {
  if (microseconds_in(unit)) return std::nullopt;
  if (!rate_of(unit)) {
    return fmt::format(
        "'{}' is no unit of time (ns, us, ms, s) and no rate (such as GB/s or TFLOP/s)", unit);
  }
  if (has_work) return std::nullopt;
  return fmt::format("a rate in {} needs --claim-work, the bytes or operations of one call", unit);
}

// Not those in a class such as [0-9,.], in a count such as {1,3}, or in (?:.
std::string separators_in(std::string pattern) {
  static const RE2 syntax(R"(\\[^,:]|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\{\d+,\d*\}|\(\?[-\w]*:)");
  RE2::GlobalReplace(&pattern, syntax, "");
  std::erase_if(pattern, [](char each) { return each != ',' && each != ':'; });
  return pattern;
}

}  // namespace

ClaimReader::ClaimReader(const std::string& pattern, std::string unit, const std::string& work)
    : pattern_(std::make_unique<RE2>("(?m)" + pattern, RE2::Quiet)),
      separators_(separators_in(pattern)),
      unit_(std::move(unit)) {
  if (!pattern_->ok()) throw Failure("--claim is no regular expression: " + pattern_->error());
  const int groups = pattern_->NumberOfCapturingGroups();
  if (groups == 0)
    throw Failure("--claim needs a group round the figure, as in 'time: ([0-9.eE+-]+)'");
  if (!work.empty()) {
    work_ = parse_number(work).value_or(PrintedNumber{}).value;
    if (*work_ <= 0) throw Failure("--claim-work takes a positive number, not '" + work + "'");
  }
  if (unit_.empty() && groups == 1 && !work_) {
    throw Failure("--claim needs --claim-unit, or a second group that captures the unit");
  }
  if (const auto fault = unit_.empty() ? std::nullopt : fault_in(unit_, work_.has_value())) {
    throw Failure("--claim-unit: " + *fault);
  }
}

ClaimReader::~ClaimReader() = default;

ClaimMatches ClaimReader::search(std::string text, const std::string& source) const {
  static const RE2 line_end("\r\n?");
  RE2::GlobalReplace(&text, line_end, "\n");
  const auto view = [](re2::StringPiece piece) {
    return std::string_view(piece.data(), piece.size());
  };
  const auto end_of = [&](std::string_view piece) {
    return piece.empty() ? 0 : static_cast<std::size_t>(piece.data() - text.data()) + piece.size();
  };
  std::array<re2::StringPiece, 3> groups;
  const int wanted = std::min(pattern_->NumberOfCapturingGroups(), 2) + 1;
  ClaimMatches matches;
  try {
    std::size_t read_until = 0;
    for (std::size_t from = 0;
         from < text.size() &&
         pattern_->Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), wanted);) {
      from = std::max(from + 1, end_of(view(groups[0])));
      // A further piece of the number that was read last.
      if (!groups[1].empty() && end_of(view(groups[1])) <= read_until) continue;
      const std::string_view figure =
          whole_number(text, view(groups[1]), view(groups[0]), separators_);
      read_until = end_of(figure);
      // With a unit given, group 2 may well be part of the figure.
      std::string unit(view(groups[2]));
      if (!unit_.empty() && !microseconds_in(unit) && !rate_of(unit)) unit.clear();
      // It throws on all else, so only numbers and units are kept.
      static_cast<void>(claim_of(std::string(figure), unit.empty() ? unit_ : unit));
      matches.figures.append(figure).append('\t' + unit + '\n');
    }
    if (matches.figures.empty()) matches.problem = "--claim matches nothing in " + source;
  } catch (const std::invalid_argument& fault) {
    matches.problem = fmt::format("--claim matches something in {} that cannot be read: {}", source,
                                  fault.what());
  }
  return matches;
}

void ClaimReader::read(const ClaimMatches& matches, analysis::Options& options) const {
  if (!matches.problem.empty()) options.claim_problem = matches.problem;
  std::istringstream lines(matches.figures);
  try {
    for (std::string figure, unit; std::getline(std::getline(lines, figure, '\t'), unit);)
      options.claims.push_back(claim_of(figure, unit.empty() ? unit_ : unit));
  } catch (const std::invalid_argument& fault) {
    options.claim_problem = std::string("a figure of the trace's cannot be read: ") + fault.what();
  }
  if (options.claims.empty() && !options.claim_problem)
    options.claim_problem = "the trace holds no figure";
}

analysis::Claim ClaimReader::claim_of(const std::string& figure, const std::string& unit) const {
  const std::optional<PrintedNumber> number = parse_number(figure);
  if (!number)
    throw std::invalid_argument("'" + figure +
                                "' is no plain number, or could be read in two ways");
  if (const auto fault = unit.empty() && work_ ? std::nullopt : fault_in(unit, work_.has_value())) {
    throw std::invalid_argument(*fault);
  }
  // A whole number may have been cut off rather than rounded.
  const bool is_whole = figure.find_first_of(".eE") == std::string::npos;
  const double least = std::max(number->value - number->half_digit, 0.0);
  const double most = number->value + (is_whole ? 2 : 1) * number->half_digit;
  const std::string text = unit.empty() ? figure : figure + ' ' + unit;
  if (const auto scale = microseconds_in(unit))
    return {text, number->value * *scale, least * *scale, most * *scale};

  // A rate without a unit counts in the work's own.
  const double work_us = work_.value_or(0) / rate_of(unit).value_or(1) * 1e6;
  if (number->value == 0) throw std::invalid_argument("a rate of 0 gives no time");
  return {text, work_us / number->value, work_us / most, work_us / least};
}

}  // namespace gaia::cli
