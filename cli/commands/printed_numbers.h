// Numbers as programs print them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gaia::cli {

struct PrintedNumber {
  double value = 0;
  double half_digit = 0;  // how far rounding may have moved it
};

// Nothing where it is no unit of time.
std::optional<double> microseconds_in(std::string unit);

// Nothing where it is negative, or could be read in two ways, as 1,234 can.
std::optional<PrintedNumber> parse_number(const std::string& text);

// The whole number of which `part`, a piece of `text`, has some digits: with its sign, its other
// groups of digits and its exponent. A comma or colon that lies in `spelled`, also a piece of
// `text`, and is among `separators` parts two numbers. Gives `part` where that is not numeric.
std::string_view whole_number(std::string_view text, std::string_view part,
                              std::string_view spelled = {}, std::string_view separators = {});

}  // namespace gaia::cli
